"""What contracts and the ledger both speak of: kinds of case, and which proofs meet which demands."""

from typing import Literal, get_args

CaseKind = Literal["positive", "negative", "malformed", "cancellation", "teardown"]
ProofLevel = Literal[
    "unit",
    "integration",
    "protocol",
    "renderer",
    "packaged-process",
    "native-abi",
    "live-observation",
    "external",
]

LEVELS: tuple[ProofLevel, ...] = get_args(ProofLevel)
_WHOLE_PROGRAM = ("packaged-process", "live-observation")

MET_BY: dict[str, tuple[str, ...]] = {
    "unit": LEVELS,
    "integration": tuple(level for level in LEVELS if level not in ("unit", "external")),
    "protocol": ("protocol", *_WHOLE_PROGRAM),
    "renderer": ("renderer", *_WHOLE_PROGRAM),
    "packaged-process": _WHOLE_PROGRAM,
    "native-abi": ("native-abi",),
    "live-observation": ("live-observation",),
    "external": ("external",),
}
"""By required level, the declared levels that satisfy it. They form no ladder."""


def meets(declared: str, required: str) -> bool:
    return declared in MET_BY.get(required, ())
