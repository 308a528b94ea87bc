"""Who vouches for an observation, and for a proof of each level."""

from typing import Literal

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
