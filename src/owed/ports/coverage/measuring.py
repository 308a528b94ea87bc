"""Runs cases on the original, and finds the points that each one reaches."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from owed.errors import OwedError
from owed.languages.coverage import meter_for
from owed.model.coverage import Measurement, Point
from owed.ports.compare import compare
from owed.ports.coverage.stored import digests
from owed.ports.kinds import kind_of
from owed.ports.launcher import locate
from owed.ports.model import Capture, Program, Run, Terms, Trial

_MOST_TRIES = 20


def metered(
    original: Program, source: Path, trials: Sequence[Trial], run: Run
) -> tuple[Program, list[Point]]:
    """The original as one whose captures say what they reached, and all the points of its code."""
    meter = meter_for(source, (original.library and original.library.target) or locate(original))
    listing = replace(original, meter=replace(meter, lists_all=True))
    for trial in trials[:_MOST_TRIES]:
        if points := run(listing, [trial])[0].points:
            return replace(original, meter=meter), sorted(points)
    raise OwedError(
        "not-instrumented",
        f"no run of `{original.name}` left counters for the code in {source}. {meter.how_to_build()}",
    )


class Bits:
    """Sets of points as integers, which are quick to join and compare."""

    def __init__(self, points: Sequence[Point]) -> None:
        self._places = {point: place for place, point in enumerate(points)}

    def of(self, points: Iterable[Point]) -> int:
        digits = bytearray(b"0" * (len(self._places) + 1))
        for point in points:
            if (place := self._places.get(point)) is not None:
                digits[-1 - place] = ord("1")
        return int(digits, 2)


def measure(
    original: Program, source: Path | None, cases: Mapping[str, tuple[Trial, Terms]], run: Run
) -> Measurement:
    """`cases` go by the evidence ids of their records."""
    points: set[Point] = set()
    reached: dict[str, set[Point]] = {case: set() for case in cases}
    lost, sources = {}, {}
    if source:
        trials = [trial for trial, _ in cases.values()]
        counting, code = metered(original, source, trials, run)
        points.update(code)
        for case, trial, seen in zip(cases, trials, run(counting, trials), strict=True):
            reached[case].update(seen.points)
            if not seen.points:
                lost[case] = trial.text
        sources = digests(source, {point.place for point in code})
    for kind in dict.fromkeys(kind_of(trial) for trial, _ in cases.values()):
        own = [case for case, (trial, _) in cases.items() if kind_of(trial) is kind]
        surface, shown = kind.surface(
            original,
            [cases[case][0] for case in own],
            run,
            partial(_differ, [cases[case][1] for case in own]),
        )
        points.update(surface)
        for case, its in zip(own, shown, strict=True):
            reached[case].update(its)
    bits = Bits(ordered := sorted(points))
    return Measurement(
        points=tuple(ordered),
        reached={case: bits.of(its) for case, its in reached.items()},
        sources=sources,
        lost=lost,
    )


def _differ(terms: Sequence[Terms], index: int, one: Capture, other: Capture) -> bool:
    return compare(one, other, terms[index]).status == "changed"
