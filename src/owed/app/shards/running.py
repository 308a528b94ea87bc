"""Chooses one shard's scenarios and runs them. It saves no proof, no attempt and no history.

The choice depends on the contracts, the tree and the flags, never on timings.
"""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from owed import __version__
from owed.app.collect import collect
from owed.app.plan import load, plan
from owed.app.shards.reports import FLAGS, Part, Terms, Work, contract_digests, set_reports_aside
from owed.checks.protocol import Job, Progress, Share
from owed.contract import places
from owed.errors import OwedError, UsageError
from owed.model.contract import Scenario
from owed.model.facts import Key
from owed.model.obligations import obligations_of
from owed.model.options import Options
from owed.model.results import CaseComparison, Result, TestOutput
from owed.policy.decide import verdicts
from owed.state.outputs import read_output

_ALL = 0


def assign_shards(job: Job, count: int) -> dict[Key, int]:
    """Each scenario's shard, from 1: the heaviest bundle first, to the shard that has least so far.

    A corpus that nothing ties to one place gets `_ALL`, and its cases are dealt out.
    """
    scenarios = {
        (contract.path, scenario.name): (scenario, len(job.originals.of(contract, scenario)))
        for contract in (*job.contracts, *job.supporting)
        for scenario in contract.scenarios
    }
    bundles = _bundles(list(scenarios), _inseparable(job))
    options, assigned = job.options, dict[Key, int]()
    if not (options.ratchet or job.held or options.runs("explore") or options.runs("challenge")):
        assigned = {
            key: _ALL
            for key, (each, trials) in scenarios.items()
            if each.each and not each.selector and trials >= count
        }
    bundles = [bundle for bundle in bundles if bundle[0] not in assigned]
    weighed = [(_weight([scenarios[key] for key in bundle]), bundle) for bundle in bundles]
    loads = [(0, index) for index in range(1, count + 1)]
    for weight, bundle in sorted(weighed, key=lambda each: -each[0]):
        load, index = loads[0]
        heapq.heapreplace(loads, (load + weight, index))
        assigned |= dict.fromkeys(bundle, index)
    return assigned


def _weight(scenarios: Sequence[tuple[Scenario, int]]) -> int:
    tests = {each.selector for each, _ in scenarios if each.selector}
    return len(tests) + sum(max(len(each.cases), trials) for each, trials in scenarios)


def _inseparable(job: Job) -> Iterator[list[Key]]:
    """Scenarios that must run in one place."""
    options = job.options
    by_test: dict[object, list[Key]] = defaultdict(list)
    for contract in (*job.contracts, *job.supporting):
        path = contract.path
        names = {each.name for each in contract.scenarios}
        for each in contract.scenarios:
            if each.selector:
                by_test[each.selector].append((path, each.name))
            # A shard tries at the base what is unproven, so it must know what `Depends:` makes so.
            if options.ratchet:
                yield [(path, name) for name in (each.name, *each.depends_on) if name in names]
        if options.runs("explore"):
            yield [(path, each.name) for each in contract.scenarios if each.cases]
        if options.runs("challenge"):
            for obligation in obligations_of(contract):
                if (found := job.ownerships.get((path, obligation.id))) and found.owners:
                    yield [(path, each.name) for each in obligation.scenarios]
    yield from by_test.values()


def _bundles(keys: Sequence[Key], ties: Iterator[list[Key]]) -> list[list[Key]]:
    leaders = {key: key for key in keys}

    def leader(key: Key) -> Key:
        while leaders[key] != key:
            leaders[key] = leaders[leaders[key]]
            key = leaders[key]
        return key

    for tie in ties:
        for key in tie[1:]:
            leaders[leader(key)] = leader(tie[0])
    bundles: dict[Key, list[Key]] = defaultdict(list)
    for key in keys:
        bundles[leader(key)].append(key)
    return list(bundles.values())


_LEFT_TO_AI = "it has no test, and only the merge applies --ai-mode"


class Shard(Struct, frozen=True):
    """A part, and how its scenarios stand as far as it can tell."""

    part: Part
    scenarios: tuple[Result, ...]


def run_shard(
    folder: Path | None, named: Sequence[Path], options: Options, shard: tuple[int, int], progress: Progress
) -> Shard:
    """`folder` is `guard`'s, and `None` for `lifecycle`."""
    _refuse_unsharable(options)
    set_reports_aside(places.open_tree(options.code))
    job, (index, count) = plan(load(folder, named), options, progress, named=named, folder=folder), shard
    shards = assign_shards(job, count)
    own = frozenset(key for key, assigned in shards.items() if assigned in (index, _ALL))
    parts = {key: (index - 1, count) for key, assigned in shards.items() if assigned == _ALL}
    job, facts = collect(replace(job, share=Share(own, is_first=index == 1, parts=parts)))
    root, flags = job.tree.root, {name: getattr(options, name) for name in FLAGS}
    # As typed, these may name this machine's folder.
    if options.changes and job.changes:
        flags["changes"] = job.changes.paths
    terms = Terms(
        spec_folder=places.key_of(folder, root) if folder else None,
        named=tuple(sorted({places.key_of(path, root) for path in named})),
        flags=flags,
        base=job.base,
        contracts=contract_digests([*(each for each, _ in job.linted), *job.supporting], root),
    )
    report = verdicts(job, facts)
    results = [
        replace(each, reason=_LEFT_TO_AI) if each.missing_test and options.asks_ai else each
        for part in (*report.contracts, *report.supporting)
        for each in part.scenarios
        if (part.contract.path, each.scenario_name) in own
    ]
    keys = {each.path: Path(places.key_of(each.path, root)) for each in job.runnable}
    work = Work(
        facts=tuple(
            replace(each, contract=keys[each.contract]) if each.contract else each for each in facts.found
        ),
        created={path: entry for path, entry in job.after.entries.items() if path not in job.before.entries},
        tree_changed=job.tree_changed,
        outputs=tuple(_cut_short(results, root)),
    )
    part = Part(
        version=__version__,
        index=index,
        count=count,
        terms=terms,
        base_name=options.base,
        tree_sha256=job.before.digest,
        work=work,
    )
    return Shard(part, tuple(results))


def _refuse_unsharable(options: Options) -> None:
    if options.resume:
        raise UsageError("--resume uses what this machine remembers, and --shard runs afresh; leave one out")
    if options.run_log_dir:
        raise UsageError("a shard is not logged; give --run-log-dir to `owed merge` instead")
    if options.ai_mode == "command":
        raise UsageError("`owed merge` starts no model; with --shard, use --ai-mode caller")


def _cut_short(results: Iterable[Result], root: Path) -> Iterator[str]:
    evidence: list[object] = [each for result in results for each in result.evidence]
    identifiers = (each.output_id for each in evidence if isinstance(each, TestOutput | CaseComparison))
    for identifier in dict.fromkeys(filter(None, identifiers)):
        with suppress(OwedError):
            yield read_output(root, identifier).decode(errors="replace")
