"""Helps an approved test to load: it follows code that was moved, and gets what it lacks to start."""

import posixpath
import re
from collections.abc import Sequence

from owed.checks.base.versions import Versions
from owed.checks.base_tests.overlay import settings_language, unskipped
from owed.checks.base_tests.pruning import pruned
from owed.languages.files import holds_tests, is_test_side, module_name
from owed.languages.protocol import language_for, languages
from owed.languages.registry import any_language
from owed.languages.syntax.declared_tests import declared_tests
from owed.languages.versions import Edits, text_of

_DATA = re.compile(r"testdata/|(?:^|/)_*(?:fixtures|data|ui|cases|snapshots)_*/")


def moved_packages(versions: Versions, edits: Edits) -> Edits:
    """The approved test side of each package that is gone, in the folder that took its place."""
    code = {posixpath.dirname(path) for path in versions.tree.files if _makes_a_package(path)}
    changed = list(filter(_makes_a_package, versions.changed))
    added = [path for path in changed if versions.approved(path) is None]
    moved: Edits = {}
    for path in changed:
        old, name = posixpath.split(path)
        same_name = [each for each in added if posixpath.basename(each) == name]
        successor = versions.renamed.get(path) or (same_name[0] if len(same_name) == 1 else None)
        if old in code or not successor:
            continue
        for file, content in edits.items():
            inside = posixpath.relpath(file, old or ".")
            is_own = any(
                re.search(each.package, path) and re.match(each.package_tests, inside) for each in languages()
            )
            if is_own and content is not None:
                moved |= {file: None, posixpath.join(posixpath.dirname(successor), inside): content}
    return moved


def _makes_a_package(path: str) -> bool:
    return any(re.search(each.package, path) for each in languages()) and not is_test_side(path)


def moved_inline_tests(versions: Versions, edits: Edits, selectors: Sequence[str], *, gone: bool) -> Edits:
    """Inline tests that left a file that is `gone`, or else one that remains, put back where they now are.

    Those of a file that remains must be tried there first: the new place may hold a decoy of the code.
    """
    sources = {
        path: inline
        for path in versions.changed
        if (inline := language_for(path).inline_tests) and not is_test_side(path)
    }
    homes = {
        test.name: path
        for path in sources
        for test in declared_tests(path, text_of(versions.present(path)))
        if any(map(test.may_be_bound_by, selectors))
    }
    moved: Edits = {}

    def now(path: str) -> str:
        return text_of({**edits, **moved}.get(path, versions.present(path)))

    for path, inline in sources.items():
        approved, here = unskipped(path, text_of(versions.approved(path))), versions.renamed.get(path, path)
        if gone != (versions.present(here) is None):
            continue
        staying = {test.name for test in declared_tests(here, text_of(versions.present(here)))}
        leaving = {test.name for test in declared_tests(path, approved) if test.name in homes} - staying
        for home in sorted({homes[name] for name in leaving}):
            names = [name for name in leaving if homes[name] == home]
            items = pruned({path: inline.extract(approved)}, names)[path]
            moved[home] = inline.append(now(home), items).encode()
        if leaving and not gone:
            others = [test.name for test in declared_tests(here, now(here)) if test.name not in leaving]
            moved[here] = pruned({here: now(here)}, others)[here].encode()
    return moved


def lacks_something(output: str) -> bool:
    """Whether a runner says that a module, a file or a fixture is not there."""
    return any(re.search(language.missing_error, output) for language in languages())


def relaxed(versions: Versions, strict: Edits, selectors: Sequence[str], output: str) -> Edits:
    """`output` is what the runner has printed so far for the tests that `selectors` name."""
    edits = {
        path: content
        for path, content in strict.items()
        if content is not None or not _is_asked_for(versions, path, output)
    }
    edits |= moved_inline_tests(versions, edits, selectors, gone=False)
    for language in languages():
        edits = {path: language.relax(versions, path, content, output) for path, content in edits.items()}
    edits = {path: content for path, content in edits.items() if content != versions.present(path)}
    tests = (path for path in {*versions.paths, *edits} if holds_tests(path) and not _DATA.search(path))
    texts = {path: text_of(now) for path in tests if (now := edits.get(path, versions.present(path)))}
    cut = pruned(texts, selectors)
    return edits | {path: text.encode() for path, text in cut.items() if text != texts[path]}


def _is_asked_for(versions: Versions, path: str, output: str) -> bool:
    """A new helper or data file that an approved test misses, unless it could stand in for the code."""
    stem = module_name(path)
    if not stem or any_language("loads_itself").search(path) or settings_language(path):
        return False
    named = re.compile(rf"\b{re.escape(stem)}\b")
    if not any(lacks_something(line) and named.search(line) for line in output.splitlines()):
        return False
    return not holds_tests(path) or not any(
        module_name(other) == stem for other in versions.paths if not is_test_side(other)
    )
