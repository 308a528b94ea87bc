"""What an approved test that could not even start is granted, so that it can give an answer."""

import posixpath
import re
from collections.abc import Iterator, Sequence

from owed.code.syntax.source import Source
from owed.gate.integrity.as_approved import harness, inline, settings
from owed.gate.integrity.as_approved.pruning import pruned
from owed.gate.integrity.as_approved.versions import Edits, Versions, text_of
from owed.gate.integrity.as_approved.waking import woken
from owed.gate.integrity.declared_tests import declared_tests
from owed.gate.integrity.test_side import holds_tests, is_test_side

LACKING = re.compile(
    r"No module named|Cannot find (?:module|package)|[Nn]o such file|ENOENT|fixture '\w+' not found"
    r"|async def functions are not|file not found for module|Failed to (?:load|resolve)"
)
_LOADS_ITSELF = re.compile(
    r"(?:^|/)(?:conftest\.py|__mocks__/|sitecustomize|usercustomize|_?pytest\b|(?:jest|vitest)[.-])|_test\.go$"
)


def conceded(versions: Versions, strict: Edits, selectors: Sequence[str], said: str) -> Edits:
    """`said` is what the runner has said so far of the tests that `selectors` name."""
    edits = dict(strict)
    for path, content in strict.items():
        edits[path] = settings.with_loading_settings(path, content, versions.present(path))
        if (
            harness.is_transform(path)
            and "vite" not in path
            and re.search("SyntaxError|[Uu]nexpected token", said)
        ) or (content is None and _is_asked_for(versions, path, said)):
            del edits[path]
        elif posixpath.basename(path) == "conftest.py":
            edits[path] = _with_new_fixtures(content, text_of(versions.present(path)), said)
    edits |= _following_their_code(versions, edits, selectors)
    current = {path: edits.get(path, versions.present(path)) for path in versions.paths if holds_tests(path)}
    texts = {
        path: text_of(content) for path, content in current.items() if content and "testdata/" not in path
    }
    cut = pruned({path: text for path, text in texts.items() if not _is_data(path)}, selectors)
    return edits | {path: text.encode() for path, text in cut.items() if text != texts[path]}


def _is_data(path: str) -> bool:
    return bool(re.search(r"(?:^|/)_*(?:fixtures|data|ui|cases|snapshots)_*/", path))


def _stem(path: str) -> str:
    return posixpath.basename(re.sub(r"/(?:__init__\.py|mod\.rs|index\.\w+)$", "", path)).partition(".")[0]


def _is_asked_for(versions: Versions, path: str, said: str) -> bool:
    """A new helper or data file that an approved test misses, unless it could stand in for the code."""
    stem = _stem(path)
    if not stem or _LOADS_ITSELF.search(path) or settings.is_mixed(path):
        return False
    named = re.compile(rf"\b{re.escape(stem)}\b")
    if not any(LACKING.search(line) and named.search(line) for line in said.splitlines()):
        return False
    return not holds_tests(path) or not any(
        _stem(other) == stem for other in versions.paths if not is_test_side(other)
    )


def _with_new_fixtures(approved: bytes | None, present: str, said: str) -> bytes | None:
    """The fixtures that an approved test asks for in vain, with what they use, and no hook."""
    missing = set(re.findall(r"fixture '(\w+)' not found", said))
    offered = {
        each.names[0]: each.text
        for each in Source("conftest.py", present).definitions
        if len(each.names) == 1 and not each.names[0].startswith("pytest") and "autouse" not in each.text
        if not re.search(rf"^(?:def |class )?{each.names[0]}\b", text_of(approved), re.MULTILINE)
    }
    wanted = missing & offered.keys()
    if not wanted:
        return approved
    while (
        more := {word for name in wanted for word in re.findall(r"\w+", offered[name])}
        & offered.keys() - wanted
    ):
        wanted |= more
    imports = re.findall(
        r"^(?:import .*|from (?!__future__)\S+ import (?:\([^)]*\)|.*))", present, re.MULTILINE
    )
    added = [*imports, *(text for name, text in offered.items() if name in wanted)]
    return "\n".join([text_of(approved), *added, ""]).encode()


def _following_their_code(versions: Versions, edits: Edits, selectors: Sequence[str]) -> Edits:
    """Rust's inline tests see their own module, so those that moved with their code are put back there."""
    sources = [path for path in versions.changed if path.endswith(".rs") and not is_test_side(path)]
    homes = {
        test.name: path
        for path in sources
        for test in declared_tests(path, text_of(versions.present(path)))
        if any(map(test.may_be_bound_by, selectors))
    }
    moved: Edits = {}

    def now(path: str) -> str:
        return text_of({**edits, **moved}.get(path, versions.present(path)))

    for path in sources:
        approved, here = woken(path, text_of(versions.approved(path))), versions.renamed.get(path, path)
        staying = {test.name for test in declared_tests(here, text_of(versions.present(here)))}
        leaving = {test.name for test in declared_tests(path, approved) if test.name in homes} - staying
        for number, (home, names) in enumerate(_by_home(leaving, homes)):
            items = pruned({path: inline.test_items(approved)}, names)[path]
            if re.search(r"\bmod tests\b", now(home)):
                items = re.sub(r"\bmod tests\b", f"mod approved_tests_{number}", items)
            moved[home] = f"{now(home)}\n{items}\n".encode()
        if leaving and versions.present(here) is not None:
            others = [test.name for test in declared_tests(here, now(here)) if test.name not in leaving]
            moved[here] = pruned({here: now(here)}, others)[here].encode()
    return moved


def _by_home(names: set[str], homes: dict[str, str]) -> Iterator[tuple[str, list[str]]]:
    for home in sorted({homes[name] for name in names}):
        yield home, [name for name in names if homes[name] == home]
