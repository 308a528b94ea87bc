"""Whose approvals count. Under `--base`, the approved revision alone decides that."""

import os
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from owed.checks.approvals import signatures
from owed.checks.approvals.statements import PREDICATE, Approval
from owed.errors import OwedError
from owed.model.results import Approved
from owed.repo.tree import Tree
from owed.state.evidence_file import parse_entries

SIGNERS = "specs/allowed_signers"
_MARK = PREDICATE.encode()


class Trust:
    def __init__(self, tree: Tree, base: str | None, evidence: Path) -> None:
        self._tree = tree
        self._base = base
        self._evidence = evidence

    def weigh(self, approval: Approval) -> Approved | str:
        """The evidence, or why this approval does not count."""
        statement, identifier = approval.statement, approval.record.evidence_id
        signer, doubt = None, "it is not signed"
        if approval.signature is not None and self._signers is None:
            doubt = f"that revision has no {SIGNERS}"
        elif approval.signature is not None and self._signers is not None:
            doubt = f"no key in that revision's {SIGNERS} has signed it as it stands"
            try:
                signer = signatures.signer_of(statement.message, approval.signature, self._signers)
            except OwedError as error:
                doubt = f"its signature could not be checked: {error.message.removesuffix('.')}"
        if self._base and identifier not in self._ids_at_base:
            if signer is None:
                return f"it was added since the approved revision, and {doubt}"
            if self._was_removed(approval):
                return "it was withdrawn or superseded before the approved revision, and has been put back"
        return Approved(by=signer or statement.by, signed=signer is not None, evidence_id=identifier)

    def is_new(self, identifier: str) -> bool:
        return not self._base or identifier not in self._ids_at_base

    @cached_property
    def _signers(self) -> bytes | None:
        """Found from the code root upwards, never from the contract, whose place the implementer picks."""
        root, repository = self._tree.root, self._tree.repository
        top = repository.top if repository else root
        for folder in (root, *root.parents):
            if not folder.is_relative_to(top):
                break
            if not self._base:
                with suppress(OSError):
                    return (folder / SIGNERS).read_bytes()
            elif (content := self._at_base(folder / SIGNERS)) is not None:
                return content
        return None

    @cached_property
    def _ids_at_base(self) -> frozenset[str]:
        lines = (self._at_base(self._place) or b"").splitlines()
        try:
            entries = parse_entries(b"\n".join(line for line in lines if _MARK in line), self._evidence)
        except OwedError:
            return frozenset()
        return frozenset(entry.record.evidence_id for entry in entries)

    @property
    def _place(self) -> Path:
        return self._evidence.parent.resolve() / self._evidence.name

    def _was_removed(self, approval: Approval) -> bool:
        repository = self._tree.repository
        assert repository and self._base
        return self._place.is_relative_to(repository.top) and repository.ever_held(
            self._base, os.path.relpath(self._place, repository.top), approval.statement.sha256
        )

    def _at_base(self, file: Path) -> bytes | None:
        repository = self._tree.repository
        if not repository or not file.is_relative_to(repository.top):
            return None
        return repository.content(f"{self._base}:{file.relative_to(repository.top)}")
