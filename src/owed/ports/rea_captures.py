"""Compares two of REA's process captures by REA's rules: every field counts, times included."""

from itertools import zip_longest
from typing import Any, Literal, NamedTuple

import msgspec
from msgspec import Struct

from owed.errors import OwedError
from owed.evidence.canonical import canonical, digest

ReaStatus = Literal["unchanged", "changed", "added", "removed", "unknown", "truncated"]
Entries = list[dict[str, Any]]

_COMMITMENTS = {
    "full_scenario_sha256": "scenario",
    "comparison_contract_sha256": "comparison_contract",
    "shim_plan_sha256": "shim_plan",
    "replay_plan_sha256": "replay_plan",
    "normalization_sha256": "normalization",
}


class _Unknown(Struct, frozen=True):
    scope: str


class ReaCapture(Struct, frozen=True):
    manifest: dict[str, Any]
    normalization: dict[str, Any]
    frames: Entries
    rendered_frames: Entries
    interaction_events: Entries
    exit: dict[str, Any]
    settlement: dict[str, Any]
    process_samples: Entries
    filesystem_checkpoints: Entries
    files_after: Entries
    filesystem_effects: Entries
    shim_events: Entries
    protocol_events: Entries
    truncated: bool
    residual_unknowns: list[_Unknown]
    replay_transitions: Entries = []


class ReaComparison(NamedTuple):
    status: ReaStatus
    dimensions: dict[str, ReaStatus]
    first_divergence: dict[str, Any]


def read_rea_capture(raw: object) -> ReaCapture:
    try:
        capture = msgspec.convert(raw, ReaCapture)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise _invalid(str(error)) from None
    held = {**capture.manifest, "normalization": capture.normalization}
    for key, part in _COMMITMENTS.items():
        if part not in held or held.get(key) != digest(held[part]):
            raise _invalid(f"`manifest.{key}` is not the digest of `{part}`")
    if not capture.truncated and any(point.get("truncated") for point in capture.filesystem_checkpoints):
        raise _invalid("a checkpoint is truncated, but the capture says that it is not")
    return capture


def compare_rea_captures(left: ReaCapture, right: ReaCapture) -> ReaComparison:
    if left.manifest["comparison_contract_sha256"] != right.manifest["comparison_contract_sha256"]:
        raise OwedError(
            "incomparable-captures",
            "the captures have different comparison contracts. Capture both with one scenario",
        )
    olds, news = _entries(left), _entries(right)
    if left.truncated or right.truncated:
        divergence = {"status": "unknown", "reason": "A capture is truncated."}
        return ReaComparison("truncated", dict.fromkeys(olds, "truncated"), divergence)
    uncertain = {unknown.scope for unknown in left.residual_unknowns + right.residual_unknowns}
    if left.manifest["normalization_sha256"] != right.manifest["normalization_sha256"]:
        uncertain |= olds.keys() - {"exit"}
    found = {name: first for name in olds if (first := _divergence(name, olds[name], news[name]))}
    dimensions: dict[str, ReaStatus] = {
        name: "unknown"
        if name in uncertain
        else _change(olds[name], news[name])
        if name in found
        else "unchanged"
        for name in olds
    }
    seen = set(dimensions.values()) - {"unchanged"}
    status: ReaStatus = "changed" if seen - {"unknown"} else "unknown" if seen else "unchanged"
    nothing = {"status": "unknown", "reason": "Not all was observed."} if uncertain else {"status": "none"}
    return ReaComparison(status, dimensions, min(found.values(), key=_moment, default=nothing))


def _invalid(cause: str) -> OwedError:
    return OwedError("invalid-capture", f"REA's capture is not valid: {cause}. Capture it again")


def _entries(capture: ReaCapture) -> dict[str, Entries]:
    """In the order that breaks a tie between divergences."""
    ending = {"files_after": capture.files_after, "filesystem_effects": capture.filesystem_effects}
    return {
        "terminal": sorted(capture.frames + capture.rendered_frames, key=lambda entry: _time(entry) or 0),
        "interaction": capture.interaction_events,
        "exit": [{"exit": capture.exit, "settlement": capture.settlement}],
        "filesystem": [*capture.filesystem_checkpoints, ending],
        "protocol": capture.protocol_events + capture.replay_transitions,
        "process": capture.process_samples,
        "shim": capture.shim_events,
    }


def _change(olds: Entries, news: Entries) -> ReaStatus:
    return "added" if not olds else "removed" if not news else "changed"


def _divergence(dimension: str, olds: Entries, news: Entries) -> dict[str, Any] | None:
    for index, (old, new) in enumerate(zip_longest(olds, news)):
        if canonical(old) != canonical(new):
            times = {"left_at_ms": _time(old), "right_at_ms": _time(new)}
            return {
                "status": "found",
                "dimension": dimension,
                "index": index,
                **times,
                "left": old,
                "right": new,
            }
    return None


def _time(entry: dict[str, Any] | None) -> float | None:
    time = entry and entry.get("at_ms", entry.get("dispatched_at_ms"))
    return time if isinstance(time, int | float) else None


def _moment(divergence: dict[str, Any]) -> float:
    times = (divergence["left_at_ms"], divergence["right_at_ms"])
    return min((float(time) for time in times if time is not None), default=float("inf"))
