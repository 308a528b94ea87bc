"""Reads a contract's approvals, and what git and their signatures say about them."""

import os
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from msgspec.structs import replace

from owed.checks.approvals import signatures
from owed.checks.approvals.statements import (
    PREDICATE,
    StoredApproval,
    approvals_in,
    owner_digest,
    present_terms,
)
from owed.checks.protocol import Job
from owed.contract.load import load_contract
from owed.errors import OwedError
from owed.model.approvals import SIGNERS, Approval, Approvals
from owed.model.contract import Contract
from owed.model.names import evidence_path
from owed.repo.tree import Tree
from owed.state.evidence_file import parse_entries, read_entries


def read(job: Job, contract: Contract, *, verify: bool) -> Approvals:
    """Without `verify`, neither git nor ssh-keygen is asked, and no approval has a signer."""
    path = evidence_path(contract.path)
    try:
        stored = approvals_in(read_entries(path, mentioning=[PREDICATE]), path)
        terms = None
        if any(each.statement.scenario is None for each in stored):
            is_cut_down = any(other.path == contract.path for other in job.supporting)
            terms = present_terms(
                load_contract(contract.path) if is_cut_down else contract, read_entries(path)
            )
    except OwedError as error:
        return Approvals(unreadable=error.message)
    held = [Approval(statement=each.statement, evidence_id=each.record.evidence_id) for each in stored]
    if verify and stored:
        held = [_verified(job, path, *pair) for pair in zip(held, stored, strict=True)]
    owners = {
        each.name: owner_digest(job.ownerships.get((contract.path, contract.obligation_id(each.rule))))
        for each in (contract.scenarios if stored else ())
    }
    return Approvals(held=tuple(held), terms=terms, owners=owners)


def signer_of(tree: Tree, base: str | None, stored: StoredApproval) -> tuple[str | None, str]:
    """Who signed it, or else why nobody did. Under a base, that revision alone says who may."""
    if stored.signature is None:
        return None, "it is not signed"
    if (signers := _signers(tree, base)) is None:
        return None, f"that revision has no {SIGNERS}"
    try:
        signer = signatures.signer_of(stored.statement.message, stored.signature, signers)
    except OwedError as error:
        return None, f"its signature could not be checked: {error.message.removesuffix('.')}"
    return signer, f"no key in that revision's {SIGNERS} has signed it as it stands"


def _verified(job: Job, path: Path, approval: Approval, stored: StoredApproval) -> Approval:
    signer, why_not = signer_of(job.tree, job.base, stored)
    file, repository = path.parent.resolve() / path.name, job.tree.repository
    committed = approval.evidence_id in _committed(job.tree, job.base or "HEAD", file)
    withdrawn = False
    if signer and job.base and not committed and repository and file.is_relative_to(repository.top):
        withdrawn = repository.ever_held(
            job.base, os.path.relpath(file, repository.top), stored.statement.sha256
        )
    return replace(
        approval, signer=signer, unsigned_because=why_not, committed=committed, withdrawn=withdrawn
    )


@lru_cache(maxsize=1)
def _signers(tree: Tree, base: str | None) -> bytes | None:
    """Found from the code root upwards, never from the contract, whose place the implementer picks."""
    top = tree.repository.top if tree.repository else tree.root
    for file in (
        folder / SIGNERS for folder in (tree.root, *tree.root.parents) if folder.is_relative_to(top)
    ):
        if not base:
            with suppress(OSError):
                return file.read_bytes()
        elif (content := _at(tree, base, file)) is not None:
            return content
    return None


@lru_cache(maxsize=1)
def _committed(tree: Tree, commit: str, file: Path) -> frozenset[str]:
    lines = (line for line in (_at(tree, commit, file) or b"").splitlines() if PREDICATE.encode() in line)
    try:
        return frozenset(entry.record.evidence_id for entry in parse_entries(b"\n".join(lines), file))
    except OwedError:
        return frozenset()


def _at(tree: Tree, commit: str, file: Path) -> bytes | None:
    repository = tree.repository
    if not repository or not file.is_relative_to(repository.top):
        return None
    return repository.content(f"{commit}:{file.relative_to(repository.top)}")
