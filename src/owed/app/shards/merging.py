"""Joins the facts that the shards collected, and decides and saves as any run does. It runs no test."""

import os
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import zip_longest
from pathlib import Path

import msgspec
from msgspec.structs import replace

from owed.app import operations
from owed.app.collect import complete
from owed.app.plan import load, plan
from owed.app.shards.reports import (
    FLAGS,
    MISMATCH,
    Part,
    Work,
    contract_digests,
    differing,
    read_all,
    set_reports_aside,
    settled_tree,
)
from owed.checks.protocol import Job
from owed.contract import places
from owed.errors import OwedError
from owed.model.facts import Fact, Replay, ScenarioRun, Unchecked
from owed.model.options import Options
from owed.policy.report import Report
from owed.repo.fingerprint import of_entries
from owed.repo.git import GitError
from owed.repo.tree import Tree
from owed.state.outputs import Outputs


def merge(files: Sequence[str], code: Path, run_log_dir: Path | None = None) -> Report:
    """What `lifecycle` or `guard` would have given, whichever the shards ran."""
    reports = read_all(files)
    tree, terms = places.open_tree(code), reports[0].part.terms
    options = replace(_options(reports[0].part, tree), code=code, run_log_dir=run_log_dir)
    if absent := [key for key in terms.contracts if not _located(key, code).is_file()]:
        message = f"the shards ran {absent[0]}, which is not in {code}"
        raise OwedError(MISMATCH, f"{message}. Merge in a checkout of their commit, or give their `--code`.")
    set_reports_aside(tree, files)
    named = [_located(key, code) for key in terms.named]
    folder = None if terms.spec_folder is None else _located(terms.spec_folder, code)
    job = plan(load(folder, named), options, named=named, folder=folder)
    digests = contract_digests([*(each for each, _ in job.linted), *job.supporting], tree.root)
    if key := differing(terms.contracts, digests):
        message = f"the contract {key}, its parents, its evidence or the allowed signers are not here as "
        raise OwedError(MISMATCH, f"{message}the shards had them. Merge on their commit, or run them again.")
    settled, works = settled_tree(reports, job.before, job.tree.blobs), [each.part.work for each in reports]
    found = _facts(job, works)
    # A file that a shard edited is unchanged here, so an empty tree stands for what it left.
    job = replace(job, after=of_entries({}) if any(work.tree_changed for work in works) else settled)
    if job.tree_sha256 != job.before.digest:
        path = differing(settled.entries, job.before.entries)
        found.append(
            Unchecked(
                layer="ledger",
                reason=f"a shard created {path}, so the proofs are stale here; commit it or ignore it",
            )
        )
    with Outputs(tree.root) as outputs:
        for text in (text for work in works for text in work.outputs):
            outputs.keep(text)
    return operations.conclude(job, complete(job, found))


def _facts(job: Job, works: Sequence[Work]) -> list[Fact]:
    paths = {Path(places.key_of(each.path, job.tree.root)): each.path for each in job.runnable}
    # What concerns the whole tree, such as a test that moved, is noticed by every shard.
    facts = {
        (repr(each), isinstance(each, ScenarioRun) and id(work)): each
        for work in works
        for each in work.facts
    }
    found = [
        replace(each, contract=paths.get(each.contract)) if each.contract else each for each in facts.values()
    ]
    found = _with_parts_joined(found)
    runs = Counter((each.contract, each.scenario) for each in found if isinstance(each, ScenarioRun))
    for contract in job.runnable:
        for name in (each.name for each in contract.scenarios if runs[contract.path, each.name] != 1):
            message = (
                f"{runs[contract.path, name]} shards ran `{name}` of {contract.path}, where one should have"
            )
            raise OwedError(MISMATCH, f"{message}. Run them all again with the same command.")
    return found


def _with_parts_joined(found: Sequence[Fact]) -> list[Fact]:
    """A scenario whose cases were dealt out has a run only if every part is there."""
    whole: list[Fact] = []
    parts: dict[tuple[Path | None, str], list[Replay]] = defaultdict(list)
    for each in found:
        if isinstance(each, ScenarioRun) and each.replay and each.replay.part[1] > 1:
            parts[each.contract, each.scenario].append(each.replay)
        else:
            whole.append(each)
    for (contract, name), own in parts.items():
        if [each.part for each in own] == [(index, len(own)) for index in range(len(own))]:
            stopped = next((each for each in own if each.obstacle), None)
            rounds = () if stopped else zip_longest(*(each.cases for each in own))
            replay = replace(
                stopped or own[0],
                cases=tuple(case for dealt in rounds for case in dealt if case),
                part=(0, 1),
                total=sum(each.total for each in own),
                idle=sum(each.idle for each in own),
                seconds=sum(each.seconds for each in own),
                deviates=any(each.deviates for each in own),
                no_sandbox=any(each.no_sandbox for each in own),
                unchecked=tuple(dict.fromkeys(gap for each in own for gap in each.unchecked)),
            )
            whole.append(ScenarioRun(contract=contract, scenario=name, replay=replay))
    return whole


def _located(key: str, code: Path) -> Path:
    short = Path(os.path.normpath(code / key))
    return short if short.resolve() == (code / key).resolve() else code / key


def _options(part: Part, tree: Tree) -> Options:
    options = msgspec.convert({name: part.terms.flags[name] for name in FLAGS}, Options)
    if (base := part.terms.base) is None:
        return options
    for name in (part.base_name or base, base):
        try:
            if tree.repository and tree.repository.merge_base(name) == base:
                return replace(options, base=name)
        except GitError:
            continue
    message = f"the shards' base, {base}, is not in the history of {tree.root}"
    raise OwedError(MISMATCH, f"{message}. Merge in a checkout of their commit, with its whole history.")
