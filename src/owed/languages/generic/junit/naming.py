"""The ways in which a selector may spell a test of a JUnit report."""

import re
from collections.abc import Iterator

from owed.languages.generic.junit.report import Case
from owed.languages.python.pytest import naming as python_naming
from owed.languages.runners.matching import spellings

_JOINERS = (".", "#", "::", " > ", " ")
_DOTTED = re.compile(r"\w+([.$\\]\w+)*")
_SOURCE_FILE = re.compile(r".*\.([cm]?[jt]sx?|py|rb|php)")
_WITH_PARAMETERS = re.compile(r"([\w.$]+)[\[(].*", re.DOTALL)
_PYTHON_MODULE = re.compile(r"((?:\w+\.)*(?:test_\w*|\w+_test))((?:\.[A-Z]\w*)*)")


def full_name(case: Case) -> str:
    """One spelling, for a person to read and to use as a selector."""
    if case.name and _DOTTED.fullmatch(case.classname) and _holders(case) == [case.classname]:
        return f"{case.classname}{' > ' if _SOURCE_FILE.fullmatch(case.classname) else '.'}{case.name}"
    return " > ".join(filter(None, (*_holders(case), case.name)))


def spelled(case: Case) -> set[str]:
    names = {case.name}
    if bare := _WITH_PARAMETERS.fullmatch(case.name):
        names.add(bare[1])
    found = {spelling for name in names for spelling in _runs(case, name)}
    if module := _PYTHON_MODULE.fullmatch(case.classname):
        # The module test_login must not stand in for a missing test of that name.
        found -= {module[1].rpartition(".")[2]} - names
        test_id = f"{module[1].replace('.', '/')}.py{module[2].replace('.', '::')}::{case.name}"
        found.update(python_naming.spelled(test_id))
    return found - {""}


def _holders(case: Case) -> list[str]:
    # Node's reporter calls every class "test"; jest's repeats the test's name.
    if case.classname in ("", "test", case.name):
        return list(case.suites)
    return [case.classname]


def _runs(case: Case, name: str) -> Iterator[str]:
    holders = _holders(case)
    for parts in (holders, [*(suite for suite in case.suites if suite not in holders), *holders]):
        pieces = [*map(_split_holder, parts), _split_name(name)]
        segments = [segment for piece in pieces for segment in piece[::2]]
        for joiner in _JOINERS:
            yield from spellings(segments, [each for piece in pieces for each in (*piece[1::2], joiner)])


def _split_holder(holder: str) -> list[str]:
    """Segments, with what joins them in between."""
    is_dotted = _DOTTED.fullmatch(holder) and not _SOURCE_FILE.fullmatch(holder)
    return re.split(r"([.$\\])" if is_dotted else r"(/|::| > )", holder)


def _split_name(name: str) -> list[str]:
    if _WITH_PARAMETERS.fullmatch(name):
        return [name]
    is_go_subtest = re.match(r"(Test|Fuzz)\w*/", name)
    return re.split(r"(/)" if is_go_subtest else r"(::| > | › )", name)
