"""Evaluates a request in REA's format, with its owner digests held against the files."""

import os
from collections import defaultdict
from hashlib import sha256
from pathlib import Path

from msgspec import Struct

from owed.checks.owners import Owners
from owed.contract.places import open_tree
from owed.languages.syntax.source import Source
from owed.ledger.evaluate import evaluate
from owed.ledger.request import Request
from owed.ledger.result import Ledger
from owed.repo.tree import Tree
from owed.state.decoding import decode


class UncheckedOwner(Struct, frozen=True):
    """An owner whose digest was taken on trust."""

    module_path: str
    symbol: str
    reason: str


class Audit(Struct, frozen=True):
    ledger: Ledger
    not_checked: tuple[UncheckedOwner, ...]


def audit_request(request: Request, code: Path) -> Audit:
    tree = open_tree(code)
    declared: dict[tuple[str, str], set[str]] = defaultdict(set)
    for binding in request.manifest.bindings:
        declared[binding.owner.module_path, binding.owner.symbol].add(binding.owner.owner_sha256)
    owners = Owners(tree)
    found: dict[tuple[str, str], str | None] = {}
    not_checked = []
    for (path, symbol), digests in sorted(declared.items()):
        answer = _digest_in_files(tree, owners, path, symbol, digests)
        if isinstance(answer, UncheckedOwner):
            not_checked.append(answer)
        else:
            found[path, symbol] = answer
    return Audit(evaluate(request, owner_digests=found), tuple(not_checked))


def _digest_in_files(
    tree: Tree, owners: Owners, written: str, symbol: str, declared: set[str]
) -> str | UncheckedOwner | None:
    """REA leaves open what a digest covers, so the definition's and the whole file's both count."""
    place = Path(os.path.normpath(tree.root / written.replace("\\", "/")))
    if not place.is_relative_to(tree.root):
        return UncheckedOwner(written, symbol, "the path leads out of the code root")
    if os.path.isdir(place):  # noqa: PTH112 - Path.is_dir raises on a name that is too long
        return UncheckedOwner(written, symbol, "the path is a folder")
    if not os.path.isfile(place):  # noqa: PTH113
        return None
    path = place.relative_to(tree.root).as_posix()
    content = tree.read(path)
    whole_file = sha256(content).hexdigest()
    if symbol == "*" or Source(path, decode(content)).has_outline:
        definition = owners.digest(path, symbol)
        return whole_file if definition and whole_file in declared else definition
    if whole_file in declared:
        return whole_file
    return UncheckedOwner(written, symbol, "owed reads no definitions in this language")
