"""Whose limits bind a change set, and which of its changes they are about."""

from pathlib import Path

from owed.checks.protocol import Job
from owed.model.contract import Contract
from owed.model.facts import Unchecked
from owed.model.names import CONTRACT_AND_EVIDENCE_SUFFIXES, EVIDENCE_SUFFIX, stem
from owed.repo.byproducts import is_made_by_a_run
from owed.repo.changes import Change, new_on_branch, relative


def sole_contract(job: Job) -> Path | None:
    """The contract that a finding on the change set belongs to, if it is the only one and was named."""
    return job.contracts[0].path if len(job.contracts) == 1 and job.named else None


def binding_contracts(job: Job) -> list[Contract]:
    """Parents, and the tasks that are named or new. A finished task does not limit later work."""
    named = {path.resolve() for path in job.named}
    found = [contract.path for contract in job.contracts if contract.path.resolve() not in named]
    finished = set(found) - (new_on_branch(job.tree, job.changes, found) if job.changes else set())
    bound = {parent.path.resolve(): parent for contract in job.contracts for parent in contract.parents}
    for contract in job.contracts:
        if contract.level in ("org", "project") or contract.path not in finished:
            bound[contract.path.resolve()] = contract
    return list(bound.values())


def judged_changes(job: Job) -> list[Change]:
    """The change set less the contracts' own files and what a run leaves behind."""
    root = job.tree.root
    own = {path for contract in job.contracts for path in _own_files(contract, job)}
    parents = {relative(parent.path.resolve(), root) for each in job.contracts for parent in each.parents}
    reports = {
        each.settings.test_report.removeprefix("./") for each in job.contracts if each.settings.test_report
    }
    judged = []
    for change in job.changes.changes if job.changes else ():
        if change.status == "added" and (
            change.path in parents | reports or is_made_by_a_run(root / change.path)
        ):
            continue
        # A file that is no contract does not slip out of its place by being renamed to one.
        if change.path not in own or not all(map(_is_contract_file, change.paths)):
            judged.append(change)
    return judged


def nothing_to_judge(job: Job, layer: str, what: str) -> Unchecked | None:
    if job.changes is None:
        fix = "pass --base REF, --change-scope worktree or --change PATH"
        return Unchecked(layer=layer, reason=f"no change set to check {what} against; {fix}")
    if not job.changes.changes:
        fix = "" if job.changes.base else "; --base REF covers committed work too"
        return Unchecked(
            layer=layer,
            reason=f"the change set is empty ({job.changes.origin}), so nothing tested {what}{fix}",
        )
    return None


def location_of(contract: Contract, line: int, job: Job) -> str:
    return f"{relative(contract.path.resolve(), job.tree.root)}:{line}"


def _own_files(contract: Contract, job: Job) -> list[str]:
    folder, names = (
        contract.path.parent.resolve(),
        (contract.path.name, stem(contract.path) + EVIDENCE_SUFFIX),
    )
    return [relative(folder / name, job.tree.root) for name in names]


def _is_contract_file(path: str) -> bool:
    return path.endswith(CONTRACT_AND_EVIDENCE_SUFFIXES)
