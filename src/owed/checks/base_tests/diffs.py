"""Which changes to the test files a reviewer is shown when a test of the base fails."""

from collections.abc import Iterator
from difflib import unified_diff

from owed.checks.base.versions import Versions
from owed.languages.files import holds_tests
from owed.languages.syntax.declared_tests import declared_tests
from owed.languages.versions import Edits, text_of
from owed.phrases import printable

_FILES_SHOWN = 3


def likely_causes(versions: Versions, edits: Edits, selector: str) -> tuple[tuple[str, ...], dict[str, str]]:
    """The files that differ, the likeliest first, and the diffs of the first few."""
    paths = _suspects(versions, edits, selector)
    diffs = {printable(path): "\n".join(_diff(versions, path, selector)) for path in paths[:_FILES_SHOWN]}
    return tuple(map(printable, paths)), diffs


def _suspects(versions: Versions, edits: Edits, selector: str) -> list[str]:
    """The files of the bound tests, then settings and helpers, then the files of other tests."""

    def rank(path: str) -> int:
        versions_of_it = (versions.approved(path), versions.present(path)) if holds_tests(path) else ()
        tests = [test for content in versions_of_it for test in declared_tests(path, text_of(content))]
        return 0 if any(test.may_be_bound_by(selector) for test in tests) else 2 if tests else 1

    return sorted(edits or filter(holds_tests, versions.changed), key=rank)


def _diff(versions: Versions, path: str, selector: str) -> Iterator[str]:
    """Of the bound tests if they were edited, and else of the whole file."""
    texts = [text_of(versions.approved(path)), text_of(versions.present(path))]
    if any("\0" in text for text in texts):
        yield f"{printable(path)} is binary, and differs"
        return
    if holds_tests(path):
        bound = [
            [test for test in declared_tests(path, text) if test.may_be_bound_by(selector)] for text in texts
        ]
        if all(bound) and [test.essence for test in bound[0]] != [test.essence for test in bound[1]]:
            texts = ["\n".join(test.text for test in tests) for tests in bound]
    names = (f"{printable(path)} ({when})" for when in ("approved", "now"))
    yield from unified_diff(
        texts[0].splitlines(), texts[1].splitlines(), next(names), next(names), n=2, lineterm=""
    )
