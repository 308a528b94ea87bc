"""Approvals: the record that holds one, its SSH signature, and what git says about it."""

import os
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from owed import process
from owed.checks.protocol import Job
from owed.contract.load import load_contract
from owed.errors import OwedError
from owed.evidence.records import Digest, Record, mint
from owed.model.approvals import SIGNERS, Approval, Approvals, ContractTerms, Statement, contract_terms
from owed.model.claims import Ownership
from owed.model.contract import Contract
from owed.model.names import evidence_path
from owed.ports.recording import ACCEPTANCE
from owed.ports.recording import PREDICATE as CAPTURE
from owed.process.child import run_in_foreground
from owed.repo.changes import find_changes
from owed.repo.committed import Committed
from owed.repo.fingerprint import approval_digests, left_out_by_0_1_0
from owed.repo.tree import Tree
from owed.state.evidence_file import Entry, own_entries, parse_entries, read_entries

PREDICATE = "owed.approval"
FORMAT = 1


class _Signed(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    statement_sha256: Digest
    """Written out so that git can search history for it."""
    signature: str | None


class StoredApproval(Struct, frozen=True):
    statement: Statement
    signature: str | None
    record: Record


def owner_digest(ownership: Ownership | None) -> str | None:
    return ownership.owners[0].sha256 if ownership and len(ownership.owners) == 1 else None


def present_terms(contract: Contract, entries: Iterable[Entry]) -> ContractTerms:
    return contract_terms(
        contract,
        (each.record.evidence_id for each in entries if each.record.predicate_type in (CAPTURE, ACCEPTANCE)),
    )


def approval_of(statement: Statement, signature: str | None) -> StoredApproval:
    record = mint(
        predicate_type=PREDICATE,
        operation="approve",
        parameters=msgspec.to_builtins(statement),
        result=_Signed(statement_sha256=statement.sha256, signature=signature),
        authority="analyst-inference",
    )
    return StoredApproval(statement, signature, record)


def approvals_in(entries: Iterable[Entry], path: Path) -> list[StoredApproval]:
    """`path` names the file in messages."""
    found = []
    for line, record in own_entries(entries, path, [PREDICATE], FORMAT):
        try:
            statement = msgspec.convert(record.parameters, Statement)
            signed = msgspec.convert(record.normalized_result, _Signed)
            if signed.statement_sha256 != statement.sha256:
                raise msgspec.ValidationError("it does not match its digest")
        except msgspec.ValidationError as error:
            message = f"this is no approval: {ascii(str(error))[1:-1]}. Delete the line, and approve again."
            raise OwedError("invalid-record", f"{path}:{line}: {message}") from None
        found.append(StoredApproval(statement, signed.signature, record))
    return found


# A signature made for anything else, such as a commit, is worthless here, and the other way round.
NAMESPACE = "owed-approval"
_TIMEOUT = 60


def sign(message: bytes, key: Path) -> str:
    """ssh-keygen has the terminal, so a passphrase or a PIN never passes through this program."""
    if not os.path.exists(key):  # noqa: PTH110 - `Path.exists` raises in a folder that may not be read
        raise OwedError(
            "no-key",
            f"--key: cannot find {key}. Name a private SSH key, or the public key of one in your agent.",
        )
    with tempfile.TemporaryDirectory(prefix="owed-sign-") as scratch:
        file, signature = Path(scratch, "approval"), Path(scratch, "approval.sig")
        file.write_bytes(message)
        argv = ("ssh-keygen", "-q", "-Y", "sign", "-n", NAMESPACE, "-f", str(key.absolute()), str(file))
        try:
            status = run_in_foreground(argv)
        except process.CannotStartError as error:
            raise _no_ssh_keygen(error) from error
        if status or not signature.exists():
            raise OwedError(
                "not-signed",
                f"ssh-keygen could not sign with {key}, so nothing was approved. "
                "Name a private SSH key and give its passphrase, or `ssh-add` the key first.",
            )
        return signature.read_text(encoding="ascii")


def verified_signer(message: bytes, signature: str, allowed_signers: bytes) -> str | None:
    """The name under which `allowed_signers` lets this signature's key approve, if it fits the message."""
    with tempfile.TemporaryDirectory(prefix="owed-verify-") as scratch:
        Path(scratch, "signers").write_bytes(allowed_signers)
        Path(scratch, "signature").write_bytes(signature.encode(errors="replace"))

        def ask(*arguments: str, stdin: bytes = b"") -> process.Finished:
            argv = ("ssh-keygen", "-Y", *arguments, "-f", "signers", "-s", "signature")
            try:
                return process.run(argv, cwd=Path(scratch), timeout=_TIMEOUT, stdin=stdin)
            except process.CannotStartError as error:
                raise _no_ssh_keygen(error) from error

        # This only looks the key up. It checks neither the message nor the namespace.
        for name in ask("find-principals").stdout.decode(errors="replace").splitlines():
            if name and ask("verify", "-n", NAMESPACE, "-I", name, stdin=message).ok:
                return name
    return None


def _no_ssh_keygen(error: OwedError) -> OwedError:
    return OwedError(error.code, f"{error.message}. Install OpenSSH 8.2 or later (openssh-client).")


def read(job: Job, contract: Contract, *, verify: bool) -> Approvals:
    """Without `verify`, neither git nor ssh-keygen is asked, and no approval has a signer."""
    path = evidence_path(contract.path)
    try:
        stored = approvals_in(read_entries(path, mentioning=[PREDICATE]), path)
        terms = None
        if any(each.statement.scenario is None for each in stored):
            is_cut_down = any(other.path == contract.path for other in job.supporting)
            terms = present_terms(
                load_contract(contract.path) if is_cut_down or contract.origin else contract,
                read_entries(path),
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
    trees = _trees(job, evidence_path(contract.path), stored) if verify and stored else ()
    return Approvals(held=tuple(held), terms=terms, owners=owners, trees=trees)


def _trees(job: Job, file: Path, stored: Iterable[StoredApproval]) -> tuple[str, ...]:
    """A digest of 0.1.0 counts while the files that it leaves out are as they were when it was written."""
    present, *released = approval_digests(job.tree, job.files)
    named = {each.statement.tree_sha256 for each in stored}
    return present, *(each for each in released if each in named and not _left_out_changed(job, file, each))


def _left_out_changed(job: Job, file: Path, tree_sha256: str) -> bool:
    file, repository = file.parent.resolve() / file.name, job.tree.repository
    if not (repository and repository.commit("HEAD") and file.is_relative_to(repository.top)):
        return False
    commit = repository.last_to_change("HEAD", os.path.relpath(file, repository.top), tree_sha256)
    changes = find_changes(job.tree, paths=(), scope="none", base=commit or "HEAD")
    return any(
        commit or (job.tree.root / path).lstat().st_mtime > file.stat().st_mtime
        for path in (changes.paths if changes else ())
        if path in job.files.entries and left_out_by_0_1_0(path, job.files.entries[path])
    )


def signer_of(tree: Tree, base: str | None, stored: StoredApproval) -> tuple[str | None, str]:
    """Who signed it, or else why nobody did. Under a base, that revision alone says who may."""
    if stored.signature is None:
        return None, "it is not signed"
    if (signers := _signers(tree, base)) is None:
        return None, f"that revision has no {SIGNERS}"
    try:
        signer = verified_signer(stored.statement.message, stored.signature, signers)
    except OwedError as error:
        return None, f"its signature could not be checked: {error.message.removesuffix('.')}"
    return signer, f"no key in that revision's {SIGNERS} has signed it as it stands"


def _verified(job: Job, path: Path, approval: Approval, stored: StoredApproval) -> Approval:
    signer, why_not = signer_of(job.tree, job.base, stored)
    file, repository = path.parent.resolve() / path.name, job.tree.repository
    committed = approval.evidence_id in _committed(job.tree, job.base or "HEAD", file)
    withdrawn = False
    if signer and job.base and not committed and repository and file.is_relative_to(repository.top):
        withdrawn = bool(
            repository.last_to_change(
                job.base, os.path.relpath(file, repository.top), stored.statement.sha256, first_parent=True
            )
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
    return Committed(repository.top, commit).file(str(file.relative_to(repository.top)))
