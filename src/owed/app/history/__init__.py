"""Logs every run on a contract, for people to read. No verdict depends on it."""

import os
import time
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from hashlib import sha256
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from owed.contract.places import key_of
from owed.model.essence import essence
from owed.model.options import LAYERS
from owed.model.results import URGENCY, CaseCounts, NotChecked, Summary
from owed.phrases import printable
from owed.policy.report import ContractReport
from owed.repo.tree import Tree
from owed.state.files import MAX_BYTES, Journal

FORMAT = 1


class VerdictChange(Struct, frozen=True):
    """A verdict that differs from the run before. `None` is a result that one of the two did not have."""

    name: str
    before: str | None
    after: str | None


class Balance(Struct, frozen=True):
    """The ledger after a run, in required obligations."""

    status: str
    proven: int
    owed: int
    required: bool = True
    """False where the verdicts alone decide, so that a run can pass with obligations owed."""


class Entry(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One run as stored. A field may be added with a default; any other change needs a new `FORMAT`."""

    format: int
    number: int
    time_ms: int
    passed: bool
    summary: Summary
    ledger: Balance | None = None
    cases: CaseCounts | None = None
    refused: bool = False
    """Lint stopped the run."""
    layers_left_out: tuple[str, ...] = ()
    not_rechecked: int = 0
    inferential: int = 0
    tree_sha256: str | None = None
    contract_sha256: str | None = None
    turns: tuple[VerdictChange, ...] = ()
    omitted_turns: int = 0
    log_folder: str | None = None
    """Where its log in agent-spec's shape went, relative to the code root."""
    verdicts: dict[str, str] | None = None
    """For the next run to compare with. Old entries lose it."""

    @property
    def is_whole_pass(self) -> bool:
        return self.passed and not self.layers_left_out


def journal_of(contract: Path, root: Path) -> Journal:
    return Journal(root, "history", key_of(contract, root))


def decode(lines: Iterable[bytes]) -> Iterator[Entry]:
    """Passes over what is damaged, or of a later format."""
    for line in lines:
        try:
            entry = msgspec.json.decode(line, type=Entry)
        except (ValueError, msgspec.DecodeError, RecursionError):
            continue
        if entry.format == FORMAT:
            yield entry


_MOST_TURNS = 10


def log(part: ContractReport, tree: Tree, tree_sha256: str | None) -> tuple[NotChecked, ...]:
    """Gives what could not be logged, which never changes a verdict."""
    entry, problems = _entry(part, tree_sha256), []
    if (asked := part.options.run_log_dir) is not None:
        from owed.app.history import run_logs

        folder = run_logs.folder_for(asked)
        try:
            run_logs.write(folder, part, entry.time_ms // 1000, tree)
            entry = replace(entry, log_folder=printable(os.path.relpath(folder, tree.root)))
        except OSError as error:
            problems.append(f"no log could be written to {printable(str(folder))}: {error.strerror}")
    try:
        journal_of(part.contract.path, tree.root).append(partial(_following, entry), _shortened)
    except OSError as error:
        problems.append(f"this run could not be logged in .owed/: {error.strerror}")
    return tuple(NotChecked("history", problem) for problem in problems)


def _entry(part: ContractReport, tree_sha256: str | None) -> Entry:
    results, options = part.results, part.options
    verdicts: dict[str, str] = {printable(result.scenario_name): result.verdict for result in results}
    return Entry(
        format=FORMAT,
        number=1,
        time_ms=time.time_ns() // 10**6,
        passed=part.passed,
        summary=part.summary,
        ledger=_balance(part),
        cases=part.cases,
        refused=bool(part.refusal),
        layers_left_out=()
        if options.runs_every_check
        else tuple(layer for layer in LAYERS if layer not in options.layers),
        not_rechecked=sum(not result.rechecked for result in results),
        inferential=sum(result.provenance == "inferential" for result in results),
        tree_sha256=tree_sha256,
        contract_sha256=sha256(msgspec.json.encode(essence(part.contract))).hexdigest(),
        verdicts=None if part.refusal else verdicts,
    )


def _balance(part: ContractReport) -> Balance | None:
    if part.account is None:
        return None
    ledger = part.account.ledger
    owed = ledger.summary.required_open
    return Balance(ledger.status, ledger.summary.required - owed, owed, part.required_account is not None)


def _following(entry: Entry, newest_first: Iterator[bytes]) -> bytes:
    for earlier in decode(newest_first):
        entry = replace(entry, number=max(entry.number, earlier.number + 1))
        if entry.verdicts is None:
            break
        if earlier.verdicts is not None:
            turns = _turns(earlier.verdicts, entry.verdicts)
            entry = replace(entry, turns=turns[:_MOST_TURNS], omitted_turns=len(turns[_MOST_TURNS:]))
            break
    return msgspec.json.encode(entry)


def _turns(before: Mapping[str, str], after: Mapping[str, str]) -> tuple[VerdictChange, ...]:
    """The bad news first, so that it survives the cut."""
    turns = (VerdictChange(name, before.get(name), after.get(name)) for name in {**after, **before})
    # A layer's check comes and goes with the flags, which is news only while it is red.
    news = (
        turn
        for turn in turns
        if turn.before != turn.after
        and not (turn.name.startswith("[") and {turn.before, turn.after} == {"pass", None})
    )
    ranks: dict[str | None, int] = {None: -1, **dict(URGENCY.items())}
    return tuple(sorted(news, key=lambda turn: ranks[turn.after]))


def _shortened(lines: list[bytes]) -> list[bytes]:
    """The newest runs, and a thinning selection of the older ones with the first run and the first pass."""
    entries = list(decode(lines))
    judged = next((entry for entry in reversed(entries) if entry.verdicts is not None), None)
    first_pass = next((entry for entry in entries if entry.is_whole_pass), None)
    kept = [
        (
            msgspec.json.encode(entry if entry is judged else replace(entry, verdicts=None)),
            any(entry is landmark for landmark in (entries[0], first_pass, judged)),
        )
        for entry in entries
    ]
    while sum(len(line) for line, is_landmark in kept if not is_landmark) > MAX_BYTES // 2:
        ordinary = [place for place, (_, is_landmark) in enumerate(kept) if not is_landmark]
        dropped = set(ordinary[: len(ordinary) // 2 + 1 : 2])
        kept = [each for place, each in enumerate(kept) if place not in dropped]
    return [line for line, _ in kept]
