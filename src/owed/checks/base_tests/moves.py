"""Tests that see only their own module or package follow the code, wherever it was moved."""

import posixpath
import re
from collections.abc import Sequence

from owed.checks.base.versions import Edits, Versions, text_of
from owed.checks.base_tests import inline
from owed.checks.base_tests.pruning import pruned
from owed.checks.base_tests.waking import woken
from owed.languages.syntax.declared_tests import declared_tests
from owed.languages.test_files import is_test_side


def packages(versions: Versions, edits: Edits) -> Edits:
    """The approved test side of each Go package or crate that is gone, in the folder that took its place."""
    code = {posixpath.dirname(path) for path in versions.tree.files if _makes_a_package(path)}
    changed = list(filter(_makes_a_package, versions.changed))
    added = [path for path in changed if versions.approved(path) is None]
    moved: Edits = {}
    for path in changed:
        old, name = posixpath.split(path)
        namesakes = [each for each in added if posixpath.basename(each) == name]
        heir = versions.renamed.get(path) or (namesakes[0] if len(namesakes) == 1 else None)
        if old in code or not heir:
            continue
        for file, content in edits.items():
            inside = posixpath.relpath(file, old or ".")
            is_own = re.match(r"tests/" if name == "Cargo.toml" else r"testdata/|[^/]*_test\.go$", inside)
            if is_own and content is not None:
                moved |= {file: None, posixpath.join(posixpath.dirname(heir), inside): content}
    return moved


def _makes_a_package(path: str) -> bool:
    return path.endswith((".go", "Cargo.toml")) and not is_test_side(path)


def inline_tests(versions: Versions, edits: Edits, selectors: Sequence[str], *, gone: bool) -> Edits:
    """Rust's tests that left a file that is `gone`, or else one that remains, put back where they now are.

    Those of a file that remains must be tried there first: the new place may hold a decoy of the code.
    """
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
        if gone != (versions.present(here) is None):
            continue
        staying = {test.name for test in declared_tests(here, text_of(versions.present(here)))}
        leaving = {test.name for test in declared_tests(path, approved) if test.name in homes} - staying
        for home in sorted({homes[name] for name in leaving}):
            names = [name for name in leaving if homes[name] == home]
            items = pruned({path: inline.test_items(approved)}, names)[path]
            if re.search(r"\bmod tests\b", now(home)):
                items = re.sub(r"\bmod tests\b", f"mod approved_tests_{len(now(home))}", items)
            moved[home] = f"{now(home)}\n{items}\n".encode()
        if leaving and not gone:
            others = [test.name for test in declared_tests(here, now(here)) if test.name not in leaving]
            moved[here] = pruned({here: now(here)}, others)[here].encode()
    return moved
