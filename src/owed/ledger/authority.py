"""Which proofs are strong enough for which demands. The levels form no ladder, so these are tables."""

from typing import Literal, get_args

Level = Literal[
    "unit",
    "integration",
    "protocol",
    "renderer",
    "packaged-process",
    "native-abi",
    "live-observation",
    "external",
]
OriginalAuthority = Literal["static", "runtime", "process", "external", "contract"]

LEVELS: tuple[Level, ...] = get_args(Level)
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
"""By required level, the declared levels that satisfy it."""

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


def meets(declared: str, required: str) -> bool:
    return declared in MET_BY.get(required, ())
