"""Holds the change set against the paths that the contracts allow and forbid."""

import os
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path

from msgspec import Struct

from owed.checks import change_scope
from owed.checks.protocol import Finding, Job
from owed.contract.globs import Globs, composed
from owed.languages.registry import all_names
from owed.model.contract import Boundary, Contract
from owed.model.results import NotChecked, PatternMatch, Result, StepResult, check_result
from owed.phrases import first_lines, first_names, printable
from owed.repo.changes import Change, relative

_LAYER = "boundaries"
_TITLE = "explicit change set respects declared paths"
NOT_ALLOWED = "<allowed-boundaries>"
_PATHS_SHOWN = 10
_TASKS_SHOWN = 2
_MANIFESTS = [name for names in all_names().values() for name in names.manifests]


class _Bullet:
    """A boundary, read for the paths that it names. They start at each of `roots`."""

    def __init__(self, contract: Contract, boundary: Boundary, job: Job) -> None:
        from owed.contract.path_bullets import read_paths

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


class _Ruling(Struct, frozen=True):
    path: str
    holds: bool
    pattern: str
    reason: str
    location: str = ""


def check(job: Job) -> Iterable[Finding]:
    if any(owner.boundaries for contract in job.contracts for owner in contract.lineage):
        return [Finding(change_scope.sole_contract(job), outcome) for outcome in _outcomes(job)]
    return ()


def _outcomes(job: Job) -> Iterator[Result | NotChecked]:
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
                yield NotChecked(_LAYER, reason)
    if not any(contract.level == "task" for contract in in_hand):
        yield from _unenforced([contract for path, contract in judged.items() if path not in binding], job)
    if bullets:
        yield change_scope.nothing_to_judge(job, _LAYER, "the allowed and forbidden paths") or _judge(
            job, bullets
        )


def _unenforced(older: Sequence[Contract], job: Job) -> Iterator[NotChecked]:
    """An older task may be the one in hand, so a change that it forbids must not pass in silence."""
    if not job.changes or not job.changes.changes:
        return
    crossed: dict[str, list[tuple[Contract, str]]] = {}
    for contract in older:
        bullets = [_Bullet(contract, boundary, job) for boundary in contract.boundaries if boundary.forbids]
        bullets = [bullet for bullet in bullets if bullet.patterns]
        if bullets and (result := _judge(job, bullets)).verdict == "fail":
            crossed.setdefault(result.reason, []).append((contract, result.location))
    for reason, ((contract, location), *others) in crossed.items():
        note = f"{location} is an older task's and does not bind ({reason})"
        if others:
            note += ", nor does " + ", ".join(place for _, place in others[:_TASKS_SHOWN])
        if hidden := len(others[_TASKS_SHOWN:]):
            note += f" or {hidden:,} more"
        yield NotChecked(_LAYER, f"{note}; if it is the task in hand, name it: owed guard {contract.path}")


def _bans_code(boundary: Boundary) -> bool:
    """Such a bullet is for the structural layer to check."""
    from owed.contract.bans import Ban, read_bans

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


def _judge(job: Job, bullets: Sequence[_Bullet]) -> Result:
    forbidden = [bullet for bullet in bullets if bullet.forbids]
    allowed = [bullet for bullet in bullets if not bullet.forbids]
    roots = {root for bullet in bullets for root in bullet.roots}
    changes = {path: change for change in change_scope.judged_changes(job) for path in change.paths}
    rulings = []
    for path in sorted(changes):
        spellings = {root: composed(_seen_from(root, path, job.tree.root)) for root in roots}
        rulings.append(_ruling_on(path, spellings, forbidden, allowed))
    return _result(rulings, changes, allowed)


def _seen_from(folder: Path, path: str, root: Path) -> str:
    return path if folder is root else relative(os.path.normpath(f"{root}/{path}"), folder)


def _ruling_on(
    path: str, spellings: dict[Path, str], forbidden: Sequence[_Bullet], allowed: Sequence[_Bullet]
) -> _Ruling:
    for bullet in forbidden:
        if pattern := bullet.match(spellings):
            return _Ruling(path, False, pattern, f"is forbidden by `{pattern}`", bullet.location)
    for bullet in allowed:
        if pattern := bullet.match(spellings):
            return _Ruling(path, True, pattern, f"is allowed by `{pattern}`")
    if allowed:
        return _Ruling(path, False, NOT_ALLOWED, "is outside the allowed paths", allowed[0].location)
    return _Ruling(path, True, "", "is not forbidden")


def _result(rulings: Sequence[_Ruling], changes: dict[str, Change], allowed: Sequence[_Bullet]) -> Result:
    steps = tuple(
        StepResult(printable(each.path), "pass" if each.holds else "fail", each.reason) for each in rulings
    )
    evidence = tuple(
        PatternMatch(
            pattern=each.pattern, matched=each.pattern != NOT_ALLOWED, locations=(printable(each.path),)
        )
        for each in rulings
        if each.pattern
    )
    broken = [ruling for ruling in rulings if not ruling.holds]
    if not broken:
        return check_result(_LAYER, _TITLE, "pass", steps=steps, evidence=evidence)
    lines = first_lines([_describe(ruling, changes[ruling.path]) for ruling in broken], _PATHS_SHOWN)
    reason = lines.pop() if len(broken) == 1 else f"{len(broken)} changed paths cross the boundaries"
    if any(ruling.pattern == NOT_ALLOWED for ruling in broken):
        patterns = list(dict.fromkeys(pattern for bullet in allowed for pattern in bullet.patterns))
        files = {bullet.location.rpartition(":")[0] for bullet in allowed}
        by = f" by {len(files):,} contracts together" if len(files) > 1 else ""
        lines.append(f"allowed{by}: {first_names(patterns, _PATHS_SHOWN)}")
    return check_result(
        _LAYER,
        _TITLE,
        "fail",
        reason=reason,
        excerpt="\n".join(lines),
        next="undo what crosses the boundaries, or ask the contract's author to widen them",
        location=broken[0].location,
        steps=steps,
        evidence=evidence,
    )


def _describe(ruling: _Ruling, change: Change) -> str:
    how = "" if change.status == "named" else f" ({change.status})"
    if change.old_path:
        how = (
            f" (renamed to {change.path})"
            if ruling.path == change.old_path
            else f" (renamed from {change.old_path})"
        )
    return f"{printable(ruling.path + how)} {ruling.reason}".replace("\n", r"\n")
