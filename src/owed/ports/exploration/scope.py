"""Where an exploration starts from, and what it must leave alone."""

from collections.abc import Sequence, Set

from msgspec import Struct
from msgspec.structs import replace

from owed.model.contract import Contract, Scenario
from owed.ports.cases import terms_of, trials_of
from owed.ports.expectations import overrules
from owed.ports.exploration.help_text import documented_flags
from owed.ports.exploration.probing import TrialPool
from owed.ports.guessing import runner
from owed.ports.kinds import kind_of
from owed.ports.model import Program, Trial
from owed.ports.recording import Recording
from owed.ports.variation.probe import Flag, Probe, out_of_scope, used_in

_MOST_FILES = 20


class Scope(Struct, frozen=True, kw_only=True):
    seeds: tuple[Probe, ...]
    flags: tuple[Flag, ...]
    """All that the original documents."""
    used_flags: frozenset[Flag]
    """Those of the seeds."""
    closed_flags: frozenset[Flag]
    """Out of scope, or seen only where the contract overrules the original or requires nothing."""
    deviations: frozenset[Probe]
    not_checked: tuple[str, ...]

    @property
    def open_flags(self) -> tuple[Flag, ...]:
        return tuple(flag for flag in self.flags if flag not in self.closed_flags)

    @property
    def uncovered_flags(self) -> tuple[str, ...]:
        unused = (max(flag.spellings, key=len) for flag in self.open_flags if flag not in self.used_flags)
        # A port words these itself.
        return tuple(name for name in unused if name not in ("--help", "--version"))

    def allows(self, probe: Probe, flags: Set[Flag]) -> bool:
        if not flags.isdisjoint(self.closed_flags):
            return False
        return not any(_is_like(probe, deviation) for deviation in self.deviations)


def scope_of(
    contract: Contract, original: Program, pool: TrialPool, *, sandboxed: bool, narrow: bool
) -> Scope:
    deviating = [each.name for each in contract.scenarios if _deviates(contract, each, pool)]
    # Mixed into a required rule's cases, their flags would contradict that rule.
    waived = {rule.id for rule in contract.rules if rule.required is False and not narrow}
    optional = [each.name for each in contract.scenarios if each.rule in waived and each.cases]
    apart = {*deviating, *optional}
    found = seeds_of(contract, original, sandboxed=sandboxed)
    seeds = tuple(probe for probe in found if probe.scenario not in apart)
    deviations = frozenset(probe for probe in found if probe.scenario in apart)
    is_command = any(probe.takes_flags for probe in seeds)
    # The narrow form needs flags only to tell their values from data, and guesses nothing outside a sandbox.
    has_flags = any(word.startswith("-") for probe in seeds for word in probe.arguments)
    needs_flags = is_command and (not narrow or (sandboxed and has_flags))
    flags = documented_flags(original, sandboxed=sandboxed) if needs_flags else ()
    used = frozenset(flag for probe in seeds for flag in used_in(probe.arguments, flags))
    overruled = {flag for probe in deviations for flag in used_in(probe.arguments, flags)}
    seeded = {probe.scenario for probe in found}
    gaps = [f"`{name}` was not varied: its contract overrules the original" for name in deviating]
    gaps += [
        f"`{each.name}` was not varied: "
        + (
            "its service or `Setup:` reads `$FILE`"
            if _needs_its_file(each)
            else "no plain call of the program was seen in it"
        )
        for each in contract.scenarios
        if each.cases and each.name not in seeded and each.name not in apart
    ]
    gaps += [f"`{name}` was not varied: its rule is not required" for name in optional]
    if is_command and not narrow and not flags:
        gaps.append("no flag was found in the original's `--help` or manual")
    return Scope(
        seeds=seeds,
        flags=flags,
        used_flags=used,
        closed_flags=frozenset((out_of_scope(contract, flags) | overruled) - used),
        deviations=deviations,
        not_checked=tuple(gaps),
    )


def seeds_of(contract: Contract, original: Program, *, sandboxed: bool) -> list[Probe]:
    """In the contract's order. Cases with a signal, a terminal or an accepted difference are left out."""
    run = runner(sandboxed=sandboxed, jobs=None, progress=lambda _: None)
    recording = Recording.load(contract)

    def unaccepted(scenario: Scenario) -> list[Trial]:
        trials, accepted = trials_of(contract, scenario), recording.accepted
        return [each for each in trials if not (accepted and recording.inputs_of(each) in accepted)]

    trials = [
        (scenario.name, kind_of(trial), trial)
        for scenario in contract.scenarios
        for trial in _sample(unaccepted(scenario))
        if not (trial.signal or _needs_its_file(scenario)) and (trial.cases[0].actions or not trial.terminal)
    ]
    found = {
        kind: iter(kind.seeds([trial for _, its, trial in trials if its is kind], original, run))
        for kind in {kind for _, kind, _ in trials}
    }
    seeds: dict[Probe, Probe] = {}
    for name, kind, _ in trials:
        for probe in next(found[kind]):
            seeds.setdefault(probe, replace(probe, scenario=name))
    return list(seeds.values())


def _needs_its_file(scenario: Scenario) -> bool:
    """A variation has no `$FILE` for a service or a `Setup:` to read."""
    is_service = any(case.via == "request" for case in scenario.cases)
    return bool(scenario.each) and (is_service or "FILE" in "".join(scenario.setup))


def _sample(trials: Sequence[Trial]) -> Sequence[Trial]:
    """Of a corpus, the smallest files that are not empty."""
    files = sorted({trial.file for trial in trials if trial.file}, key=lambda f: (not f.size, f.size, f.name))
    chosen = {None, *files[:_MOST_FILES]}
    return [trial for trial in trials if trial.file in chosen]


def _deviates(contract: Contract, scenario: Scenario, pool: TrialPool) -> bool:
    """Asks the original itself, since the case may not be recorded yet."""
    stated = [
        trial
        for trial in _sample(trials_of(contract, scenario))
        if any(case.expect is not None or case.exit is not None for case in trial.cases)
    ]
    terms = terms_of(contract, scenario)
    captures = pool.run("original", stated)
    return any(overrules(trial, seen, terms) for trial, seen in zip(stated, captures, strict=True))


def _is_like(probe: Probe, deviation: Probe) -> bool:
    return replace(probe, scenario=deviation.scenario, setup=deviation.setup) == deviation
