"""Which records count as an observation of the original, or as a proof of each level."""

from typing import Literal

from owed.evidence.records import Record

OriginalAuthority = Literal["static", "runtime", "process", "external", "contract"]

BACKED_BY: dict[str, tuple[str, ...]] = {
    "unit": ("shipped-artifact", "controlled-replay"),
    "integration": ("controlled-replay",),
    "protocol": ("controlled-replay", "external-service"),
    "renderer": ("controlled-replay", "external-service"),
    "packaged-process": ("controlled-replay",),
    "native-abi": ("shipped-artifact", "controlled-replay"),
    "live-observation": ("controlled-replay", "external-service"),
    "external": ("external-service",),
}
"""By declared level, the authorities that a record needs to support the declaration."""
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
