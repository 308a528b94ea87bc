"""A run as JUnit XML or SARIF 2.1.0, both made from one flat list of its findings and its passes."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Literal
from urllib.parse import quote
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from msgspec import Struct
from msgspec.structs import replace

from owed import __version__
from owed.model.names import CONTRACT_AND_EVIDENCE_SUFFIXES
from owed.model.results import Result
from owed.phrases import count
from owed.policy.codes import CODES
from owed.policy.report import ContractReport, Finding, Report
from owed.repo.git import find_repository
from owed.report.tally import hints
from owed.report.terminal import safe

State = Literal["proven", "disproved", "owed", "tolerated"]


class Entry(Struct, frozen=True, kw_only=True):
    name: str
    state: State
    """`tolerated` is not proven, and yet lets the gate pass."""
    layer: str
    verdict: str
    code: str = ""
    finding_id: str = ""
    is_note: bool = False
    """There is nothing to do about it."""
    reason: str = ""
    details: tuple[str, ...] = ()
    location: str = ""
    contract: Path | None = None
    line: int = 1
    """In the contract."""
    duration_ms: int = 0

    @property
    def blocks(self) -> bool:
        return self.state in ("disproved", "owed")

    @property
    def full_text(self) -> str:
        return "\n".join(filter(None, (self.reason, *self.details)))


def entries(report: Report) -> list[Entry]:
    """One of them blocks if, and only if, the run has not passed. `--ratchet` excuses none."""
    found = list(_entries(report.checks, report.shared, None))
    if change := report.change:
        proven = [
            (each.symbol, f"{each.path}:{each.line}")
            for each, status in change.definitions
            if status == "verified"
        ]
        proven += [(f"[tests] {count(change.tests_passed, 'test')} passed", "")] * bool(change.tests_passed)
        found += (
            Entry(name=name, state="proven", layer="change", verdict="pass", location=at)
            for name, at in proven
        )
    return found + [
        entry for part in report.contracts for entry in _entries(part.results, part.findings, part)
    ]


def _entries(
    results: Iterable[Result], findings: Sequence[Finding], part: ContractReport | None
) -> Iterator[Entry]:
    lines = {each.name: each.line for each in part.contract.scenarios} if part else {}
    of_results = {id(each.result): each for each in findings}
    for result in results:
        entry = Entry(
            name=result.scenario_name,
            state="proven",
            layer=result.layer,
            verdict=result.verdict,
            location=result.location,
            contract=part.contract.path if part else None,
            line=lines.get(result.scenario_name, 1),
            duration_ms=result.duration_ms,
        )
        finding = of_results.get(id(result))
        yield _unproven(entry, finding, result.excerpt, *hints(result)) if finding else entry
    for each in (each for each in findings if not each.result):
        entry = Entry(
            name=each.title,
            state="owed",
            layer=each.layer,
            verdict=each.verdict,
            location=each.location,
            contract=each.contract,
        )
        lint = (part.lint.errors or part.lint.diagnostics) if part and part.lint and part.refusal else ()
        yield _unproven(
            entry,
            each,
            each.excerpt,
            *(f"line {one.span.start_line}: {one.message} ({one.rule})" for one in lint),
        )


def _unproven(entry: Entry, finding: Finding, *details: str) -> Entry:
    state: State = "tolerated" if not finding.owed else "disproved" if finding.verdict == "fail" else "owed"
    steps = (f"next: {action}" for action in finding.actions)
    return replace(
        entry,
        state=state,
        verdict=finding.verdict,
        reason=finding.message,
        details=(*details, *steps),
        code=finding.code,
        finding_id=finding.id,
        is_note=finding.layer == "change" and not finding.actions,
    )


class Locations:
    def __init__(self, code: Path) -> None:
        self._code = code.resolve()
        repository = find_repository(self._code)
        self._top = repository.top if repository else Path.cwd()

    def name(self, file: Path) -> str:
        return Path(os.path.relpath(file.parent.resolve() / file.name, self._top)).as_posix()

    def of(self, entry: Entry) -> tuple[str, int] | None:
        """The line that the verdict names, if that is in the repository; else the contract's."""
        path, _, line = entry.location.rpartition(":")
        if not (line.isascii() and line.isdigit()):
            path, line = entry.location, "1"
        # A contract goes by the path that was typed, and source by its path from the code root.
        root = Path() if path.endswith(CONTRACT_AND_EVIDENCE_SUFFIXES) else self._code
        for file in (root / path, self._top / path):
            if os.path.isfile(file) and not self.name(file).startswith("../"):  # noqa: PTH113 - never raises
                return self.name(file), max(1, int(line))
        return self.in_contract(entry)

    def in_contract(self, entry: Entry) -> tuple[str, int] | None:
        return (self.name(entry.contract), entry.line) if entry.contract else None


_TAGS = {"disproved": "failure", "owed": "error", "tolerated": "skipped"}
# What XML 1.0 cannot hold, beyond the control characters.
_NOT_XML = re.compile("[\ud800-\udfff\ufffe\uffff]")
_SHARED = "owed"


