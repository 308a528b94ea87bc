"""What `owed explore --grow` did."""

from msgspec import Struct

from owed.app.ports.grow import Growth, Saved
from owed.phrases import count
from owed.report.coverage import CoverageJson, Tally, coverage_json, coverage_text, tally_json
from owed.report.terminal import Style


class GrowthJson(Struct, frozen=True, kw_only=True):
    passed: bool
    runs: int
    resumed: int
    added: tuple[str, ...]
    before: Tally | None
    coverage: CoverageJson
    found: tuple[Saved, ...]


def growth_json(growth: Growth) -> GrowthJson:
    return GrowthJson(
        passed=not growth.after.is_short,
        runs=growth.runs,
        resumed=growth.resumed,
        added=growth.added,
        before=tally_json(growth.before),
        coverage=coverage_json(growth.after),
        found=growth.found,
    )


def growth_text(growth: Growth, style: Style) -> str:
    said = f"{count(growth.runs, 'run')} of the original found {count(len(growth.found), 'case')} to add"
    if growth.resumed:
        said += f", starting from {growth.resumed:,} found earlier"
    if growth.added:
        said += (
            f" to the {growth.before.deciding.percent} reached before.\nThey are recorded, in "
            f"{count(len(growth.added), 'new scenario')}. Read them: from now on they run with your rights"
        )
    elif growth.found:
        said += ". A shard adds none: give its `--format json` to `--merge`"
    return f"{said}.\n\n{coverage_text(growth.after, style)}"
