"""Reads JUnit XML, in the shapes that its many writers give it."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError, TreeBuilder, XMLParser

from msgspec import Struct

from owed.model.facts import Outcome
from owed.state.files import read_within

_ROOTS = ("testsuites", "testsuite")
_DEEPEST = 100
_MAX_BYTES = 256 * 2**20
# XML forbids these, but writers copy colour codes from a test's output.
_CONTROLS = re.compile(rb"\x1b\[[0-9;]*m|[\x01-\x08\x0b\x0c\x0e-\x1f]|&#(?:27|x1[bB]);(?:\[[0-9;]*m)?")
_RAN = {"", "run", "completed", "pass", "passed", "success", "successful", "ok"}
_FAILED = {"fail", "failed", "failure", "error"}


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
    return list(_walk(root, (), 0))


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
            cases.append(
                Case(suites=suites, outcome="broken", message=message, details=details, hides_tests=True)
            )
        else:
            cases += _walk(child, suites, depth + 1)
    counted = _number(suite.get("failures")) + _number(suite.get("errors"))
    if counted > 0 and all(case.outcome == "passed" for case in cases):
        raise UnreadableError(f"<{suite.tag}> counts {counted:g} failed, but shows no failed test")
    yield from cases


def _case(element: Element, suites: tuple[str, ...]) -> Case:
    name, classname = element.get("name", ""), element.get("classname", "")
    outcome, message, marks = _outcome(element)
    if not name and outcome == "passed":
        raise UnreadableError("it has a <testcase> without a name, as an interrupted run leaves")
    stands_for_many = name in ("", "initializationError", "TestMain") or message == "collection failure"
    hides_tests = outcome == "failed" and (stands_for_many or (name == classname and " " not in name))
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
    )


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
