"""The captures, dossiers and inventories behind a comparison: whether they count, and what they show."""

from collections.abc import Sequence

from owed.compare.claims.request import OVERALL, Kind
from owed.compare.claims.result import Doubt
from owed.evidence.records import Record


def unfit_sources(kind: Kind, sources: Sequence[Record]) -> Doubt | None:
    if kind == "behavioral":
        if any((each.authority, each.confidence) != ("controlled-replay", "observed") for each in sources):
            return Doubt("a capture is not an observed replay", "Capture both programs by running them.")
        environments = {each.environment for each in sources}
        if None in environments or len(environments) > 1:
            return Doubt(
                "the captures are not known to come from one environment",
                "Capture both programs in the same environment.",
            )
        return None
    enough = ("observed",) if kind == "structural-artifact" else ("observed", "derived")
    if all(
        each.authority == "shipped-artifact" and each.confidence in enough and each.subject
        for each in sources
    ):
        return None
    return Doubt(
        "a side was not read from a shipped artifact", "Read both sides from the artifacts themselves."
    )


def recomputed(kind: Kind, left: Sequence[Record], right: Sequence[Record]) -> dict[str, str]:
    """Our own status for each dimension. Refuses a source that is not valid."""
    if kind == "behavioral":
        from owed.ports.rea_captures import compare_rea_captures, read_rea_capture

        captures = (read_rea_capture(side[0].normalized_result) for side in (left, right))
        status, dimensions, _ = compare_rea_captures(*captures)
        return {OVERALL: status, **dimensions}
    if kind == "structural-function":
        from owed.compare.functions import comparison as functions
        from owed.compare.functions.rea import dossier_of

        result = functions.compare(dossier_of("left", left), dossier_of("right", right))
        return {OVERALL: result.status, **{each.dimension: each.status for each in result.dimensions}}
    from owed.compare.artifacts import comparison as artifacts
    from owed.compare.artifacts.rea import read_inventory

    return {OVERALL: artifacts.compare(read_inventory("left", left), read_inventory("right", right)).status}
