"""What a shard hands to the merge. Contracts are named by their paths from the code root."""

import os
from collections.abc import Iterable
from hashlib import sha256
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from owed.contract.places import key_of
from owed.evidence.canonical import digest
from owed.model.approvals import SIGNERS
from owed.model.contract import Contract
from owed.model.facts import Fact
from owed.model.names import evidence_path
from owed.model.options import KEPT_FLAGS

FLAGS = (*(name for name in KEPT_FLAGS if name != "base"), "layers", "ratchet")
"""The options that bear on the verdict, but for the base."""


class Terms(Struct, frozen=True, kw_only=True):
    """What was asked, which all the shards of a run must agree on."""

    spec_folder: str | None
    """`None` for `lifecycle`."""
    named: tuple[str, ...]
    flags: dict[str, Any]
    base: str | None
    """The approved revision."""
    contracts: dict[str, str]
    """The digest of each that took part."""


class Work(Struct, frozen=True, kw_only=True):
    facts: tuple[Fact, ...] = ()
    created: dict[str, str] = {}
    """The fingerprint's entries for the files that the run added."""
    tree_changed: bool = False
    outputs: tuple[str, ...] = ()
    """The whole of what the facts cut short."""


class Part(Struct, frozen=True, kw_only=True):
    version: str
    index: int
    count: int
    terms: Terms
    base_name: str | None
    tree_sha256: str
    """Before anything ran."""
    work: Work

    def as_json(self) -> object:
        return msgspec.to_builtins(self, enc_hook=os.fspath)

    def checksum(self) -> str:
        """Detects a damaged report. It is no signature."""
        return digest(self.as_json())


def contract_digests(contracts: Iterable[Contract], root: Path) -> dict[str, str]:
    """These files are no part of the tree's fingerprint."""

    def of(contract: Contract) -> str:
        files = [file for each in contract.lineage for file in (each.path, evidence_path(each.path))]
        contents = (file.read_bytes() if file.is_file() else b"" for file in (*files, root / SIGNERS))
        return digest([sha256(content).hexdigest() for content in contents])

    return {key_of(contract.path, root): of(contract) for contract in contracts}
