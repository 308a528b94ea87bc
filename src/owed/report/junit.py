"""A run as JUnit XML. Readers show a skip as green, so whatever is owed is a failure or an error."""

import re
from collections import Counter
from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from owed.policy.report import Report
from owed.report.entries import Entry, entries
from owed.report.locations import Locations
from owed.report.terminal import safe

_TAGS = {"disproved": "failure", "owed": "error", "tolerated": "skipped"}
# What XML 1.0 cannot hold, beyond the control characters.
_NOT_XML = re.compile("[\ud800-\udfff\ufffe\uffff]")
_SHARED = "owed"


def render(report: Report) -> str:
    found, locations = entries(report), Locations(report.options.code)
    suites: dict[str, list[Entry]] = {}
    for entry in found:
        suites.setdefault(locations.name(entry.contract) if entry.contract else _SHARED, []).append(entry)
    root = Element("testsuites", _totals(_SHARED, found))
    for name, members in suites.items():
        suite = SubElement(root, "testsuite", _totals(name, members))
        suite.extend(_case(entry, name, locations.of(entry)) for entry in members)
    if notes := report.all_not_checked:
        SubElement(root[0], "system-out").text = _text("\n".join(f"not checked: {note}" for note in notes))
    return _document(root)


def render_error(code: str, message: str) -> str:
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
        outcome.text = _text(entry.story)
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
