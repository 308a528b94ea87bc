"""Reads the shards' reports, and refuses any set that is not the whole of one run."""

from collections.abc import Container, Mapping, Sequence
from typing import NamedTuple

import msgspec

from owed import __version__
from owed.app.shards.part import Part
from owed.errors import OwedError
from owed.model.options import MOST_SHARDS
from owed.repo.tree import Fingerprint, of_entries
from owed.state.json_input import name_of, read_json
from owed.state.store import decode_path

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
