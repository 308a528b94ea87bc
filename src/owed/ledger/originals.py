"""What a record shows of the original program."""

from owed.evidence.records import Record

CAPTURE_OPERATION = "capture_process_scenario"
REA_CAPTURES = ("rea.process-capture", "rea.process-capture/v4")

SHOWN_BY = {
    "static": "an observed record of the shipped artifact",
    "runtime": "an observed record of a controlled replay or an external service",
    "process": "a process capture of the original",
    "external": "an observed record of an external service",
    "contract": "the record of a contract's scenario",
}
_NOTHING: frozenset[str] = frozenset()
_BY_AUTHORITY = {
    "shipped-artifact": frozenset({"static"}),
    "controlled-replay": frozenset({"runtime"}),
    "external-service": frozenset({"runtime", "external"}),
}


def shown_by(record: Record, *, readable_capture: bool) -> frozenset[str]:
    """The original authorities that the record satisfies."""
    if record.confidence != "observed":
        return _NOTHING
    shown = _BY_AUTHORITY.get(record.authority, _NOTHING)
    ours = record.provider.id == "owed"
    if ours and record.predicate_type == "owed.contract":
        return shown | {"contract"}
    if record.operation == CAPTURE_OPERATION and record.authority == "controlled-replay":
        our_capture = ours and record.predicate_type == "owed.process-capture"
        return shown | {"process"} if readable_capture or our_capture else shown
    return shown
