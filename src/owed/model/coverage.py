"""The parts of an original, and which of them a contract's cases reach."""

from typing import Literal, NamedTuple

from msgspec import Struct

PointKind = Literal["subcommand", "flag", "export", "function", "line", "branch"]
SURFACE: tuple[PointKind, ...] = ("subcommand", "flag", "export")


class Point(NamedTuple):
    """One thing that a case can reach."""

    kind: PointKind
    place: str
    """A file, from `source:`. On the surface, the subcommand that it is or belongs to."""
    line: int = 0
    name: str = ""
    """A flag's spellings, with commas between them. For a branch, what tells it from others on its line."""
    end_line: int = 0


class Measurement(Struct, frozen=True, kw_only=True):
    """What is stored with the recording."""

    points: tuple[Point, ...]
    reached: dict[str, int]
    """By the evidence id of a case's record. Bit N stands for point N."""
    sources: dict[str, str] = {}
    """The digest of each file."""
    lost: dict[str, str] = {}
    """The text of each case that left no counters, by its evidence id."""
    history: tuple[tuple[int, int, int], ...] = ()
    """The cases, covered and total of each measurement so far."""


class Share(Struct, frozen=True):
    total: int
    covered: int
    uncovered: tuple[str, ...]

    @property
    def percent(self) -> str:
        """Rounded down, so that 100% means all."""
        return f"{100 * self.covered // self.total if self.total else 0}%"


class Gap(Struct, frozen=True, kw_only=True):
    """A subcommand or a file that the cases do not reach, or not all of."""

    name: str
    size: int
    """Its lines, or its flags and itself, that no case reaches."""
    is_reached: bool
    read: str
    """Those lines or flags."""


class Coverage(Struct, frozen=True, kw_only=True):
    is_measured: bool
    required: float | None
    """The percentage of `cover:`."""
    cases: int = 0
    unmeasured_cases: int = 0
    surface: Share = Share(0, 0, ())
    functions: Share | None = None
    lines: Share | None = None
    branches: Share | None = None
    owed: tuple[Gap, ...] = ()
    """What no case reaches comes first, and the largest of each sort."""
    out_of_scope: tuple[str, ...] = ()
    not_checked: tuple[str, ...] = ()

    @property
    def deciding(self) -> Share:
        return self.lines or self.surface

    @property
    def is_short(self) -> bool:
        """Whether `cover:` is not met. Nothing to count meets none."""
        share = self.deciding
        return self.required is not None and not (
            share.total and 100 * share.covered >= self.required * share.total
        )

    @property
    def sentence(self) -> str:
        share, unit = self.deciding, "lines" if self.lines else "surface"
        if not self.is_measured:
            said = "coverage not measured"
        elif share.total:
            said = f"cases reach {share.percent} of the original's {unit}"
            said += f" ({share.covered:,} of {share.total:,})"
        else:
            said = f"coverage unknown: no {unit} found to count"
        if self.is_measured and self.unmeasured_cases:
            said += f", with {self.unmeasured_cases:,} not measured"
        return said + (f", short of `cover: {self.required:g}%`" if self.is_short else "")
