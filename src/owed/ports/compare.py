"""Compares two captures, and gives a status for each dimension."""

import re
from collections.abc import Iterable
from functools import cache, lru_cache
from hashlib import sha256
from typing import TYPE_CHECKING, get_args

import msgspec

from owed.model.contract import Dimension
from owed.ports.kinds import kind_that_made
from owed.ports.kinds.call import is_opaque
from owed.ports.model import Capture, Comparison, DimensionResult, Status, Terms

if TYPE_CHECKING:
    from owed.evidence.records import Record
    from owed.ports.diffing.mismatches import Mismatch

SIDES = ("original", "rebuild")
TWO_RUNS = ("first run", "second run")
_UNCHANGED = {name: DimensionResult(dimension=name, status="unchanged") for name in get_args(Dimension)}


def compare(
    expected: Capture, actual: Capture, terms: Terms, *, sides: tuple[str, str] = SIDES
) -> Comparison:
    """`sides` is what summaries and diffs call the two."""
    kind = kind_that_made(expected, actual)
    if expected == actual and actual.is_whole and _equals_itself(actual, terms):
        return _all_unchanged(kind.dimensions, terms.dimensions)
    names = [name for name in kind.dimensions if name in terms.dimensions]
    nothing_ran = _trouble(sides[1], actual) if actual.is_unprepared else ""
    if trouble := _trouble(sides[0], expected) or nothing_ran:
        results = [_unknown(name, trouble) for name in names]
    elif trouble := _trouble(sides[1], actual):
        # Whatever `Compare:` says, a rebuild that hangs is not the same.
        ending = kind.ending
        status: Status = "unknown" if ending in actual.cut else "changed"
        others = (_dimension(name, expected, actual, terms, sides) for name in names if name != ending)
        results = [
            DimensionResult(dimension=ending, status=status, summary=trouble),
            *(
                _unknown(other.dimension, trouble) if other.status == "unchanged" else other
                for other in others
            ),
        ]
    else:
        results = [_dimension(name, expected, actual, terms, sides) for name in names]
    return Comparison(overall(result.status for result in results), tuple(results))


def _equals_itself(capture: Capture, terms: Terms) -> bool:
    """A filter may fail, and a value may be one that cannot be represented."""
    return not terms.folder and not (capture.is_call and is_opaque(capture))


@cache
def _all_unchanged(possible: tuple[Dimension, ...], asked: tuple[Dimension, ...]) -> Comparison:
    results = tuple(_UNCHANGED[name] for name in possible if name in asked)
    return Comparison(overall(result.status for result in results), results)


def unless_unstable(comparison: Comparison, itself: Comparison, side: str = SIDES[0]) -> Comparison:
    """`itself` compares two runs of one side. Where those disagree, `comparison` shows nothing."""
    results = {result.dimension: result for result in comparison.dimensions}
    for own in itself.dimensions:
        if own.status == "unchanged" or own.dimension not in results:
            continue
        if own.status == "changed":
            summary = f"the {side} is unstable: {own.summary}"
            results[own.dimension] = msgspec.structs.replace(own, status="unknown", summary=summary)
        elif results[own.dimension].status != "unknown":
            results[own.dimension] = own
    return Comparison(overall(result.status for result in results.values()), tuple(results.values()))


def passes_when_idle(wanted: Capture, terms: Terms) -> bool:
    """Whether these terms leave nothing that tells `wanted` from a program that only exits 0."""
    if wanted.stdout.strip() and "stdout" in terms.dimensions and not terms.normalize:
        return False
    return compare(wanted, Capture(exit=0), terms).status == "unchanged"


def overall(statuses: Iterable[Status]) -> Status:
    seen = set(statuses)
    if "changed" in seen:
        return "changed"
    return "unchanged" if seen == {"unchanged"} else "unknown"


def comparison_record(
    comparison: Comparison, *, expected: Capture, actual: Capture, terms: Terms
) -> "Record":
    left = capture_digest(expected)
    return _record(comparison, left, left if actual == expected else capture_digest(actual), terms)


def comparison_id(comparison: Comparison, *, expected: Capture, actual: Capture, terms: Terms) -> str:
    """That of `comparison_record`. The records of passing cases differ only in two digests."""
    left = capture_digest(expected)
    right = left if actual == expected else capture_digest(actual)
    if comparison.status != "unchanged":
        return _record(comparison, left, right, terms).evidence_id
    start, middle, end = _around_the_digests(comparison, terms)
    return "ev_" + sha256(b"".join((start, left.encode(), middle, right.encode(), end))).hexdigest()


