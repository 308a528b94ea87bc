"""`owed explore --grow`: looks for cases that reach more of the original, and adds them, recorded."""

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from owed.app.ports.coverage import counted_cases, coverage, original_of, require_here
from owed.app.ports.explore import add_recorded, free_name, kind_by_outcome, scenario_like
from owed.contract import places
from owed.contract.load import load_contract
from owed.errors import OwedError
from owed.evidence.canonical import digest
from owed.model.contract import Case, Contract, Scenario
from owed.model.coverage import Coverage
from owed.model.essence import essence
from owed.phrases import count
from owed.policy.coverage import marks, out_of_scope
from owed.ports.cases import terms_of, trials_of
from owed.ports.coverage import measuring, stored
from owed.ports.coverage.growing import grown, guard
from owed.ports.coverage.search import Budget, Find, Search
from owed.ports.documented.subcommands import Subcommand, called, subcommands_of
from owed.ports.exploration.scope import seeds_of
from owed.ports.guessing import runner
from owed.ports.kinds import kind_of
from owed.ports.model import Program, Run
from owed.ports.originals import Originals
from owed.ports.sandbox import for_guessing, require_for_guessing
from owed.ports.variation.probe import Probe
from owed.state.json_input import read_json
from owed.state.store import Store

DEFAULT_SECONDS = 60.0
_SAVE_EVERY_SECONDS = 2.0
_NAMES = {"positive": "works in more ways", "negative": "fails in more ways", "malformed": "refuses misuse"}


class Saved(Struct, frozen=True):
    """A case that was found, as a stopped search or a shard leaves it."""

    scenario: str
    cases: tuple[Case, ...]
    setup: tuple[str, ...]
    env: tuple[tuple[str, str], ...]


class Growth(Struct, frozen=True, kw_only=True):
    before: Coverage
    after: Coverage
    runs: int
    resumed: int
    """How many cases an earlier search, or the shards, gave it to start from."""
    added: tuple[str, ...]
    """The names of the new scenarios."""
    found: tuple[Saved, ...]


class _Shard(Struct):
    found: tuple[Saved, ...]


def grow(
    spec: Path,
    code: Path,
    *,
    cases: int | None = None,
    seconds: float | None = None,
    seed: int = 0,
    shard: tuple[int, int] | None = None,
    merge: Sequence[str] = (),
    sandboxed: bool = True,
    jobs: int | None = None,
    progress: Callable[[str], None] = lambda _: None,
) -> Growth:
    """A shard searches with a seed of its own, and adds nothing."""
    root, contract = places.open_tree(code).root, load_contract(spec)
    original = original_of(contract, root)
    require_here(contract, original, root)
    if sandboxed:
        require_for_guessing(original.name)
    store, key = Store(root), digest([str(spec.resolve()), essence(contract.settings), shard])
    earlier = [
        *(store.read("growth", key, tuple[Saved, ...]) or ()),
        *(it for name in merge for it in _read(name)),
    ]
    before = coverage(spec, code, sandboxed=sandboxed, jobs=jobs, progress=progress)
    measured, counted = stored.load(contract), counted_cases(contract, Originals())
    assert measured
    run = runner(sandboxed=sandboxed, jobs=jobs, progress=progress)
    own = [each for each in seeds_of(contract, original, sandboxed=sandboxed) if _may_grow(contract, each)]
    if not own:
        message = f"{spec} has no case to start from. Add a plain call of the program to a required rule."
        raise OwedError("nothing-to-explore", message)
    resumed = _probes(earlier, contract, original, run)
    commands = (
        subcommands_of(original, run) if any(each.takes_flags for each in own) else [Subcommand((), ())]
    )
    if source := contract.settings.source:
        original, _ = measuring.metered(
            original, root / source, [trial for trial, _ in counted.values()], run
        )
    closed = out_of_scope(contract, measured.points).keys()
    known = [*closed, *(point for point, is_reached in marks(measured, counted) if is_reached)]
    save_at = 0.0

    def save(search: Search) -> None:
        store.write("growth", key, list(dict.fromkeys([*earlier, *_saved(search.finds, original)])))

    def tell(search: Search) -> None:
        nonlocal save_at
        if time.monotonic() > save_at:
            save(search)
            save_at = time.monotonic() + _SAVE_EVERY_SECONDS
        left = count(len(search.missed()), "point")
        progress(
            f"{min(search.spent, 1):.0%}: {search.runs:,} runs, {len(search.finds):,} kept, {left} to reach"
        )

    search = Search(
        original,
        commands,
        measured.points,
        known,
        terms={each.name: terms_of(contract, each) for each in contract.scenarios},
        allows=guard(commands, closed, own),
        budget=Budget(seconds=seconds or (None if cases else DEFAULT_SECONDS), cases=cases),
        sandboxed=sandboxed,
        jobs=jobs,
        progress=tell,
    )
    try:
        with search:
            finds = grown(search, [*own, *resumed], seed * shard[1] + shard[0] if shard else seed)
    finally:
        save(search)
    added: tuple[str, ...] = ()
    if finds and not shard:
        sandbox = for_guessing(sandboxed)
        added = add_recorded(spec, root, lambda now: _scenarios(now, search, finds), sandbox)
    store.discard("growth", key)
    after = coverage(spec, code, sandboxed=sandboxed, jobs=jobs, progress=progress)
    found = tuple(_saved(finds, original))
    return Growth(
        before=before, after=after, runs=search.runs, resumed=len(resumed), added=added, found=found
    )


