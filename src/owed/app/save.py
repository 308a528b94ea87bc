"""The last step of a run: what later commands and later runs will know of it."""

from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from owed.app import history
from owed.checks.inputs import Identity
from owed.checks.protocol import Job
from owed.contract.places import key_of
from owed.model.attempts import Attempts
from owed.model.claims import Proof
from owed.model.facts import Counterexamples
from owed.model.plan import Facts
from owed.model.results import NotChecked
from owed.policy.report import ContractReport, Report
from owed.policy.stored import SavedRun, checks_digest
from owed.state.store import Store

_NO_BASE = NotChecked("integrity", "with no `--base`, nothing was compared with an approved revision")
_NOT_SAVED = NotChecked(
    "ledger", "the proofs could not be written to .owed/, so `owed ledger` will not know them"
)


def read_saved(store: Store, root: Path, contract: Path | None) -> SavedRun:
    """`None` stands for what concerns all the contracts at once."""
    return store.read("proofs", key_of(contract, root) if contract else "", SavedRun) or SavedRun()


def save(job: Job, facts: Facts, report: Report) -> Report:
    """Gives the report with a note on whatever could not be saved."""
    notes = [*_save_counterexamples(job, facts), *_save_decisions(job, facts)]
    if job.options.ai_mode == "caller" and job.contracts:
        from owed.app.ai_requests import publish

        report = publish(job, report)
    if not job.revisit:
        _save_failures(job, facts, report)
    # A run with layers left out says too little to replace what a whole one found.
    runs = _whole_run(job, report) if job.options.runs_every_check else _red_checks(job, report)
    written = [
        job.store.write("proofs", key_of(path, job.tree.root) if path else "", run) for path, run in runs
    ]
    notes += [] if all(written) else [_NOT_SAVED]
    # New decisions make a run of their own: it may be the contract's first pass.
    if not job.revisit or job.options.ai_decisions:
        for part in report.contracts:
            notes += history.log(report.with_shared(part), job.tree, facts.tree_sha256 or None)
    return report.noting(notes)


def _whole_run(job: Job, report: Report) -> Iterator[tuple[Path | None, SavedRun]]:
    if not report.contracts:
        return
    options, inputs = job.options, job.inputs or Identity(job.tree.root, job.store).take(job)

    def proofs_of(part: ContractReport) -> dict[str, Proof]:
        return {key: replace(proof, inputs=inputs) for key, proof in part.proofs.items()}

    # Whoever ran the gate knows what flags they gave. A reviewer does not.
    shared = report.not_checked if options.base else (*report.not_checked, _NO_BASE)
    for part in (each for each in report.contracts if not each.refusal):
        contract = part.contract
        is_lifecycle = job.alone and options.lint and not job.revisit
        yield (
            contract.path,
            SavedRun(
                proofs=proofs_of(part),
                checks=part.checks,
                checked=checks_digest(contract, job.tree_sha256),
                not_checked=tuple(dict.fromkeys((*part.not_checked, *shared))),
                advice=part.advice,
                escalate=part.escalate,
                flags=options.flags,
                lifecycle_flags=options.flags
                if is_lifecycle
                else read_saved(job.store, job.tree.root, contract.path).lifecycle_flags,
            ),
        )
    for part in report.supporting:
        old = read_saved(job.store, job.tree.root, part.contract.path)
        yield part.contract.path, replace(old, proofs=old.proofs | proofs_of(part))
    if job.contracts and not job.alone:
        yield None, SavedRun(checks=report.checks, checked=checks_digest(None, job.tree_sha256))


def _red_checks(job: Job, report: Report) -> Iterator[tuple[Path | None, SavedRun]]:
    for part in report.contracts:
        if failed := {each.scenario_name for each in part.scenarios if each.verdict == "fail"}:
            old = read_saved(job.store, job.tree.root, part.contract.path)
            proofs = {
                key: proof
                for key, proof in old.proofs.items()
                if all(each.verdict == "fail" or each.scenario_name not in failed for each in proof.results)
            }
            if proofs != old.proofs:
                yield part.contract.path, replace(old, proofs=proofs)
    for contract, checks in [
        *((each.contract, each.checks) for each in report.contracts),
        (None, report.checks),
    ]:
        if red := [each for each in checks if each.verdict in ("fail", "uncertain")]:
            path, checked = contract.path if contract else None, checks_digest(contract, job.tree_sha256)
            old = read_saved(job.store, job.tree.root, path)
            if (holds := old.checked == checked) or contract is None:
                by_name = {each.scenario_name: each for each in (*(old.checks if holds else ()), *red)}
                yield path, replace(old, checks=tuple(by_name.values()), checked=checked)


def _save_failures(job: Job, facts: Facts, report: Report) -> None:
    if not facts.attempts and all(each.verdict != "fail" for each in report.results):
        return
    from owed.checks.attempts import Watches, still_failing

    watches = Watches(job.tree)
    for part in (each for each in report.contracts if not each.refusal):
        past = facts.attempts.get(part.contract.path) or Attempts()
        watches.keep(part.contract, still_failing(job, report.with_shared(part), past))
        for path in past.former_paths:
            watches.forget(path)


def _save_counterexamples(job: Job, facts: Facts) -> Iterator[NotChecked]:
    contracts = {each.path: each for each in job.contracts}
    for fact in facts.found:
        if isinstance(fact, Counterexamples) and fact.contract:
            from owed.checks.counterexamples import keep

            if not keep(job.store, job.tree.root, contracts[fact.contract], (*fact.known, *fact.found)):
                yield NotChecked(
                    "explore",
                    "the counterexamples could not be written to .owed/, so later runs will not know them",
                )


def _save_decisions(job: Job, facts: Facts) -> Iterator[NotChecked]:
    for contract in job.contracts:
        if (answers := facts.ai.get(contract.path)) and answers.fresh:
            from owed.checks.ai.memory import NOT_KEPT, AiMemory, Kept, back_end_of

            decisions = [Kept(each, back_end_of(job.options)) for each in answers.fresh]
            if not AiMemory(job.tree.root, contract).keep(job.tree_sha256, decisions):
                yield NOT_KEPT