def junit_xml(report: Report) -> str:
    """Readers show a skip as green, so whatever is owed is a failure or an error."""
    found, locations = entries(report), Locations(report.options.code)
    suites: dict[str, list[Entry]] = {} if found else {_SHARED: []}
    for entry in found:
        suites.setdefault(locations.name(entry.contract) if entry.contract else _SHARED, []).append(entry)
    root = Element("testsuites", _totals(_SHARED, found))
    for name, members in suites.items():
        suite = SubElement(root, "testsuite", _totals(name, members))
        suite.extend(_case(entry, name, locations.of(entry)) for entry in members)
    if notes := report.all_not_checked:
        SubElement(root[0], "system-out").text = _text("\n".join(f"not checked: {note}" for note in notes))
    return _document(root)


def junit_error(code: str, message: str) -> str:
    """For a gate that could not run: many readers take an empty report for a clean one."""
    entry = Entry(name="[gate] the gate ran", state="owed", layer="gate", verdict=code, reason=message)
    root = Element("testsuites", _totals(_SHARED, [entry]))
    SubElement(root, "testsuite", root.attrib).append(_case(entry, _SHARED, None))
    return _document(root)


def _case(entry: Entry, suite: str, place: tuple[str, int] | None) -> Element:
    case = Element("testcase", name=_text(entry.name), classname=_text(suite), time=_seconds([entry]))
    if place:
        case.attrib |= {"file": _text(place[0]), "line": str(place[1])}
    if tag := _TAGS.get(entry.state):
        outcome = SubElement(case, tag, message=_text(entry.reason), type=entry.verdict)
        outcome.text = _text(entry.full_text)
    return case


def _totals(name: str, members: Sequence[Entry]) -> dict[str, str]:
    counts = Counter(entry.state for entry in members)
    return {
        "name": _text(name),
        "tests": str(len(members)),
        "failures": str(counts["disproved"]),
        "errors": str(counts["owed"]),
        "skipped": str(counts["tolerated"]),
        "time": _seconds(members),
    }


def _seconds(members: Sequence[Entry]) -> str:
    return f"{sum(entry.duration_ms for entry in members) / 1000:.3f}"


def _text(text: str) -> str:
    return _NOT_XML.sub(lambda match: ascii(match[0])[1:-1], safe(text))


def _document(root: Element) -> str:
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}'


_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_LINK = re.compile(r"\[([^\]]*)\](?=\()")


def sarif_log(report: Report) -> dict[str, object]:
    unproven = [entry for entry in entries(report) if entry.state != "proven"]
    locations = Locations(report.options.code)
    # Code scanning refuses a result with no place, as one about all the contracts may be.
    first = report.contracts[0].contract.path if report.contracts else next(iter(report.changed or ()), ".")
    anywhere = (locations.name(report.options.code / first if isinstance(first, str) else first), 1)
    rules = dict(map(_rule, unproven))
    notes = [
        {"level": "note", "message": _message(f"not checked: {note}")} for note in report.all_not_checked
    ]
    return _log(
        [{"id": name, "shortDescription": {"text": text}} for name, text in sorted(rules.items())],
        invocations=[{"executionSuccessful": True, "toolExecutionNotifications": notes}],
        results=[_result(entry, locations, anywhere) for entry in unproven],
    )


def sarif_error(code: str, message: str) -> dict[str, object]:
    """The error is a result too: an upload needs `results`, and an empty list says that nothing is owed."""
    note = {"level": "error", "descriptor": {"id": code}, "message": _message(message)}
    return _log(
        [{"id": code, "shortDescription": {"text": "The gate could not run"}}],
        invocations=[{"executionSuccessful": False, "toolExecutionNotifications": [note]}],
        results=[
            {"ruleId": code, "level": "error", "message": note["message"], "locations": [_location(".", 1)]}
        ],
    )


def _log(rules: Sequence[object], **run: object) -> dict[str, object]:
    driver = {"name": "owed", "version": __version__, "rules": rules}
    return {"$schema": _SCHEMA, "version": "2.1.0", "runs": [{"tool": {"driver": driver}, **run}]}


def _rule(entry: Entry) -> tuple[str, str]:
    """Its id, and what it means."""
    if entry.layer == "change":
        return f"change/{entry.code}", CODES[entry.code].meaning
    return f"{entry.layer}/{entry.verdict}", f"Not proven: the verdict of {entry.layer} is {entry.verdict}"


def _result(entry: Entry, locations: Locations, anywhere: tuple[str, int]) -> dict[str, object]:
    place = locations.of(entry) or anywhere
    result: dict[str, object] = {
        "ruleId": _rule(entry)[0],
        "level": "error" if entry.blocks else "note" if entry.is_note else "warning",
        "message": _message(
            entry.full_text if entry.layer == "change" else f"{entry.name}: {entry.full_text}"
        ),
        "locations": [_location(*place)],
        "properties": {"code": entry.code, "id": entry.finding_id},
    }
    if (promise := locations.in_contract(entry)) and promise[0] != place[0]:
        result["relatedLocations"] = [_location(*promise) | {"message": {"text": "the contract"}}]
    return result


def _location(path: str, line: int) -> dict[str, object]:
    artifact = {"uri": quote(os.fsencode(path)), "uriBaseId": "%SRCROOT%"}
    return {"physicalLocation": {"artifactLocation": artifact, "region": {"startLine": line}}}


def _message(text: str) -> dict[str, str]:
    """In a SARIF message, braces make a placeholder and `[a](b)` a link."""
    text = safe(text).encode(errors="backslashreplace").decode()
    return {"text": _LINK.sub(r"\\[\1\\]", text).replace("{", "{{").replace("}", "}}")}
