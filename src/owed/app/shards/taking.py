"""Runs one shard. It enters nothing in the books: no proof, no attempt, no history."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from owed import __version__
from owed.app import pipeline
from owed.app.memory import Key, Tried
from owed.app.shards import strays
from owed.app.shards.part import FLAGS, Part, Terms, Work, contract_digests
from owed.app.shards.plan import deal
from owed.app.sitting import Progress, Sitting
from owed.checks.protocol import Job, stored
from owed.contract import places
from owed.contract.load import load_contract
from owed.errors import OwedError, UsageError
from owed.model.contract import Contract
from owed.model.options import Options
from owed.model.results import CaseComparison, Result, TestOutput, scenario_result
from owed.policy.judgement import Judgement
from owed.repo.changes import find_changes
from owed.state.outputs import read_output

_LEFT_TO_AI = "it has no test, and only the merge applies --ai-mode"


class Share(Struct, frozen=True):
    """A part, and how its scenarios stand as far as it can tell."""

    part: Part
    scenarios: tuple[Result, ...]


def admitted(folder: Path | None, named: Sequence[Path], options: Options) -> tuple[Judgement, ...]:
    paths = places.distinct([*(places.contracts_under(folder) if folder else ()), *named])
    return tuple(pipeline.admit(load_contract(path), options) for path in paths)


def take(
    folder: Path | None, named: Sequence[Path], options: Options, shard: tuple[int, int], progress: Progress
) -> Share:
    """`folder` is `guard`'s, and `None` for `lifecycle`."""
    _refuse_unsharable(options)
    tree = places.open_tree(options.code)
    strays.set_reports_aside(tree)
    linted = admitted(folder, named, options)
    sitting = _Shard(
        linted,
        options,
        tree,
        named=frozenset(named),
        progress=progress,
        alone=folder is None,
        revisit=False,
        spec_folder=folder,
    )
    flags = {name: getattr(options, name) for name in FLAGS}
    # As typed, these may name this machine's folder.
    if changed := options.changes and find_changes(tree, paths=options.changes, scope="none", base=None):
        flags["changes"] = changed.paths
    return sitting.take(*shard, flags)


def _refuse_unsharable(options: Options) -> None:
    if options.resume:
        raise UsageError("--resume uses what this machine remembers, and --shard runs afresh; leave one out")
    if options.run_log_dir:
        raise UsageError("a shard is not logged; give --run-log-dir to `owed merge` instead")
    if options.ai_mode == "command":
        raise UsageError("`owed merge` starts no model; with --shard, use --ai-mode caller")


class _Shard(Sitting):
    def take(self, index: int, count: int, flags: dict[str, object]) -> Share:
        job, root = self.job, self.job.tree.root
        terms = Terms(
            spec_folder=places.key_of(job.spec_folder, root) if job.spec_folder else None,
            named=tuple(sorted({places.key_of(path, root) for path in job.named})),
            flags=flags,
            base=job.base,
            contracts=contract_digests([*(each.contract for each in self.linted), *job.supporting], root),
        )
        work, scenarios = self._work(index, count) if job.contracts else (Work(), ())
        part = Part(
            version=__version__,
            index=index,
            count=count,
            terms=terms,
            base_name=job.options.base,
            tree_sha256=self.before.digest,
            work=work,
        )
        return Share(part, scenarios)

    def _work(self, index: int, count: int) -> tuple[Work, tuple[Result, ...]]:
        job, root, casebook = self.job, self.job.tree.root, self.register.casebook
        dealt = deal(job, count)
        contracts = pipeline.following_moves(job, (*job.contracts, *job.supporting))
        inspects = index == 1 or job.options.ratchet
        inspected = list(pipeline.inspect(job, self.memory, recall=False)) if inspects else []
        tried = pipeline.prove(job, contracts, known={key for key in dealt if dealt[key] != index})
        job = self.settled(job)
        contested = tuple(each for each in job.contracts if _contester(each, dealt) == index)
        found = [
            *self.rewritten,
            *pipeline.examine(job, tried),
            *pipeline.contest(replace(job, contracts=contested), casebook, tried, tried),
        ]
        quiet = replace(job, options=replace(job.options, ai_mode="off"))
        run = self.conclude(quiet, [*inspected, *found], _elsewhere(job) | tried)
        unproven = [pair for pair in run.unproven if (pair[0].path, pair[1].name) in tried]
        lost, notes = self.slipped(job, unproven) if job.options.ratchet else (set(), ())
        keys = {each.path: places.key_of(each.path, root) for each in contracts}
        held: dict[str, list[str]] = defaultdict(list)
        for contract, scenario in unproven if job.options.ratchet else ():
            if (contract.path, scenario.name) not in lost:
                held[keys[contract.path]].append(scenario.name)
        pages: dict[str, dict[str, Tried]] = defaultdict(dict)
        for (path, name), each in tried.items():
            pages[keys[path]][name] = each
        before = self.before.entries
        work = Work(
            tried=dict(pages),
            inspected=stored(inspected if index == 1 else (), root),
            found=stored(found, root),
            counterexamples={
                keys[each.path]: tuple(kept.counterexample for kept in casebook.of(each))
                for each in contested
            },
            held={key: tuple(names) for key, names in held.items()},
            ratchet_notes=notes,
            created={path: entry for path, entry in self.after.entries.items() if path not in before},
            moved=self.moved,
            outputs=tuple(_cut_short((each.result for each in tried.values()), root)),
        )
        return work, tuple(
            replace(result, reason=_LEFT_TO_AI) if result.missing_test and job.options.asks_ai else result
            for judgement in (*run.judgements, *run.supporting)
            for result in judgement.scenarios
            if (judgement.contract.path, result.scenario_name) in tried
        )


def _contester(contract: Contract, dealt: dict[Key, int]) -> int:
    """The shard that explores it and replays its counterexamples: one that has built its rebuild."""
    return next((dealt[contract.path, each.name] for each in contract.scenarios if each.cases), 1)


def _elsewhere(job: Job) -> dict[Key, Tried]:
    return {
        (contract.path, scenario.name): Tried(scenario_result("shard", scenario, "skip"))
        for contract in (*job.contracts, *job.supporting)
        for scenario in contract.scenarios
    }


def _cut_short(results: Iterable[Result], root: Path) -> Iterator[str]:
    evidence: list[object] = [each for result in results for each in result.evidence]
    identifiers = (each.output_id for each in evidence if isinstance(each, TestOutput | CaseComparison))
    for identifier in dict.fromkeys(filter(None, identifiers)):
        with suppress(OwedError):
            yield read_output(root, identifier).decode(errors="replace")
