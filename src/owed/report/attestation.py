"""A run as an in-toto test-result statement. It is unsigned: sign it where the implementer has no key."""

from collections.abc import Iterator
from hashlib import sha256

from owed import __version__
from owed.policy.decide import TREE_CHANGED
from owed.policy.report import Report
from owed.repo.git import Snapshot
from owed.report.ci_formats import Locations, entries

PREDICATE_TYPE = "https://in-toto.io/attestation/test-result/v0.1"
_LISTS = {"proven": "passedTests", "tolerated": "warnedTests"}


def statement(report: Report, before: Snapshot, after: Snapshot, base: str | None) -> dict[str, object]:
    """`before` and `after` are the files around the run, and `base` is the approved commit."""
    locations, options = Locations(report.options.code), report.options
    tests: dict[str, list[str]] = {"passedTests": [], "warnedTests": [], "failedTests": []}
    for entry in entries(report):
        name = f"{locations.name(entry.contract)}::{entry.name}" if entry.contract else entry.name
        tests[_LISTS.get(entry.state, "failedTests")].append(name)
    tests["failedTests"] += _shortcomings(report, before, after)
    contracts = {
        locations.name(contract.path): contract.path
        for part in report.contracts
        for contract in part.contract.lineage
    }
    terms = {
        "owed": __version__,
        "code": locations.name(options.code.resolve()),
        "base": base,
        "challenge": options.challenge,
        "explore": options.explore,
        "not_checked": [str(note) for note in report.all_not_checked],
    }
    return {
        "_type": "https://in-toto.io/Statement/v1",
        "subject": [{"name": ".", "digest": {"gitTree": before.tree}, "annotations": terms}],
        "predicateType": PREDICATE_TYPE,
        "predicate": {
            "result": "FAILED" if tests["failedTests"] else "WARNED" if tests["warnedTests"] else "PASSED",
            "configuration": [
                {"name": name, "digest": {"sha256": sha256(path.read_bytes()).hexdigest()}}
                for name, path in contracts.items()
            ],
            **tests,
        },
    }


def _shortcomings(report: Report, before: Snapshot, after: Snapshot) -> Iterator[str]:
    """Why even a pass would not vouch for this tree."""
    if not report.options.runs_every_check:
        yield f"[gate] every layer ran (left out: {', '.join(report.options.left_out)})"
    # A merge sees no file change: that happened on a shard's machine.
    if not before.entries <= after.entries or TREE_CHANGED in report.all_not_checked:
        yield "[gate] no file changed while the gate ran"
