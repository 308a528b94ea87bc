"""What a shard hands to the merge, and reading it back. Only the whole of one run is accepted."""

import os
import re
from collections.abc import Collection, Container, Iterable, Mapping, Sequence
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct

from owed import __version__
from owed.contract.places import key_of
from owed.errors import OwedError
from owed.evidence.canonical import digest
from owed.model.approvals import SIGNERS
from owed.model.contract import Contract
from owed.model.facts import Fact
from owed.model.names import evidence_path
from owed.model.options import KEPT_FLAGS, MOST_SHARDS
from owed.repo.fingerprint import Fingerprint, of_entries
from owed.repo.tree import Tree
from owed.state.json_input import name_of, read_json
from owed.state.own_files import set_aside
from owed.state.store import decode_path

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
    """Contracts are named by their paths from the code root."""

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


MISMATCH = "shard-mismatch"
_LISTED = 10


class ShardFile(NamedTuple):
    file: str
    part: Part


def read_all(files: Sequence[str]) -> list[ShardFile]:
    """In the order of the shards."""
    reports = sorted(
        (ShardFile(name_of(file), _read(file)) for file in files), key=lambda each: each.part.index
    )
    first, seen = reports[0], dict[int, str]()
    for file, part in reports:
        if difference := _difference(first.part, part):
            fix = "Run every shard on one commit, with the same command and flags."
            raise OwedError(MISMATCH, f"{first.file} and {file} are not of one run: {difference}. {fix}")
        if part.index in seen:
            message = f"shard {part.index}/{part.count} comes twice, in {seen[part.index]} and {file}"
            raise OwedError("doubled-shard", f"{message}. Give each shard's report once.")
        seen[part.index] = file
    count = first.part.count
    if missing := [f"{index}/{count}" for index in range(1, count + 1) if index not in seen]:
        names = ", ".join(missing[:_LISTED]) + ", ..." * (len(missing) > _LISTED)
        fix = f"Run the gate with `--shard {missing[0]} --format json`, and give all {count} reports."
        raise OwedError("missing-shard", f"there is no report of shard {names}. {fix}")
    return reports


def _read(file: str) -> Part:
    name, again = name_of(file), "Run that shard again with `--shard I/N --format json`."
    try:
        report = read_json(file)
    except OwedError as error:
        error.message += f" {again}" * (error.code == "invalid-json")
        raise
    if isinstance(report, dict) and isinstance(stopped := report.get("error"), dict):
        message = f"{name}: that shard stopped with an error, so fix it and run the shard again"
        raise OwedError("invalid-shard", f"{message}: {stopped.get('message')}")
    if not isinstance(report, dict) or not isinstance(shard := report.get("shard"), dict):
        raise OwedError("invalid-shard", f"{name} is not a shard's report. {again}")
    if isinstance(version := shard.get("version"), str) and version != __version__:
        message = f"{name} is from owed {version}, and this is {__version__}. Use one version throughout."
        raise OwedError(MISMATCH, message)
    try:
        part = msgspec.convert(shard, Part, dec_hook=decode_path)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise OwedError("invalid-shard", f"{name} is damaged: {error}. {again}") from error
    if part.checksum() != report.get("shard_sha256") or not 1 <= part.index <= part.count <= MOST_SHARDS:
        raise OwedError("invalid-shard", f"{name} was changed after its shard wrote it. {again}")
    return part


def _difference(one: Part, other: Part) -> str | None:
    ours, theirs = one.terms, other.terms
    if one.count != other.count:
        return f"one is of {one.count} shards, the other of {other.count}"
    if (ours.spec_folder, ours.named) != (theirs.spec_folder, theirs.named):
        return "they are of different commands, or name different contracts"
    if ours.base != theirs.base:
        return f"their bases differ, {ours.base or 'none'} and {theirs.base or 'none'}"
    if flag := differing(ours.flags, theirs.flags):
        return f"they differ in --{'change' if flag == 'changes' else flag.replace('_', '-')}"
    if contract := differing(ours.contracts, theirs.contracts):
        return f"they differ in the contract {contract}, its parents, its evidence or the allowed signers"
    return None


def differing(one: Mapping[str, object], other: Mapping[str, object]) -> str | None:
    return next((key for key in (*one, *other) if one.get(key) != other.get(key)), None)


def settled_tree(reports: Sequence[ShardFile], here: Fingerprint, tracked: Container[str]) -> Fingerprint:
    """The tree as one run would have left it. Files that a shard created make no other tree."""
    created = {path: entry for _, part in reversed(reports) for path, entry in part.work.created.items()}
    clean = {path: entry for path, entry in here.entries.items() if path in tracked or path not in created}
    whole = _tree(clean | created)
    # Shards that took turns in one folder each began with what those before them had left.
    trees = {each.digest: each for each in (_tree(clean), whole, here)}
    waiting = list(reports)
    while ready := [each for each in waiting if each.part.tree_sha256 in trees]:
        waiting = [each for each in waiting if each.part.tree_sha256 not in trees]
        for _, part in ready:
            left = _tree({**trees[part.tree_sha256].entries, **part.work.created})
            trees[left.digest] = left
    if waiting:
        raise OwedError(
            MISMATCH,
            f"{', '.join(each.file for each in waiting[:_LISTED])} ran on another tree than this one. "
            "Run the shards and the merge on one commit, and look in `git status` for files that only one of "
            "them has: reports belong outside the tree, or where git ignores them.",
        )
    return whole


def _tree(entries: Mapping[str, str]) -> Fingerprint:
    return of_entries(dict(sorted(entries.items())))


_OPENING = re.compile(rb'\s*\{\s*"stage":\s*"shard",')
_STDOUT = 1


def set_reports_aside(tree: Tree, given: Collection[str] = ()) -> None:
    """A report saved in the tree is no part of the work, unless it is as git has it. `given` are reports."""
    known = {Path(name).resolve() for name in given}
    for path in tree.files:
        if path.endswith(".json") and path not in tree.blobs:
            file = tree.root / path
            if file.resolve() in known or _is_report(file):
                set_aside(tree.root, file)


def _is_report(file: Path) -> bool:
    try:
        with file.open("rb") as opened:
            return bool(_OPENING.match(opened.read(64))) or os.path.sameopenfile(opened.fileno(), _STDOUT)
    except OSError:
        return False
