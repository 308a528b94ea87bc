"""Holds the change set against the paths that the contracts allow and forbid."""

import os
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from owed.checks import change_scope
from owed.checks.protocol import Job
from owed.contract.bans import Ban, read_bans
from owed.contract.paths import Globs, composed, read_paths
from owed.languages.registry import all_names
from owed.model.contract import Boundary, Contract
from owed.model.facts import Fact, PathMatch, PathMatches, Unchecked
from owed.phrases import printable, shell_word
from owed.policy.limits import of_paths
from owed.repo.changes import Change, relative

_LAYER = "boundaries"
_TASKS_SHOWN = 2
_MANIFESTS = [name for names in all_names().values() for name in names.manifests]


class _Bullet:
    """A boundary, read for the paths that it names. They start at each of `roots`."""

    def __init__(self, contract: Contract, boundary: Boundary, job: Job) -> None:

        def exists(name: str) -> bool:
            if any(os.path.lexists(root / name) for root in self.roots):
                return True
            return any(name in path.split("/") for path in (job.changes.paths if job.changes else ()))

        self.forbids = boundary.forbids
        self.roots = _roots(contract, job)
        self.location = change_scope.location_of(contract, boundary.line, job)
        paths = read_paths(boundary.text, forbids=self.forbids, exists=exists)
        self.patterns, self._exceptions = paths.patterns, paths.exceptions

    @cached_property
    def _globs(self) -> tuple[Globs, Globs]:
        return (
            Globs(self.patterns, self.location, anywhere=self.forbids),
            Globs(self._exceptions, self.location, anywhere=not self.forbids),
        )

    def match(self, spellings: dict[Path, str]) -> str | None:
        patterns, exceptions = self._globs
        names = [spellings[root] for root in self.roots]
        for name in names:
            if pattern := patterns.first_match(name):
                return None if any(map(exceptions.first_match, names)) else pattern
        return None


def collect(job: Job) -> Iterator[Fact]:
    return (replace(fact, contract=change_scope.sole_contract(job)) for fact in _facts(job))


def _facts(job: Job) -> Iterator[Fact]:
    binding = {contract.path.resolve(): contract for contract in change_scope.binding_contracts(job)}
    judged = {contract.path.resolve(): contract for contract in job.contracts}
    in_hand = [judged[path] for path in map(Path.resolve, job.named) if path in judged]
    # Thirty finished tasks allow nearly everything between them, so they do not widen a named one's list.
    narrowed = any(each.category == "allow" for contract in in_hand for each in contract.boundaries)
    allowing = judged.keys() & binding.keys() if narrowed else judged.keys()
    bullets = []
    for path, contract in (binding | judged).items():
        for boundary in contract.boundaries:
            if boundary.category == "symbols" or path not in (binding if boundary.forbids else allowing):
                continue
            bullet = _Bullet(contract, boundary, job)
            if bullet.patterns:
                bullets.append(bullet)
            elif path in binding and not _bans_code(boundary):
                reason = (
                    f'{bullet.location}: "{boundary.text}" is not a rule about whole paths; review it by hand'
                )
                yield Unchecked(layer=_LAYER, reason=reason)
    if not any(contract.level == "task" for contract in in_hand):
        yield from _unenforced([contract for path, contract in judged.items() if path not in binding], job)
    if bullets:
        yield change_scope.nothing_to_judge(job, _LAYER, "the allowed and forbidden paths") or _matches(
            job, bullets
        )


def _unenforced(older: Sequence[Contract], job: Job) -> Iterator[Unchecked]:
    """An older task may be the one in hand, so a change that it forbids must not pass in silence."""
    if not job.changes or not job.changes.changes:
        return
    crossed: dict[str, list[tuple[Contract, str]]] = {}
    for contract in older:
        bullets = [_Bullet(contract, boundary, job) for boundary in contract.boundaries if boundary.forbids]
        bullets = [bullet for bullet in bullets if bullet.patterns]
        if bullets and (result := of_paths(_matches(job, bullets))).verdict == "fail":
            crossed.setdefault(result.reason, []).append((contract, result.location))
    for reason, ((contract, location), *others) in crossed.items():
        note = f"{location} is an older task's and does not bind ({reason})"
        if others:
            note += ", nor does " + ", ".join(place for _, place in others[:_TASKS_SHOWN])
        if hidden := len(others[_TASKS_SHOWN:]):
            note += f" or {hidden:,} more"
        yield Unchecked(
            layer=_LAYER,
            reason=f"{note}; if it is the task in hand, name it: owed guard {shell_word(contract.path)}",
        )


def _bans_code(boundary: Boundary) -> bool:
    """Such a bullet is for the structural layer to check."""

    bans = read_bans(boundary.text, negated=False) if boundary.forbids else ()
    return any(isinstance(ban, Ban) for ban in bans)


def _roots(contract: Contract, job: Job) -> tuple[Path, ...]:
    """The code root and, for a contract that lies outside it, the project around the two."""
    root, file = job.tree.root, contract.path.resolve()
    if file.is_relative_to(root):
        return (root,)
    top = job.tree.repository.top if job.tree.repository else None
    around = [folder for folder in (root, *root.parents) if not top or folder.is_relative_to(top)]
    package = (folder for folder in around if any((folder / name).exists() for name in _MANIFESTS))
    shared = (folder for folder in around if file.is_relative_to(folder))
    return tuple(dict.fromkeys((root, next(package, root), next(shared, root))))


def _matches(job: Job, bullets: Sequence[_Bullet]) -> PathMatches:
    allowed = [bullet for bullet in bullets if not bullet.forbids]
    ordered = sorted(bullets, key=lambda bullet: not bullet.forbids)
    roots = {root for bullet in bullets for root in bullet.roots}
    changes = {path: change for change in change_scope.judged_changes(job) for path in change.paths}

    def match(path: str) -> PathMatch:
        spellings = {root: composed(_seen_from(root, path, job.tree.root)) for root in roots}
        found = PathMatch(
            path=printable(path), change=printable(_how(path, changes[path])), match="unrestricted"
        )
        for bullet in ordered:
            if pattern := bullet.match(spellings):
                return replace(
                    found,
                    match="forbidden" if bullet.forbids else "allowed",
                    pattern=pattern,
                    location=bullet.location,
                )
        return replace(found, match="outside", location=allowed[0].location) if allowed else found

    return PathMatches(
        paths=tuple(map(match, sorted(changes))),
        allowed=tuple(dict.fromkeys(pattern for bullet in allowed for pattern in bullet.patterns)),
        allowing_contracts=len({bullet.location.rpartition(":")[0] for bullet in allowed}),
    )


def _seen_from(folder: Path, path: str, root: Path) -> str:
    return path if folder is root else relative(os.path.normpath(f"{root}/{path}"), folder)


def _how(path: str, change: Change) -> str:
    if change.old_path:
        return f"renamed to {change.path}" if path == change.old_path else f"renamed from {change.old_path}"
    return "" if change.status == "named" else change.status
