"""Lists what differs between two captures, in each dimension."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from itertools import zip_longest
from typing import NamedTuple

from msgspec.structs import replace

from owed.model.contract import Dimension
from owed.ports.diffing.answers import differences
from owed.ports.diffing.display import visible
from owed.ports.diffing.filters import compared_files, normalized, terms_for
from owed.ports.diffing.formats import ACTUAL, EXPECTED, Unlike, decoded, masked, normal_form, unlike
from owed.ports.model import Capture, FileChange, Response, Terms

# Whether `tool | head` ends so is a race.
_BROKEN_PIPE = 141


class Mismatch(NamedTuple):
    what: str
    """With `texts`, what they are of. Without, a whole statement."""
    texts: Unlike | None = None
    path: str | None = None
    """That of the file that it is about."""


def mismatches(dimension: Dimension, expected: Capture, actual: Capture, terms: Terms) -> list[Mismatch]:
    match dimension:
        case "exit":
            old, new = _ending(expected), _ending(actual)
            return (
                [Mismatch(f"the {EXPECTED} {old}, the {ACTUAL} {new}")]
                if old != new
                else _of_calls(expected, actual)
            )
        case "stdout":
            return _of_content(dimension, expected.stdout, actual.stdout, terms)
        case "stderr":
            return _of_content(dimension, expected.stderr, actual.stderr, replace(terms, normalize=()))
        case "files":
            return list(
                _of_files(compared_files(expected.files, terms), compared_files(actual.files, terms), terms)
            )
        case "processes":
            return _of_processes(expected.processes, actual.processes)
        case "result" | "arguments" | "message":
            return [Mismatch(each) for each in differences(dimension, expected, actual, terms)]
        case "response":
            pairs = enumerate(zip_longest(expected.responses, actual.responses), 1)
            return [found for n, pair in pairs for found in _of_response(f"response {n}", *pair, terms=terms)]


def masked_path(file: FileChange, terms: Terms) -> str:
    return masked(file.path, terms.masks)


def header_lines(response: Response, terms: Terms) -> str:
    """Each is masked alone, as `name: value`."""
    return "".join(masked(f"{name}: {value}", terms.masks) + "\n" for name, value in response.headers)


def _ending(capture: Capture) -> str:
    if capture.signal:
        return f"was ended by SIG{capture.signal}"
    return "has no exit status" if capture.exit is None else f"exited {capture.exit}"


def _of_calls(expected: Capture, actual: Capture) -> list[Mismatch]:
    """Calls are paired by their arguments, since those of a pipeline end in any order, and else in order."""
    waiting: defaultdict[str, deque[int]] = defaultdict(deque)
    for index, (words, _) in enumerate(actual.calls):
        waiting[words].append(index)
    partners = [waiting[words].popleft() if waiting[words] else None for words, _ in expected.calls]
    left_over = iter(sorted(index for indexes in waiting.values() for index in indexes))
    found = []
    for (words, old), partner in zip(expected.calls, partners, strict=True):
        if partner is None and len(expected.calls) == len(actual.calls):
            partner = next(left_over)
        new = old if partner is None else actual.calls[partner][1]
        if old != new and _BROKEN_PIPE not in (old, new):
            call = f"the call with `{visible(words)}`" if words else "a call without arguments"
            found.append(Mismatch(f"in {call}, the {EXPECTED} exited {old}, the {ACTUAL} exited {new}"))
    return found


def _of_content(what: str, expected: bytes, actual: bytes, terms: Terms) -> list[Mismatch]:
    texts = unlike(*normalized(expected, actual, terms), terms)
    return [Mismatch(what, texts)] if texts else []


def _of_processes(expected: tuple[str, ...], actual: tuple[str, ...]) -> list[Mismatch]:
    if sorted(expected) == sorted(actual):
        return []
    old, new = (visible(", ".join(names)) or "nothing" for names in (expected, actual))
    return [Mismatch(f"the {EXPECTED} left {old} running, the {ACTUAL} left {new}")]


def _of_response(
    name: str, old: Response | None, new: Response | None, *, terms: Terms
) -> Iterator[Mismatch]:
    if old == new and not terms.normalize:
        return
    old, new = old or Response(status=None), new or Response(status=None)
    if old.status != new.status:
        was, now = (f"status {side.status}" if side.status else "no answer" for side in (old, new))
        yield Mismatch(f"{name}: the {EXPECTED} gave {was}, the {ACTUAL} {now}")
        if not (old.status and new.status):
            return
    if old.headers != new.headers:
        headers = Unlike(header_lines(old, terms), header_lines(new, terms))
        if headers.expected != headers.actual:
            yield Mismatch(f"the header list of {name}", headers)
    yield from _of_content(f"the body of {name}", old.body, new.body, terms)


def _of_files(
    expected: tuple[FileChange, ...], actual: tuple[FileChange, ...], terms: Terms
) -> Iterator[Mismatch]:
    if terms.folder:
        for file in expected:
            normalized(file.content, file.content, terms_for(file, terms))
    if expected == actual:
        return
    # A mask may give several files one name. Each still needs a partner of its own.
    by_name: defaultdict[str, tuple[list[FileChange], list[FileChange]]] = defaultdict(lambda: ([], []))
    left, right = Counter(expected), Counter(actual)
    for side, files in enumerate((left - right, right - left)):
        for file in files.elements():
            by_name[masked_path(file, terms)][side].append(file)
    for name, (olds, news) in sorted(by_name.items()):
        if len(olds) > 1 or len(news) > 1:
            olds, news = _without_partners(olds, news, terms)
        for old, new in zip_longest(olds, news):
            found = _of_file(f"`{visible(name)}`", old, new, terms)
            yield from (each._replace(path=(old or new).path) for each in found)


def _without_partners(
    olds: list[FileChange], news: list[FileChange], terms: Terms
) -> tuple[list[FileChange], list[FileChange]]:
    def key(file: FileChange) -> tuple[object, ...]:
        content = normal_form(decoded(file.content), terms_for(file, terms))
        return file.change, file.kind, file.mode, _traits(file, terms), content

    waiting = defaultdict(list)
    for new in news:
        waiting[key(new)].append(new)
    alone = []
    for old in olds:
        if partners := waiting[key(old)]:
            partners.pop()
        else:
            alone.append(old)
    return alone, [new for group in waiting.values() for new in group]


def _of_file(name: str, old: FileChange | None, new: FileChange | None, terms: Terms) -> Iterator[Mismatch]:
    if old is None or new is None or (old.change, old.kind) != (new.change, new.kind):
        was, now = (f"{side.change} the {_noun(side)}" if side else "did not" for side in (old, new))
        yield Mismatch(
            f"the {EXPECTED} {was} {name}, the {ACTUAL} {now}" if old else f"only the {ACTUAL} {now} {name}"
        )
        return
    if old.mode != new.mode:
        yield Mismatch(
            f"{name} has mode {old.mode:03o} from the {EXPECTED}, {new.mode:03o} from the {ACTUAL}"
        )
    for was, now in zip(_traits(old, terms), _traits(new, terms), strict=True):
        if was != now:
            yield Mismatch(f"{name} {was} from the {EXPECTED}, but {now} from the {ACTUAL}")
    what = f"the target of {name}" if old.kind == "link" else name
    ending = b"\n" if old.kind == "link" else b""
    yield from _of_content(what, old.content + ending, new.content + ending, terms_for(old, terms))


def _traits(file: FileChange, terms: Terms) -> tuple[str, str]:
    same_as, modified = (
        text and visible(masked(text, terms.masks)) for text in (file.same_as, file.modified)
    )
    return (
        f"is a hard link to `{same_as}`" if same_as else "is no hard link",
        f"is dated {modified}" if modified else "has no fixed date",
    )


def _noun(file: FileChange) -> str:
    return "special file" if file.kind == "other" else file.kind
