"""Coverage as JSON and as text."""

from collections.abc import Iterator

from msgspec import Struct

from owed.model.coverage import Coverage, Gap, Share
from owed.phrases import count, first_names
from owed.policy.coverage import describe
from owed.report.terminal import Style, safe

_GAPS_SHOWN = 15


class Tally(Struct, frozen=True, kw_only=True):
    """What a gate's answer says. `owed coverage` lists the rest."""

    measured: bool
    of: str
    total: int
    covered: int
    required: float | None
    unmeasured_cases: int


class CoverageJson(Struct, frozen=True, kw_only=True):
    passed: bool
    summary: str
    required: float | None
    cases: int
    unmeasured_cases: int
    owed: tuple[Gap, ...]
    surface: Share
    functions: Share | None
    lines: Share | None
    branches: Share | None
    out_of_scope: tuple[str, ...]
    not_checked: tuple[str, ...]


def tally_json(coverage: Coverage | None) -> Tally | None:
    if coverage is None:
        return None
    return Tally(
        measured=coverage.is_measured,
        of="lines" if coverage.lines else "surface",
        total=coverage.deciding.total,
        covered=coverage.deciding.covered,
        required=coverage.required,
        unmeasured_cases=coverage.unmeasured_cases,
    )


def coverage_json(coverage: Coverage) -> CoverageJson:
    shared = {key: getattr(coverage, key) for key in CoverageJson.__struct_fields__[2:]}
    return CoverageJson(passed=not coverage.is_short, summary=coverage.sentence, **shared)


def coverage_text(coverage: Coverage, style: Style) -> str:
    paragraphs = (
        [style.bold((style.red if coverage.is_short else str)(coverage.sentence.capitalize()))],
        list(_table(coverage)),
        [f"{style.yellow('owed')}  {safe(describe(gap))}" for gap in coverage.owed[:_GAPS_SHOWN]],
        list(map(style.dim, map(safe, _notes(coverage)))),
    )
    return "\n\n".join("\n".join(lines) for lines in paragraphs if lines)


def shares(coverage: Coverage) -> dict[str, Share]:
    found = {name: getattr(coverage, name) for name in ("surface", "functions", "lines", "branches")}
    return {name: share for name, share in found.items() if share and share.total}


def _table(coverage: Coverage) -> Iterator[str]:
    for name, share in shares(coverage).items():
        yield f"{name:<10}{share.percent:>5}  {share.covered:,} of {share.total:,}"


def _notes(coverage: Coverage) -> Iterator[str]:
    if hidden := len(coverage.owed[_GAPS_SHOWN:]):
        yield f"{count(hidden, 'more gap')}: --format json lists them"
    if coverage.out_of_scope:
        yield f"out of scope, and not counted: {first_names(coverage.out_of_scope, _GAPS_SHOWN)}"
    yield from (f"not checked: {note}" for note in coverage.not_checked[:_GAPS_SHOWN])
    if hidden := len(coverage.not_checked[_GAPS_SHOWN:]):
        yield f"not checked: {hidden:,} more, which --format json lists"