def _read(name: str) -> tuple[Saved, ...]:
    try:
        return msgspec.convert(read_json(name), _Shard).found
    except msgspec.ValidationError as error:
        message = f"{name} is no shard's report: {error}. Write one with `--grow --shard I/N --format json`."
        raise OwedError("invalid-request", message) from None


def _may_grow(contract: Contract, probe: Probe) -> bool:
    return probe.scenario not in contract.optional_scenarios


def _saved(finds: Sequence[Find], original: Program) -> list[Saved]:
    probes = (each.probe for each in finds)
    return [
        Saved(each.scenario, each.cases(original.name), each.setup.setup, each.setup.env) for each in probes
    ]


def _probes(saved: Sequence[Saved], contract: Contract, original: Program, run: Run) -> list[Probe]:
    """Read back as a contract's own cases are. Those of a scenario that is gone are dropped."""
    models = {each.name: its[0] for each in contract.scenarios if (its := trials_of(contract, each))}
    trials = [
        (
            each.scenario,
            replace(model, cases=each.cases, setup=each.setup, env=each.env, files=None, file=None),
        )
        for each in saved
        if each.cases and (model := models.get(each.scenario))
    ]
    found: list[Probe] = []
    for kind in dict.fromkeys(kind_of(trial) for _, trial in trials):
        own = [(name, trial) for name, trial in trials if kind_of(trial) is kind]
        for (name, _), probes in zip(
            own, kind.seeds([trial for _, trial in own], original, run), strict=True
        ):
            found += (replace(each, scenario=name) for each in probes[-1:])
    return found


def _scenarios(contract: Contract, search: Search, finds: Sequence[Find]) -> list[tuple[Scenario, str]]:
    """Cases that differ only in their lines share a scenario."""
    parents = {each.name: each for each in contract.scenarios}
    groups: dict[tuple[Scenario, str], list[Case]] = defaultdict(list)
    for number, find in enumerate(finds):
        probe = find.probe
        if not (parent := parents.get(probe.scenario)):
            raise OwedError(
                "cannot-add", f"{contract.path} no longer has `{probe.scenario}`. Run this again."
            )
        kind = kind_by_outcome(find.seen, replace(parent, kind="positive"))
        command = " ".join((search.original.name, *called(probe.arguments, search.commands)[-1][0].words))
        shared = replace(
            scenario_like(parent, probe),
            name=f"{command} {_NAMES[kind]}",
            kind=kind,
            # Requests of one scenario would share a service.
            line=0 if probe.takes_flags else number,
            setup=probe.setup.setup,
            env=tuple(each for each in probe.setup.env if each not in contract.settings.env),
            ignore=tuple(dict.fromkeys((*parent.ignore, *search.ignored(find)))),
        )
        groups[shared, parent.name] += probe.cases(search.original.name)
    names, new = set(parents), []
    for (shared, like), cases in sorted(groups.items(), key=lambda group: group[0][0].name):
        ordered = sorted(cases, key=lambda case: len(case.text)) if cases[0].via == "run" else cases
        names.add(name := free_name(shared.name, names))
        new.append((replace(shared, name=name, cases=tuple(ordered)), like))
    return new
