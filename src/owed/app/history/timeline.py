"""A contract's runs, oldest first, from wherever they were logged."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from owed.app.history import FORMAT, Entry, decode, journal_of, run_logs
from owed.model.contract import Contract
from owed.repo.git import is_checkout
from owed.state.files import STATE_FOLDER

_YEAR_10000_MS = 253_402_300_800_000


class Timeline(Struct, frozen=True):
    runs: tuple[Entry, ...]
    """Numbered from 1. A gap is runs that were thinned out or damaged."""

    @property
    def total(self) -> int:
        return self.runs[-1].number if self.runs else 0

    @property
    def first_pass(self) -> Entry | None:
        return next((run for run in self.runs if run.is_whole_pass), None)


def timeline(contract: Contract, code: Path, run_log_dir: Path | None = None) -> Timeline:
    roots = _roots(contract.path.resolve().parent, code.resolve())
    journals = [list(decode(journal_of(contract.path, root).lines())) for root in roots]
    places = [*roots, *(root / run_logs.RUNS for root in roots), *filter(None, [run_log_dir])]
    for root, journal in zip(roots, journals, strict=True):
        places += (root / folder for folder in {entry.log_folder for entry in journal} if folder)
    own = [entry for journal in journals for entry in journal]
    external = list(_not_among(own, _logged(contract, roots[0], places)))
    return Timeline(tuple(_merged([journal for journal in journals if journal], external)))


def _roots(home: Path, code: Path) -> list[Path]:
    """Where a run's `--code` may have pointed: here, around the contract, or one folder down."""
    roots = [code, Path.cwd()]
    for folder in (home, *home.parents):
        roots.append(folder)
        if is_checkout(folder):
            break
    with suppress(OSError):
        roots += sorted(state.parent.resolve() for state in code.glob(f"*/{STATE_FOLDER}"))
    return list(dict.fromkeys(roots))


def _logged(contract: Contract, root: Path, places: Sequence[Path]) -> Iterator[Entry]:
    # agent-spec appends its folder whatever the place is called.
    folders = (folder for place in places for folder in (run_logs.folder_for(place), place / run_logs.RUNS))
    seen = set()
    for folder in dict.fromkeys(folders):
        for name, log in run_logs.read(folder):
            if (name, log) not in seen and _is_about(log, contract, root) and (counts := log.counts):
                seen.add((name, log))
                time_ms = log.timestamp * 1000
                yield Entry(format=FORMAT, number=0, time_ms=time_ms, passed=log.passing, summary=counts)


def _is_about(log: run_logs.RunLog, contract: Contract, root: Path) -> bool:
    """By name, as the checkout may have moved, unless it is plainly about a namesake."""
    logged = Path(log.spec_path)
    if logged == contract.path.resolve():
        return True
    is_namesake = False
    with suppress(OSError, ValueError):
        is_namesake = logged.is_file() and logged.is_relative_to(root)
    return log.spec_name == contract.name and not is_namesake


def _not_among(own: Sequence[Entry], logged: Iterator[Entry]) -> Iterator[Entry]:
    """Each run of ours that was asked for a log accounts for one."""
    copies = Counter((entry.time_ms // 1000, entry.summary) for entry in own if entry.log_folder)
    for entry in logged:
        key = (entry.time_ms // 1000, entry.summary)
        copies[key] -= 1
        if copies[key] < 0:
            yield entry


def _merged(journals: Sequence[Sequence[Entry]], external: Sequence[Entry]) -> Iterator[Entry]:
    steps = [(entry.time_ms, 0, entry) for entry in external]
    for journal in journals:
        latest = number = 0
        for entry in journal:
            # A journal's order holds even where the clock went back.
            latest = max(latest, entry.time_ms)
            steps.append((latest, max(1, entry.number - number), entry))
            number = entry.number
    number = since_ours = 0
    for _, advance, entry in sorted(steps, key=lambda step: step[0]):
        if 0 <= entry.time_ms < _YEAR_10000_MS:
            # Logs that stand in a journal's gap are those of the runs that it lost.
            number += max(1, advance - since_ours)
            since_ours = 0 if advance else since_ours + 1
            yield replace(entry, number=number)
