"""What a branch did to spec files. Scenarios go by their words, so one may be renumbered or moved."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from owed.checks.base import Versions, approved_revision, load_approved, present, spec_file_paths
from owed.checks.protocol import Job
from owed.contract.terms import step_text
from owed.errors import OwedError
from owed.model.contract import Contract, Scenario
from owed.model.names import is_archived, openspec_place, tasks_of
from owed.repo.changes import relative

_Item = tuple[str, ...]
"""One thing that a file asks: a requirement's words, a scenario's steps, or those with one row."""
_Asked = list[tuple[str, _Item, str]]
"""Each with its requirement's name, and what to say if it is lost."""


def content_of(scenario: Scenario) -> _Item:
    return tuple(map(step_text, scenario.steps)) or (scenario.title,)


def _asked(contract: Contract | OwedError | None) -> _Asked:
    if not isinstance(contract, Contract):
        return []
    names = {each.id: each.name.casefold() for each in contract.rules}
    found: _Asked = [
        (names[each.id], ("requirement", each.text), f"- requirement `{each.name}`: {each.text}")
        for each in contract.rules
        if each.text
    ]
    for each in contract.scenarios:
        rule, content = names.get(each.rule or "", ""), content_of(each)
        said = f"- scenario `{each.label or each.name}`"
        found.append((rule, content, f"{said}: {', '.join(content)}"))
        found += ((rule, (*content, row.text), f"{said}, its row {row.text}") for row in each.examples)
    return found


class SpecChanges:
    """Paths are from the code root."""

    def __init__(self, job: Job) -> None:
        self._job, self._versions = job, Versions(job)
        self._changed = frozenset(self._versions.changed)
        named = (relative(each.path.resolve(), job.tree.root) for each in job.contracts if each.origin)
        self.touched = sorted({*spec_file_paths(self._versions.changed), *self._changed.intersection(named)})

    def then(self, path: str) -> Contract | OwedError | None:
        revision, file = approved_revision(self._job), self._job.tree.root / path
        return load_approved(revision, file) if revision.is_file(file) else None

    def _now(self, path: str) -> Contract | OwedError:
        return present(self._job.tree, path)

    def is_in_hand(self, path: str) -> bool:
        """Archiving a change as it stood, and merging its deltas, puts nothing in hand."""
        tasks = tasks_of(Path(path))
        if path not in self._changed:
            return tasks is not None and tasks.as_posix() in self._changed
        change, capability = openspec_place(path)
        if tasks and is_archived(path) and (earlier := self._before_archiving(path)):
            pairs = ((earlier, path), (str(tasks_of(Path(earlier))), str(tasks)))
            return any(self._versions.approved(old) != self._versions.present(new) for old, new in pairs)
        merged = [each for name, each in self._deltas(capability) if is_archived(name)]
        if change or not merged or self.departures(path) or isinstance(self._now(path), OwedError):
            return True
        known = {item for each in (self.then(path), *merged) for _, item, _ in _asked(each)}
        return any(item not in known for _, item, _ in _asked(self._now(path)))

    def _before_archiving(self, path: str) -> str | None:
        alike = (each for each in self.touched if openspec_place(each) == openspec_place(path))
        return next((each for each in alike if not is_archived(each)), None)

    def _deltas(self, capability: str) -> Iterator[tuple[str, Contract]]:
        """Those that are open, or that this branch has archived."""
        for path in self._delta_paths:
            if openspec_place(path)[1] == capability and isinstance(delta := self._now(path), Contract):
                yield path, delta

    @cached_property
    def _delta_paths(self) -> list[str]:
        paths = (path for path in spec_file_paths(self._job.tree.files) if openspec_place(path)[0])
        return [
            path for path in paths if not is_archived(path) or (path in self._changed and not self.then(path))
        ]

    def retired(self, capability: str) -> set[str]:
        """The requirements that a delta removes or replaces."""
        origins = (delta.origin for _, delta in self._deltas(capability))
        return {name.casefold() for each in origins if each for name in (*each.removed, *each.modified)}

    def departures(self, path: str) -> list[str]:
        """What the file asked at the base, and no file asks now."""
        if path not in self.touched or is_archived(path):
            return []
        change, capability = openspec_place(path)
        kept, excused = self._kept[bool(change)], set() if change else self._excused(path, capability)
        asked = _asked(self.then(path))
        own = Counter(item for _, item, _ in _asked(self._now(path)))
        lines = []
        for rule, item, line in asked:
            own[item] -= 1
            if own[item] < 0 and kept[item] < 0 and rule not in excused:
                lines.append(line)
        return lines

    @cached_property
    def _kept(self) -> dict[bool, Counter[_Item]]:
        """How many more of each there are now, among deltas and among the other files."""
        kept: dict[bool, Counter[_Item]] = {True: Counter(), False: Counter()}
        for path in self.touched:
            counts = kept[bool(openspec_place(path)[0])]
            counts.update(item for _, item, _ in _asked(self._now(path)))
            counts.subtract(item for _, item, _ in _asked(self.then(path)))
        return kept

    def _excused(self, path: str, capability: str) -> set[str]:
        """The requirements that a delta removes, or that now ask all that a delta has for them."""
        found, now = set(), {item for _, item, _ in _asked(self._now(path))}
        for _, delta in self._deltas(capability):
            assert delta.origin
            found |= {name.casefold() for name in delta.origin.removed}
            earlier = {new.casefold(): old.casefold() for old, new in delta.origin.renamed}
            for name in map(str.casefold, delta.origin.modified):
                if now.issuperset(item for rule, item, _ in _asked(delta) if rule == name):
                    found |= {name, earlier.get(name, name)}
        return found
