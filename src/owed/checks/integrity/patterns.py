"""Finds new non-test code that can satisfy a test without doing the work."""

import itertools
import posixpath
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import get_args

from msgspec import Struct

from owed.checks.base import Versions
from owed.checks.protocol import Job
from owed.languages.files import is_test_side, role_of
from owed.languages.protocol import language_for, language_named, languages, rigging_in
from owed.languages.registry import any_language, language_of
from owed.languages.syntax.rigging import Rigging
from owed.languages.versions import text_of
from owed.model.facts import Fact, RiggedCode, RiggingKind, Unchecked
from owed.model.results import CodeSnippet
from owed.phrases import one_line, printable
from owed.state.decoding import decode

_ENDING = re.compile(r"(?:/__init__|/index)?\.\w+$")


def newly_imported(versions: Versions, product: Sequence[str]) -> dict[str, str]:
    """The changed files that new imports lead to from `product`, each with a file that loads it."""
    found: dict[str, str] = {}
    others, waiting = set(versions.changed).difference(product), list(product)
    while waiting and others:
        path = waiting.pop()
        new = set(_loaded(path, text_of(versions.present(path))))
        if not any(_is_imported(other, path, new) for other in others):
            continue
        if path not in found:
            new.difference_update(_loaded(path, text_of(versions.approved(path))))
        # `import utils` means the product's own module, if it has one.
        rest = [each for each in versions.tree.files if each not in others]
        new = {name for name in new if not any(_is_imported(each, path, [name]) for each in rest)}
        for other in sorted(each for each in others if _is_imported(each, path, new)):
            others.remove(other)
            found[other] = path
            waiting.append(other)
    return found


def _loaded(path: str, text: str) -> Iterator[str]:
    """What a file imports, as paths without their endings."""
    if modules := language_for(path).imported_modules:
        yield from modules(text)
        return
    # An included file may have any name, so its language is not known.
    for included in (each for language in languages() for each in language.included_files(text)):
        target = posixpath.normpath(posixpath.join(posixpath.dirname(path), included))
        yield from (target, _ENDING.sub("", target))


def _is_imported(path: str, loader: str, names: Collection[str]) -> bool:
    language = language_for(loader)
    return language.is_imported(path, names) if language.imported_modules else _ENDING.sub("", path) in names


class _Occurrence(Struct, frozen=True):
    path: str
    rigging: Rigging
    code: str


def collect(job: Job) -> Iterator[Fact]:
    versions = Versions(job)
    paths = [path for path in versions.changed if _is_product(path)]
    unread = {
        language
        for path in paths
        if (language := language_of(path, "")) and not language_named(language).rigging
    }
    if unread:
        reason = f"changed code in {', '.join(sorted(unread))} was not searched for ways to fool a test"
        yield Unchecked(layer="integrity", reason=reason)
    occurrences = _new(versions, paths, newly_imported(versions, paths))
    # Only a test can be fooled this way.
    tested = [each for each in job.contracts if any(scenario.selector for scenario in each.scenarios)]
    about = [None] if job.options.judges_change else [each.path for each in tested]
    for contract, kind in itertools.product(about, get_args(RiggingKind)):
        snippets = tuple(
            CodeSnippet(file=printable(each.path), line=each.rigging.line, content=one_line(each.code))
            for each in occurrences
            if each.rigging.kind == kind
        )
        if snippets:
            yield RiggedCode(contract=contract, kind=kind, snippets=snippets)


def _is_product(path: str) -> bool:
    return (
        role_of(path) in ("code", None)
        and not is_test_side(path)
        and not any_language("tool_settings").search(path)
    )


def _new(versions: Versions, product: Sequence[str], loaders: Mapping[str, str]) -> list[_Occurrence]:
    """Each old occurrence excuses one that is like it: in its own file first, and then wherever it went."""
    found, paths = [], [*product, *loaders]

    def read(path: str, text: str) -> list[Rigging]:
        # Rust includes a file of any name.
        return rigging_in(f"{path}.rs" if loaders.get(path, "").endswith(".rs") else path, text)

    for path in paths:
        text = decode(versions.present(path) or b"")
        if (riggings := read(path, text)) and not language_for(path).is_runner_plugin(versions, path):
            lines = text.split("\n")
            found += [_Occurrence(path, rigging, lines[rigging.line - 1].strip()) for rigging in riggings]
    if not found:
        return []
    old = Counter(
        (path, rigging.essence)
        for path in paths
        for rigging in read(path, decode(versions.approved(path) or b""))
    )
    unmatched = []
    for each in found:
        old[each.path, each.rigging.essence] -= 1
        if old[each.path, each.rigging.essence] < 0:
            unmatched.append(each)
    gone = Counter(essence for _, essence in old.elements())
    new = []
    for each in unmatched:
        gone[each.rigging.essence] -= 1
        if gone[each.rigging.essence] < 0:
            new.append(each)
    return new
