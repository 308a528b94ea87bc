"""Runs one shard. It saves no proof, no attempt and no history."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from owed import __version__
from owed.app.collect import collect
from owed.app.plan import load, plan
from owed.app.shards import strays
from owed.app.shards.part import FLAGS, Part, Terms, Work, contract_digests
from owed.app.shards.plan import deal
from owed.checks.protocol import Progress, Share
from owed.contract import places
from owed.errors import OwedError, UsageError
from owed.model.options import Options
from owed.model.results import CaseComparison, Result, TestOutput
from owed.policy.decide import verdicts
from owed.state.outputs import read_output

_LEFT_TO_AI = "it has no test, and only the merge applies --ai-mode"


class Shard(Struct, frozen=True):
    """A part, and how its scenarios stand as far as it can tell."""

    part: Part
    scenarios: tuple[Result, ...]


def take(
    folder: Path | None, named: Sequence[Path], options: Options, shard: tuple[int, int], progress: Progress
) -> Shard:
    """`folder` is `guard`'s, and `None` for `lifecycle`."""
    _refuse_unsharable(options)
    strays.set_reports_aside(places.open_tree(options.code))
    job, (index, count) = plan(load(folder, named), options, progress, named=named, folder=folder), shard
    own = frozenset(key for key, dealt in deal(job, count).items() if dealt == index)
    job, facts = collect(replace(job, share=Share(own, is_first=index == 1)))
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
