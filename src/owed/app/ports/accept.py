"""`owed accept`: pins what the rebuild does now as a deliberate deviation. Only people may ask for it."""

import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from owed.checks.case_run import case_run
from owed.contract import places
from owed.contract.load import load_contract
from owed.errors import OwedError
from owed.model.contract import Contract
from owed.phrases import few_lines, one_line, printable, shell_word
from owed.policy.cases import Member, grouped
from owed.ports.capture import build, capture_all
from owed.ports.cases import program_of
from owed.ports.compare import TWO_RUNS, compare
from owed.ports.expectations import Expectation, expectations_of
from owed.ports.model import Capture, Program
from owed.ports.prebuilt import outdated
from owed.ports.recording import Inputs, Recorded, Recording, recorded_from
from owed.ports.rerun import command_for
from owed.repo.tree import Tree
from owed.state.outputs import Outputs, case_id

Progress = Callable[[str], None]
_Named = tuple[str, Expectation]
"""With its scenario's name."""


class Accepted(Struct, frozen=True, kw_only=True):
    passed: bool
    evidence_file: str
    accepted: tuple[str, ...] = ()
    withdrawn: tuple[str, ...] = ()
    refused: tuple[str, ...] = ()


def accept(
    spec: Path,
    code: Path,
    names: Sequence[str],
    groups: Sequence[str],
    reason: str | None,
    *,
    jobs: int | None,
    progress: Progress,
) -> Accepted:
    """With no names and no groups, it takes all cases. With no reason, it withdraws their acceptance."""
    tree, contract = places.open_tree(code), load_contract(spec)
    program = program_of(contract.settings, "rebuild", tree.root)
    if not (program and contract.settings.original):
        raise _nothing(f"{spec} needs both `original:` and `rebuild:`. Without an original, edit `Expect:`")
    recording = Recording.load(contract)
    cases = [
        (one.name, each) for one in contract.scenarios for each in expectations_of(contract, one, recording)
    ]
    chosen = _named(cases, names, program, contract) if names else cases
    changes: dict[Inputs, Recorded | None] = {}
    refused: list[str] = []
    if reason is None:
        changes = {recording.inputs_of(each.trial): None for _, each in chosen if each.accepted}
    else:
        _make(tree, contract, program, progress)

        def run(due: Sequence[Expectation]) -> Iterator[Capture]:
            runs = [(program, each.trial) for each in due]
            return capture_all(
                runs, jobs=jobs, progress=lambda done, total: progress(f"run {done} of {total}")
            )

        differing, unknown = _differing(chosen, groups, program, tree, run)
        refused += unknown
        for (each, first), second in zip(differing, run([each for each, _ in differing]), strict=True):
            inputs = recording.inputs_of(each.trial)
            pinned = recorded_from(inputs, first, first, reason=printable(reason))
            if why := _obstacle(replace(each, accepted=pinned), first, second):
                refused.append(f"{_name(each)}: {why}")
            else:
                unpinned = replace(each, accepted=None)
                is_same = compare(unpinned.wanted(first), first, each.terms).status == "unchanged"
                changes[inputs] = None if is_same else pinned
    if not (changes or refused):
        raise _nothing(
            "none of these cases " + ("differs" if reason else "is accepted") + ", so nothing was changed"
        )
    recording.save({}, accepting=changes)
    listed = [(key.file or one_line("; ".join(key.commands)), each) for key, each in changes.items()]
    return Accepted(
        passed=not refused,
        evidence_file=str(recording.path),
        accepted=tuple(name for name, each in listed if each),
        withdrawn=tuple(name for name, each in listed if not each),
        refused=tuple(refused),
    )


def _named(
    cases: Sequence[_Named], names: Sequence[str], program: Program, contract: Contract
) -> list[_Named]:
    """A name is a file of `Each:`, a command, a scenario, or the id that `owed show --run` takes."""
    has_ids = any(re.fullmatch("[0-9a-f]{8}", name) for name in names)
    wanted, unused, chosen = set(names), set(names), []
    for scenario, each in cases:
        own = {
            scenario,
            each.trial.case.text,
            *each.key,
            (has_ids and case_id(command_for(program, each.trial))) or None,
        }
        own |= {str(contract.path.parent / each.trial.file.name)} if each.trial.file else set()
        if not wanted.isdisjoint(own):
            chosen.append((scenario, each))
            unused -= own
    if unused:
        message = (
            f"{contract.path} has no case `{min(unused)}`. Name a file of `Each:`, a command or a scenario."
        )
        raise OwedError("unknown-case", message)
    return chosen


def _make(tree: Tree, contract: Contract, program: Program, progress: Progress) -> None:
    if not (command := contract.settings.build):
        if old := outdated(tree, contract, program):
            raise OwedError("build-failed", f"{old}, so nothing was accepted. Build it again.")
    elif not (built := build(command, tree, progress)).ok:
        message = f"the build failed, so nothing was accepted. Make it pass: {command}"
        raise OwedError("build-failed", f"{message}\n{few_lines(built.text)}".strip())


def _differing(
    chosen: Sequence[_Named],
    groups: Sequence[str],
    program: Program,
    tree: Tree,
    run: Callable[[Sequence[Expectation]], Iterator[Capture]],
) -> tuple[list[tuple[Expectation, Capture]], list[str]]:
    """Those that differ, with what the rebuild did, and why others could not be compared."""
    unknown = [f"{_name(each)}: it is not recorded. Run `owed record`" for _, each in chosen if each.lack]
    due = [(scenario, each) for scenario, each in chosen if not each.lack]
    found: list[tuple[Member, Expectation, Capture]] = []
    with Outputs(tree.root) as outputs:
        for (scenario, each), actual in zip(due, run([each for _, each in due]), strict=True):
            result = case_run(program, each, actual, outputs)
            if result.comparison and result.comparison.cause:
                found.append((Member(scenario, result.comparison), each, actual))
            elif not result.passed:
                unknown.append(f"{_name(each)}: {one_line(result.summary)}")
    if not groups:
        return [(each, actual) for _, each, actual in found], unknown
    by_id = {group.id: group for group in grouped([member for member, _, _ in found])}
    if missing := [name for name in groups if name not in by_id]:
        message = (
            f"no group of differences has the id {shell_word(missing[0])} now. `owed lifecycle` lists them."
        )
        raise OwedError("unknown-group", message)
    members = {id(member) for name in groups for member in by_id[name].members}
    return [(each, actual) for member, each, actual in found if id(member) in members], []


def _obstacle(pinned: Expectation, first: Capture, second: Capture) -> str:
    """Why no later run could be held to `first`."""
    if not (first.is_whole and first.started):
        return "the rebuild did not start, did not finish, or printed too much"
    if pinned.instability:
        return "the original's own two runs differ. `owed record` says how to settle that"
    for result in compare(first, second, pinned.terms, sides=TWO_RUNS).dimensions:
        if result.status != "unchanged":
            return f"two runs of the rebuild differ: {one_line(result.summary)}"
    if compare(pinned.wanted(first), first, pinned.terms).status != "unchanged":
        return "its `Expect:` or `Exit:` says otherwise. Edit that"
    return ""


def _name(each: Expectation) -> str:
    return each.trial.file_name or f"`{one_line(each.key[0])}`"


def _nothing(message: str) -> OwedError:
    return OwedError("nothing-to-accept", f"{message}.")
