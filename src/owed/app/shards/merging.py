"""Concludes from what the shards gathered, by the steps of an unsharded run. It runs no test."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec
from msgspec.structs import replace

from owed.app import operations
from owed.app.latest import remember_options
from owed.app.memory import Key, Tried
from owed.app.shards import strays
from owed.app.shards.part import FLAGS, Part, Work, contract_digests
from owed.app.shards.reading import MISMATCH, Report, differing, read_all, settled_tree
from owed.app.shards.taking import admitted
from owed.app.sitting import Sitting
from owed.checks.counterexamples import LAYER as KEPT
from owed.checks.protocol import Finding, Job, StoredFinding, restored
from owed.contract import places
from owed.errors import OwedError
from owed.model.contract import Contract, Scenario
from owed.model.options import Options
from owed.model.results import NotChecked
from owed.policy.judgement import Judgement, Run
from owed.repo.git import GitError
from owed.repo.tree import Tree
from owed.state.outputs import Outputs


def merge(files: Sequence[str], code: Path, run_log_dir: Path | None = None) -> Judgement | Run:
    """What `lifecycle` or `guard` would have given, whichever the shards ran."""
    reports = read_all(files)
    tree, terms = places.open_tree(code), reports[0].part.terms
    options = replace(_options(reports[0].part, tree), code=code, run_log_dir=run_log_dir)
    if absent := [key for key in terms.contracts if not _located(key, code).is_file()]:
        message = f"the shards ran {absent[0]}, which is not in {code}"
        raise OwedError(MISMATCH, f"{message}. Merge in a checkout of their commit, or give their `--code`.")
    strays.set_reports_aside(tree, files)
    named = [_located(key, code) for key in terms.named]
    folder = None if terms.spec_folder is None else _located(terms.spec_folder, code)
    sitting = _Merge(
        admitted(folder, named, options),
        options,
        tree,
        named=frozenset(named),
        progress=lambda _: None,
        alone=folder is None,
        revisit=False,
        spec_folder=folder,
    )
    run = sitting.join(reports)
    if folder:
        return run
    if options.runs_every_check:
        remember_options(named[0], options)
    return operations.sole(run)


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


class _Merge(Sitting):
    _works: Sequence[Work] = ()

    def join(self, reports: Sequence[Report]) -> Run:
        job, root = self.job, self.job.tree.root
        digests = contract_digests([*(each.contract for each in self.linted), *job.supporting], root)
        if key := differing(reports[0].part.terms.contracts, digests):
            message = f"the contract {key}, its parents, its evidence or the allowed signers are not here as "
            raise OwedError(
                MISMATCH, f"{message}the shards had them. Merge on their commit, or run them again."
            )
        settled = settled_tree(reports, self.before, job.tree.blobs)
        if not job.contracts:
            return operations.logged(Run(options=job.options, judgements=tuple(self.linted)), job.tree, None)
        self._works = [each.part.work for each in reports]
        contracts = {places.key_of(each.path, root): each for each in (*job.contracts, *job.supporting)}
        tried = self._tried(contracts)
        self.moved = any(work.moved for work in self._works)
        self.register.bind_to(self.before.digest if self.moved else settled.digest)
        job = replace(job, tree_sha256=self.tree_sha256)
        with Outputs(root) as outputs:
            for text in (text for work in self._works for text in work.outputs):
                outputs.keep(text)
        findings = [*self._findings(contracts), *self._objections(contracts)]
        if self.tree_sha256 != self.before.digest:
            path = differing(settled.entries, self.before.entries)
            reason = f"a shard created {path}, so the proofs are stale in this folder; commit it or ignore it"
            findings.append(Finding(None, NotChecked("ledger", reason)))
        return operations.logged(self.close(job, findings, tried, tried), job.tree, self.tree_sha256)

    def _tried(self, contracts: dict[str, Contract]) -> dict[Key, Tried]:
        tried = {}
        for key, contract in contracts.items():
            pages = [work.tried[key] for work in self._works if key in work.tried]
            for name in (scenario.name for scenario in contract.scenarios):
                results = [page[name] for page in pages if name in page]
                if len(results) != 1:
                    message = f"{len(results)} shards ran `{name}` of {key}, where one should have"
                    raise OwedError(MISMATCH, f"{message}. Run them all again with the same command.")
                tried[contract.path, name] = results[0]
        return tried

    def _findings(self, contracts: dict[str, Contract]) -> Iterator[Finding]:
        # What concerns the whole tree, such as a test that moved, is noticed by every shard.
        earlier: set[bytes] = set()
        found: list[StoredFinding] = []
        for work in self._works:
            new = [
                each for each in (*work.inspected, *work.found) if msgspec.json.encode(each) not in earlier
            ]
            earlier.update(map(msgspec.json.encode, new))
            found += new
        return restored(found, contracts)

    def _objections(self, contracts: dict[str, Contract]) -> Iterator[Finding]:
        """Takes in the shards' counterexamples. One that only this folder knows stands as it last did."""
        casebook = self.register.casebook
        for key, contract in contracts.items():
            if contract in self.job.supporting:
                continue
            replayed = [each for work in self._works for each in work.counterexamples.get(key, ())]
            casebook.enter(contract, replayed)
            known = {each.identity for each in replayed}
            optional = {rule.id for rule in contract.rules if rule.required is False}
            for each in casebook.of(contract):
                if each.stands and each.counterexample.identity not in known:
                    reason = f"no shard knew `{each.title}`; a run without --shard replays it"
                    yield Finding(contract, NotChecked(KEPT, reason))
                    if each.scenario.rule not in optional:
                        yield Finding(contract, each.result(KEPT))

    def slipped(
        self, job: Job, unproven: Sequence[tuple[Contract, Scenario]]
    ) -> tuple[set[Key], tuple[NotChecked, ...]]:
        """Ground is lost unless a shard saw that the base did not have it."""
        held = {(key, name) for work in self._works for key, names in work.held.items() for name in names}
        lost = {
            (contract.path, scenario.name)
            for contract, scenario in unproven
            if (places.key_of(contract.path, job.tree.root), scenario.name) not in held
        }
        return lost, tuple(dict.fromkeys(note for work in self._works for note in work.ratchet_notes))