@lru_cache(maxsize=16)
def _around_the_digests(comparison: Comparison, terms: Terms) -> list[bytes]:
    from owed.evidence.canonical import canonical
    from owed.evidence.records import content_of

    # Within a string, these quote marks would be escaped.
    return re.split(rb'(?<=t_sha256":")', canonical(content_of(_record(comparison, "", "", terms))))


def _record(comparison: Comparison, left: str, right: str, terms: Terms) -> "Record":
    from owed.evidence.records import mint

    # Left out when empty, so that the ids of earlier comparisons stay.
    added = {"ignore": terms.ignore, "normalize": terms.normalize, "by_path": terms.by_path}
    added["tolerance"] = (str(terms.tolerance),) * bool(terms.tolerance)
    return mint(
        predicate_type="owed.process-comparison",
        operation="compare_process_captures",
        parameters={
            "left_sha256": left,
            "right_sha256": right,
            "compare": terms.dimensions,
            "masks": [mask.encode(errors="backslashreplace").decode() for mask in terms.masks],
            "format": terms.format,
            **{key: list(map(str, values)) for key, values in added.items() if values},
        },
        result={
            "status": comparison.status,
            "dimensions": {result.dimension: result.status for result in comparison.dimensions},
        },
        authority="controlled-replay",
        confidence="derived",
    )


def capture_digest(capture: Capture) -> str:
    # Without the newer fields, the digest is the one that stored records cite.
    fields = {
        key: value
        for key, value in msgspec.structs.asdict(capture).items()
        if value or key not in ("calls", "is_call", "points")
    }
    try:
        return sha256(msgspec.msgpack.encode(fields)).hexdigest()
    except UnicodeEncodeError:  # A name that is not UTF-8.
        return sha256(
            re.sub(r", (?:calls=\(\)|is_call=False|points=\(\))", "", ascii(capture)).encode()
        ).hexdigest()


def _trouble(side: str, capture: Capture) -> str:
    if capture.trouble:
        return f"with the {side}, {capture.trouble}"
    return f"the {side} ran out of time" if capture.timed_out else ""


def _unknown(name: Dimension, why: str) -> DimensionResult:
    return DimensionResult(dimension=name, status="unknown", summary=why)


def _dimension(
    name: Dimension, expected: Capture, actual: Capture, terms: Terms, sides: tuple[str, str]
) -> DimensionResult:
    if name in expected.cut or name in actual.cut:
        side, cut = (sides[0], expected.cut) if name in expected.cut else (sides[1], actual.cut)
        what = f"{side}'s {name}" if len(cut) == 1 else side
        return _unknown(name, f"the {what} went past the limit and was cut off")
    if expected == actual and _equals_itself(actual, terms):
        return _UNCHANGED[name]
    from owed.ports.diffing.formats import TermError
    from owed.ports.diffing.mismatches import mismatches

    try:
        found = mismatches(name, expected, actual, terms)
    except TermError as error:
        return _unknown(name, str(error))
    return _changed(name, found, sides) if found else _UNCHANGED[name]


def _changed(name: Dimension, found: list["Mismatch"], sides: tuple[str, str]) -> DimensionResult:
    from owed.ports.diffing.display import diff
    from owed.ports.diffing.formats import ACTUAL, EXPECTED

    def named(template: str) -> str:
        return template.replace(EXPECTED, sides[0]).replace(ACTUAL, sides[1])

    parts = []
    for template, texts, _ in found:
        what = named(template)
        if texts is None:
            parts.append([what])
            continue
        place, lines = diff(texts.expected, texts.actual)
        note = f" ({named(texts.note)})" if texts.note else ""
        parts.append([f"{what} differs at {place}{note}", f"--- {sides[0]}", f"+++ {sides[1]}", lines])
    summary = parts[0][0]
    if len(parts) == 1:
        parts[0].pop(0)
    else:
        summary += f" (and {len(parts) - 1} more)"
    lines = "\n".join(line for part in parts for line in part)
    return DimensionResult(dimension=name, status="changed", summary=summary, diff=lines)
