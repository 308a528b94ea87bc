"""A run as SARIF 2.1.0: one result for each thing that is not proven."""

import os
import re
from collections.abc import Sequence
from urllib.parse import quote

from owed import __version__
from owed.policy.report import Report
from owed.report.entries import Entry, entries
from owed.report.locations import Locations
from owed.report.terminal import safe

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_LINK = re.compile(r"\[([^\]]*)\](?=\()")


def render(report: Report) -> dict[str, object]:
    unproven = [entry for entry in entries(report) if entry.state != "proven"]
    locations = Locations(report.options.code)
    # Code scanning refuses a result with no place, as one about all the contracts may be.
    anywhere = (locations.name(report.contracts[0].contract.path), 1)
    rules = {
        _rule_id(entry): f"Not proven: the verdict of {entry.layer} is {entry.verdict}" for entry in unproven
    }
    notes = [
        {"level": "note", "message": _message(f"not checked: {note}")} for note in report.all_not_checked
    ]
    return _log(
        [{"id": name, "shortDescription": {"text": text}} for name, text in sorted(rules.items())],
        invocations=[{"executionSuccessful": True, "toolExecutionNotifications": notes}],
        results=[_result(entry, locations, anywhere) for entry in unproven],
    )


def render_error(code: str, message: str) -> dict[str, object]:
    """It has no `results`: an empty list would say that nothing is owed."""
    note = {"level": "error", "descriptor": {"id": code}, "message": _message(message)}
    return _log([], invocations=[{"executionSuccessful": False, "toolExecutionNotifications": [note]}])


def _log(rules: Sequence[object], **run: object) -> dict[str, object]:
    driver = {"name": "owed", "version": __version__, "rules": rules}
    return {"$schema": _SCHEMA, "version": "2.1.0", "runs": [{"tool": {"driver": driver}, **run}]}


def _rule_id(entry: Entry) -> str:
    return f"{entry.layer}/{entry.verdict}"


def _result(entry: Entry, locations: Locations, anywhere: tuple[str, int]) -> dict[str, object]:
    place = locations.of(entry) or anywhere
    result: dict[str, object] = {
        "ruleId": _rule_id(entry),
        "level": "error" if entry.blocks else "warning",
        "message": _message(f"{entry.name}: {entry.story}"),
        "locations": [_location(*place)],
        "properties": {"code": entry.code},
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
