"""What an approved test that could not even start is granted, so that it can give an answer."""

import posixpath
import re
from collections.abc import Sequence

from owed.checks.base.versions import Edits, Versions, text_of
from owed.checks.base_tests import harness, moves, settings
from owed.checks.base_tests.pruning import module_name, pruned
from owed.languages.syntax.source import Source
from owed.languages.test_files import holds_tests, is_test_side

LACKING = re.compile(
    r"No module named|Cannot find (?:module|package)|[Nn]o such file|ENOENT|fixture '\w+' not found"
    r"|async def functions are not|file not found for module|Failed to (?:load|resolve)"
)
_LOADS_ITSELF = re.compile(
    r"(?:^|/)(?:conftest\.py|__main__\.py|__mocks__/|(?:site|user)customize|_?pytest\b|(?:jest|vitest)[.-])"
    r"|_test\.go$"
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
    edits |= moves.inline_tests(versions, edits, selectors, gone=False)
    for path, content in edits.items():
        if content and path.endswith(".rs"):
            edits[path] = _with_lost_imports(content, text_of(versions.present(path)), said)
    current = {
        path: edits.get(path, versions.present(path))
        for path in {*versions.paths, *edits}
        if holds_tests(path)
    }
    texts = {
        path: text_of(content) for path, content in current.items() if content and "testdata/" not in path
    }
    cut = pruned({path: text for path, text in texts.items() if not _is_data(path)}, selectors)
    return edits | {path: text.encode() for path, text in cut.items() if text != texts[path]}


def _is_data(path: str) -> bool:
    return bool(re.search(r"(?:^|/)_*(?:fixtures|data|ui|cases|snapshots)_*/", path))


def _is_asked_for(versions: Versions, path: str, said: str) -> bool:
    """A new helper or data file that an approved test misses, unless it could stand in for the code."""
    stem = module_name(path)
    if not stem or _LOADS_ITSELF.search(path) or settings.is_mixed(path):
        return False
    named = re.compile(rf"\b{re.escape(stem)}\b")
    if not any(LACKING.search(line) and named.search(line) for line in said.splitlines()):
        return False
    return not holds_tests(path) or not any(
        module_name(other) == stem for other in versions.paths if not is_test_side(other)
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


def _with_lost_imports(approved: bytes, present: str, said: str) -> bytes:
    """With `use super::*`, a Rust test borrows the imports of the code, which may no longer have them."""
    for name in set(re.findall(r"(?:cannot find [\w ,]+|undeclared type) `(\w+)`", said)):
        if found := re.search(rf"\buse ((?:std|core|alloc)::(?:\w+::)*)(?:\{{[\w\s,]*)?\b{name}\b", present):
            approved = approved.replace(b"use super::*;", f"use super::*; use {found[1]}{name};".encode())
    return approved
