"""Reads JUnit XML, in the shapes that its many writers give it."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError, TreeBuilder, XMLParser

from msgspec import Struct
from msgspec.structs import replace

from owed.languages.registry import any_language
from owed.model.facts import Outcome
from owed.state.files import read_within

_ROOTS = ("testsuites", "testsuite")
_DEEPEST = 100
_MAX_BYTES = 256 * 2**20
# XML forbids these, but writers copy colour codes from a test's output.
_CONTROLS = re.compile(rb"\x1b\[[0-9;]*m|[\x01-\x08\x0b\x0c\x0e-\x1f]|&#(?:27|x1[bB]);(?:\[[0-9;]*m)?")
_RAN = {"", "run", "completed", "pass", "passed", "success", "successful", "ok"}
_FAILED = {"fail", "failed", "failure", "error"}
# The names under which writers report what failed around the tests.
_WHOLE_CLASS = ("", "initializationError", "executionError", "classMethod", "TestMain")
_FIXTURE = re.compile(
    r"(?i:(?:set_?up|tear_?down)(?:_?(?:before|after)?(?:class|module|file|suite))?"
    r"|\[?(?:before|after)(?:all|each|class|method|suite)\]?)(?: failed| \((?P<holder>[\w.]+)\)|\(\))?"
    r"|Test execution failure: .*"
)
_MOCHA_HOOK = re.compile(r'"(?:before|after) (?:each|all)" hook')
_NODE_TOTALS = re.compile(
    rb"<!-- suites (\d{1,9}) -->\s*<!-- pass \d+ -->\s*<!-- fail (\d{1,9}) -->\s*<!-- cancelled (\d{1,9}) -->"
)
_NODE_DOUBT = "the run failed, and Node's report omits the failures of parents and hooks: set `runner: node`"


class UnreadableError(Exception):
    """The file is not a report that can be trusted."""


class Case(Struct, frozen=True, kw_only=True):
    suites: tuple[str, ...]
    classname: str = ""
    name: str = ""
    outcome: Outcome
    message: str = ""
    details: str = ""
    printed: str = ""
    file: str | None = None
    line: int | None = None
    seconds: float = 0.0
    hides_tests: bool = False
    """It stands for a file or class that failed before its tests could be listed."""
    scope: str | None = None
    """It failed around the tests of this class, or if that is empty, around all those of its suite."""


class _Builder(TreeBuilder):
    def doctype(self, *_: object) -> None:
        raise UnreadableError("it has a DOCTYPE, whose entities could stand for anything")

    def start(self, tag: str, attributes: dict[str, str], /) -> Element:
        return super().start(tag.rpartition("}")[2], attributes)


def is_report(file: Path) -> bool:
    """Whether it starts like one, even if it was cut off."""
    with file.open("rb") as stream:
        first = re.search(rb"<([A-Za-z_][\w.-]*)", stream.read(4096))
    return first is not None and first[1].decode() in _ROOTS


def is_whole(file: Path) -> bool:
    try:
        read_cases(file)
    except UnreadableError as error:
        return not isinstance(error.__cause__, ParseError)
    return True


def read_cases(file: Path) -> list[Case]:
    try:
        with file.open("rb") as stream:
            content = read_within(stream, _MAX_BYTES)
        if content is None:
            raise UnreadableError(f"it is over {_MAX_BYTES >> 20} MiB, the limit for a report")
        if b"\0" not in content[:4]:  # Not UTF-16.
            content = _CONTROLS.sub(b"", content).lstrip()
        parser = XMLParser(target=_Builder())
        parser.feed(content)
        root = parser.close()
    except (OSError, ParseError, ValueError, LookupError) as error:
        raise UnreadableError(str(error)) from error
    if root.tag not in _ROOTS:
        raise UnreadableError(f"its root is <{root.tag}>, not <testsuites> or <testsuite>")
    cases = _with_outer_failures(list(_walk(root, (), 0)))
    totals = _NODE_TOTALS.search(content)
    return _with_node_doubts(cases, *map(int, totals.groups())) if totals else cases


def _with_outer_failures(cases: list[Case]) -> list[Case]:
    """A test does not pass under a hook, class or parent that failed."""
    failed = [case for case in cases if case.outcome in ("failed", "broken")]
    # A parent fails with its child, which says nothing of the other children.
    explained = {(case.suites, case.classname, name) for case in failed for name in _parents(case)}
    parents = {
        key: case for case in failed if (key := (case.suites, case.classname, case.name)) not in explained
    }
    around = [case for case in failed if case.scope is not None]

    def judged(case: Case) -> Case:
        above = (parents.get((case.suites, case.classname, name)) for name in _parents(case))
        cause = next(filter(None, above), None) or next((each for each in around if _holds(each, case)), None)
        if not cause:
            return case
        message = f"{cause.name or cause.classname or 'its suite'} failed: {cause.message or cause.details}"
        return replace(case, outcome=cause.outcome, message=message, details=cause.details)

    return [judged(case) if case.outcome == "passed" else case for case in cases]


def _parents(case: Case) -> list[str]:
    joiner = "/" if any_language("subtest").match(case.name) else " > "
    return [case.name[: found.start()] for found in re.finditer(joiner, case.name)]


def _holds(outer: Case, case: Case) -> bool:
    if not outer.scope:
        is_global = _MOCHA_HOOK.match(outer.name) or outer.name.endswith("_suite")
        return bool(is_global) or case.suites[: len(outer.suites)] == outer.suites
    # Some of mocha's reporters put the titles of the suites in front of the test's name.
    text = case.name if outer.name.startswith(f'{outer.scope} "') else case.classname
    return f"{text} ".startswith(tuple(outer.scope + joiner for joiner in " .$"))


def _with_node_doubts(cases: list[Case], suites: int, failures: int, cancelled: int) -> list[Case]:
    """Node shows no result for what has children. Its totals count parent tests, but not suites."""
    failed = [case for case in cases if case.outcome == "failed"]
    parents = {case.suites[: depth + 1] for case in failed for depth in range(len(case.suites))}
    if not failures + cancelled or (not suites and failures + cancelled == len(failed) + len(parents)):
        return cases
    return [
        replace(case, outcome="broken", message=_NODE_DOUBT)
        if case.outcome == "passed" and case.suites and case.suites not in parents
        else case
        for case in cases
    ]


def _walk(suite: Element, outer: tuple[str, ...], depth: int) -> Iterator[Case]:
    if depth > _DEEPEST:
        raise UnreadableError(f"its suites are nested more than {_DEEPEST} deep")
    name = suite.get("name", "") if suite.tag == "testsuite" else ""
    suites = (*outer, name) if name else outer
    cases: list[Case] = []
    for child in suite:
        if child.tag == "testcase":
            cases.append(_case(child, suites))
        elif child.tag in ("error", "failure"):
            message, details = child.get("message", ""), "".join(child.itertext())
            whole = Case(suites=suites, outcome="broken", hides_tests=True, scope="")
            cases.append(replace(whole, message=message, details=details))
        else:
            cases += _walk(child, suites, depth + 1)
    counted = _number(suite.get("failures")) + _number(suite.get("errors"))
    is_shown = any(case.outcome in ("failed", "broken") for case in cases)
    if counted > 0 and not is_shown and suite.find(".//failure") is None:
        raise UnreadableError(f"<{suite.tag}> counts {counted:g} failed, but shows no failed test")
    yield from cases


def _case(element: Element, suites: tuple[str, ...]) -> Case:
    name, classname = element.get("name", ""), element.get("classname", "")
    outcome, message, marks = _outcome(element)
    if not name and outcome == "passed":
        raise UnreadableError("it has a <testcase> without a name, as an interrupted run leaves")
    stands_for_many = name in _WHOLE_CLASS or message == "collection failure"
    # ctest repeats every name as the class, but has no suite of that name.
    is_class = name == classname and " " not in name and name in suites
    hides_tests = outcome == "failed" and (stands_for_many or is_class)
    scope = _scope(name, classname, suites) if outcome == "failed" else None
    printed = (child.text or "" for child in element if child.tag in ("system-out", "system-err"))
    return Case(
        suites=suites,
        classname=classname,
        name=name,
        outcome="broken" if hides_tests and stands_for_many else outcome,
        message=message,
        details="\n".join(dict.fromkeys("".join(mark.itertext()).strip() for mark in marks)),
        printed="\n".join(printed).strip(),
        file=element.get("file"),
        line=int(_number(element.get("line"))) or None,
        seconds=_number(element.get("time")),
        hides_tests=hides_tests,
        scope=scope,
    )


def _scope(name: str, classname: str, suites: tuple[str, ...]) -> str | None:
    if hook := _MOCHA_HOOK.search(name):
        return name[: hook.start()].strip() or ("" if classname == name else classname)
    if fixture := _FIXTURE.fullmatch(name):
        return fixture["holder"] or ("" if classname == name or "suite" in name.lower() else classname)
    if name in _WHOLE_CLASS or (name == classname and name in suites):
        return classname
    # Node reports a file that failed outside its tests, and does not say which tests were in it.
    return "" if classname == "test" and re.fullmatch(r"\S+\.[cm]?[jt]sx?|/.*\.[cm]?[jt]sx?", name) else None


def _outcome(case: Element) -> tuple[Outcome, str, list[Element]]:
    def marked(*tags: str) -> list[Element]:
        return [child for child in case if child.tag in tags]

    states = {case.get(attribute, "").lower() for attribute in ("status", "result")} - _RAN
    skips = marked("skipped")
    is_todo = any(skip.get("type") == "todo" for skip in skips)
    if (marks := marked("failure", "error", "rerunFailure", "rerunError")) and not is_todo:
        return "failed", marks[0].get("message", ""), marks
    if skips:
        why = skips[0].get("message") or (skips[0].text or "").strip()
        return "skipped", f"skipped: {why}" if why else "skipped", []
    if marks := marked("flakyFailure", "flakyError"):
        return "broken", "the test is flaky: it failed, and passed only when run again", marks
    if states:
        return "failed" if states & _FAILED else "skipped", f"the report marks it `{min(states)}`", []
    return "passed", "", []


def _number(text: str | None) -> float:
    with suppress(ValueError):
        if 0 <= (number := float(text or 0)) < 1e9:
            return number
    return 0.0
