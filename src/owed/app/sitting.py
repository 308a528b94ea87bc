"""One run of the gate from start to end: recall, check, run, conclude, and enter it all in the books."""

from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec.structs import replace

from owed.app import pipeline
from owed.app.conclusion import conclude
from owed.app.memory import Key, Memory, Tried
from owed.app.notes import keep_notes
from owed.app.register import Register
from owed.checks import attempts
from owed.checks.protocol import Finding, Job
from owed.model.contract import Contract, Scenario
from owed.model.options import Options
from owed.model.results import NotChecked, Result
from owed.policy.judgement import Judgement, Run, any_blocks
from owed.repo.changes import ChangeSet, find_changes
from owed.repo.fingerprint import Fingerprint
from owed.repo.tree import Tree
from owed.state.own_files import paths_aside, tree_fingerprint

Progress = Callable[[str], None]

TREE_MOVED = NotChecked(
    "ledger",
    "files changed while the gate ran, so its proofs are stale already; have git ignore what tests write",
)
_NOT_SAVED = NotChecked(
    "ledger", "the proofs could not be written to .owed/, so `owed ledger` will not know them"
)


class Sitting:
    """`alone` is one named contract, as opposed to `guard`'s batch. A `revisit` only looks again: it carries
    no pass, and does not count as an attempt. A shard and the merge each take some of these steps.
    """

    def __init__(
        self,
        linted: Sequence[Judgement],
        options: Options,
        tree: Tree,
        *,
        named: frozenset[Path],
        progress: Progress,
        alone: bool,
        revisit: bool,
        spec_folder: Path | None = None,
    ) -> None:
        self.linted, self._alone, self._revisit = linted, alone, revisit
        self.moved = False
        self.rewritten: list[Finding] = []
        self._recalls = (revisit or options.resume == "incremental") and options.runs_every_check
        admitted = tuple(judgement.contract for judgement in linted if not judgement.refusal)
        self.before: Fingerprint = tree_fingerprint(tree)
        self.after = self.before
        self.register = Register(admitted, tree, self.before.digest, recall=self._recalls)
        self._supporting = self.register.catalogue.supporting(admitted)
        self.job = Job(
            contracts=admitted,
            supporting=self._supporting,
            named=named,
            spec_folder=spec_folder,
            tree=tree,
            changes=_changes(tree, options),
            originals=self.register.originals,
            options=options,
            tree_sha256=self.before.digest,
            progress=progress,
        )
        self.memory = Memory(self.job, (*admitted, *self._supporting))

    @property
    def tree_sha256(self) -> str:
        return self.register.tree_sha256

    def hold(self) -> Run:
        job = self.job
        contracts = pipeline.following_moves(job, (*job.contracts, *self._supporting))
        findings = list(pipeline.inspect(job, self.memory, recall=self._recalls))
        carry = not (self._revisit or job.options.ratchet)
        known = self.memory.recall(carry=carry) if self._recalls else {}
        fresh = pipeline.prove(job, contracts, known=known)
        if fresh:
            job = self.settled(job)
        standing = {key for key, tried in known.items() if tried.result.rechecked}
        if len(standing) < len(known) and not _is_red(self.conclude(job, findings, known | fresh)):
            fresh |= pipeline.prove(job, contracts, known=standing | fresh.keys())
            job = self.settled(job)
        findings += self.rewritten
        findings += self._doubts(job, known | fresh, idle=not fresh)
        findings += pipeline.contest(job, self.register.casebook, known | fresh, fresh)
        return self.close(job, findings, known | fresh, fresh)

    def close(
        self, job: Job, findings: Sequence[Finding], tried: dict[Key, Tried], fresh: dict[Key, Tried]
    ) -> Run:
        """All that follows once nothing is left to run."""
        run = self._disciplined(job, self.conclude(job, findings, tried), fresh)
        if job.base and self._alone and not self._revisit:
            from owed.app.changes.candidates import with_candidates

            run = replace(run, judgements=tuple(with_candidates(job, each) for each in run.judgements))
        if job.options.ratchet:
            from owed.checks.ratchet import ratcheted

            run = ratcheted(run, *self.slipped(job, run.unproven))
        return self._enter(run, fresh)

    def slipped(
        self, job: Job, unproven: Sequence[tuple[Contract, Scenario]]
    ) -> tuple[set[Key], tuple[NotChecked, ...]]:
        from owed.checks.ratchet import slipped

        return slipped(job, unproven)

    def conclude(self, job: Job, findings: Sequence[Finding], tried: dict[Key, Tried]) -> Run:
        return conclude(job, self.linted, findings, tried, alone=self._alone)

    def _doubts(self, job: Job, tried: dict[Key, Tried], *, idle: bool) -> list[Finding]:
        if not pipeline.examines(job):
            return []
        whole = job.options.runs_every_check and all(each.result.rechecked for each in tried.values())
        doubts = self.memory.recall_layer("doubts", job.tree_sha256) if idle and whole else None
        if doubts is None:
            doubts = list(pipeline.examine(job, tried))
            # Other passes would raise other doubts, so those of a partial run must not be recalled.
            self.memory.remember_layer("doubts", job.tree_sha256 if whole and not self.moved else "", doubts)
        return doubts

    def settled(self, job: Job) -> Job:
        """What a run creates, such as a lock file, is there for the next run too, so proofs include it."""
        after = self.after = tree_fingerprint(Tree(job.tree.root))
        self.moved = not after.only_adds_to(self.before)
        if self.moved and job.base and "integrity" in job.options.layers:
            from owed.checks.integrity import rewritten

            self.rewritten = list(rewritten.check(job, self.before, after))
        if not self.moved and after.digest != self.tree_sha256:
            self.register.bind_to(after.digest)
        return replace(job, tree_sha256=self.tree_sha256)

    def _disciplined(self, job: Job, run: Run, fresh: dict[Key, Tried]) -> Run:
        regressed = self.memory.regressions(fresh) if job.options.runs_every_check else set()

        def with_regressions(judgement: Judgement) -> Judgement:
            names = (scenario.name for scenario in judgement.contract.scenarios)
            path = judgement.contract.path
            return replace(judgement, regressions=tuple(name for name in names if (path, name) in regressed))

        run = attempts.assess(job, run, counted=not self._revisit)
        return replace(run, judgements=tuple(map(with_regressions, run.judgements)))

    def _enter(self, run: Run, fresh: dict[Key, Tried]) -> Run:
        register = self.register
        judged = [judgement for judgement in run.judgements if not judgement.refusal]
        for judgement in judged:
            register.enter(
                judgement.contract, judgement.by_scenario, judgement.checks, _breaches(run, judgement)
            )
        for judgement in run.supporting:
            register.enter(judgement.contract, judgement.by_scenario, None, _breaches(run, judgement))
        notes = [TREE_MOVED] if self.moved else []
        # A run with layers left out says too little to replace what a whole one found.
        if run.options.runs_every_check:
            self.memory.remember(fresh, "moved" if self.moved else self.tree_sha256)
            entered = [judgement.contract for judgement in (*judged, *run.supporting)]
            keep_notes(run)
            if not register.save(entered, None if self._alone else run.checks):
                notes.append(_NOT_SAVED)
        else:
            register.save_failures(run)
        judgements = tuple(
            each if each.refusal else replace(each, account=register.account(each.contract))
            for each in run.judgements
        )
        return replace(run, judgements=judgements, not_checked=(*run.not_checked, *notes))


def _changes(tree: Tree, options: Options) -> ChangeSet | None:
    found = find_changes(tree, paths=options.changes, scope=options.change_scope, base=options.base)
    if found and (aside := paths_aside(tree.root)):
        kept = (change for change in found.changes if change.status != "added" or change.path not in aside)
        return replace(found, changes=tuple(kept))
    return found


def _breaches(run: Run, judgement: Judgement) -> list[Result]:
    checks = (*run.checks, *judgement.checks)
    return [check for check in checks if check.layer == "integrity" and check.verdict != "pass"]


def _is_red(run: Run) -> bool:
    """Whether something that was checked just now blocks, so that rechecking the rest would be wasted."""
    results = [*run.checks, *(result for judgement in run.judgements for result in judgement.gating)]
    return any_blocks((result for result in results if result.rechecked), run.options)
