"""Which definition answers for an obligation, and which types it works with."""

from __future__ import annotations

import hashlib
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING

from owed.languages.files import role_of
from owed.model.claims import Owned, Ownership
from owed.model.contract import Rule
from owed.repo.git import GitError
from owed.repo.tree import Tree

if TYPE_CHECKING:
    from owed.checks.markers import Marker
    from owed.languages.syntax.model import Definition, Resolution
    from owed.languages.syntax.references import Sources

_WHOLE_FILE = "*"
_MENTION = re.compile(rb"owed:[ \t]*(?:owns|type)[ \t]+([^\s*]*[^\s*.,;:])")
_FEWEST_FILES_FOR_GIT = 100


class _UnresolvedError(Exception):
    """Why a reference or a marker names nothing, and how to fix it."""


class Owners:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree

    def of(self, obligation_id: str, rule: Rule | None) -> Ownership:
        written = rule.types if rule else None
        markers = self._markers(obligation_id)
        owning: list[str | Marker] = [rule.owner] if rule and rule.owner else []
        owning += [marker for marker in markers if marker.verb == "owns"]
        typing: list[str | Marker] = list(written) if isinstance(written, tuple) else []
        typing += [marker for marker in markers if marker.verb == "type"]
        owners, types, problems = [], [], []
        for claim in owning:
            try:
                owners.append(self._owner(claim))
            except _UnresolvedError as error:
                problems.append(str(error))
        for claim in typing:
            try:
                types.append(self._type(claim))
            except _UnresolvedError as error:
                problems.append(str(error))
        resolved = tuple(dict.fromkeys(types)) if len(types) == len(typing) else ()
        return Ownership(tuple(dict.fromkeys(owners)), resolved, bool(written), tuple(problems))

    def digest(self, path: str, symbol: str) -> str | None:
        """`None` if the definition is not there. The symbol `*` is the whole file."""
        try:
            return self._owner(path if symbol == _WHOLE_FILE else f"{path}::{symbol}").sha256
        except _UnresolvedError:
            return None

    def _owner(self, claim: str | Marker) -> Owned:
        if not isinstance(claim, str):
            marked = _marked(claim)
            # By its name, so that a marker on one overload and `Owner:` mean the same thing.
            named = self._resolve(f"{marked.path}::{marked.symbol}")
            return _owned(named.definitions or (marked,))
        if definitions := self._definitions("Owner", claim):
            return _owned(definitions)
        path = posixpath.normpath(claim.strip())
        return Owned(path, _WHOLE_FILE, _digest(self._tree.read(path)), 1)

    def _type(self, claim: str | Marker) -> str:
        definitions = self._definitions("Types", claim) if isinstance(claim, str) else (_marked(claim),)
        for found in definitions:
            if found.kind == "type":
                return f"{found.path}::{found.symbol}"
        subject = f"`Types: {claim}`" if isinstance(claim, str) else _describe(claim)
        raise _UnresolvedError(f"{subject} names no type. Name a class, struct, enum, interface or alias.")

    def _definitions(self, field: str, reference: str) -> tuple[Definition, ...]:
        """None for a whole file. Those that share a name, such as `cfg` variants, count together."""
        found = self._resolve(reference)
        if found.status in ("missing", "unknown"):
            fix = "Define it, or correct the name."
            if found.nearest:
                fix = f"Did you mean {' or '.join(found.nearest)}?"
            elif found.status == "unknown" and field == "Owner":
                fix = "Name the whole file instead."
            raise _UnresolvedError(f"`{field}: {reference}`: {found.reason}. {fix}")
        if len(names := sorted({each.symbol for each in found.definitions})) > 1:
            raise _UnresolvedError(f"`{field}: {reference}` may be {' or '.join(names)}. Write it in full.")
        return found.definitions

    def _resolve(self, reference: str) -> Resolution:
        from owed.languages.syntax.references import resolve

        return resolve(self._sources, reference)

    def _markers(self, obligation_id: str) -> list[Marker]:
        if not (paths := self._mentions.get(obligation_id)):
            return []
        from owed.checks.markers import markers_in

        return [marker for path in paths for marker in markers_in(self._sources[path], obligation_id)]

    @cached_property
    def _sources(self) -> Sources:
        from owed.languages.syntax.references import Sources

        return Sources(self._tree)

    @cached_property
    def _mentions(self) -> dict[str, list[str]]:
        """By obligation id, the files of code whose text looks like a marker for it."""
        found = defaultdict(list)
        for path in self._candidates():
            if role_of(path) in ("code", None):
                for identifier in set(_MENTION.findall(self._tree.read(path))):
                    found[identifier.decode(errors="replace")].append(path)
        return found

    def _candidates(self) -> Iterable[str]:
        tree = self._tree
        unchanged = tree.blobs
        if tree.repository and len(unchanged) >= _FEWEST_FILES_FOR_GIT:
            with suppress(GitError):
                holding = set(tree.repository.holding(tree.root, "owed:"))
                return [path for path in tree.files if path in holding or path not in unchanged]
        return tree.files


def _marked(marker: Marker) -> Definition:
    if marker.definition is None:
        raise _UnresolvedError(
            f"{_describe(marker)} stands above no definition that can be read. "
            "Move it directly above one, or name the file in the rule's `Owner:`."
        )
    return marker.definition


def _describe(marker: Marker) -> str:
    return f"`owed: {marker.verb} {marker.obligation_id}` at {marker.path}:{marker.line}"


def _owned(definitions: Sequence[Definition]) -> Owned:
    first = definitions[0]
    source = "\n".join(found.text for found in definitions)
    return Owned(first.path, first.symbol, _digest(source.encode()), first.line)


def _digest(source: bytes) -> str:
    return hashlib.sha256(source.replace(b"\r\n", b"\n").removesuffix(b"\r")).hexdigest()
