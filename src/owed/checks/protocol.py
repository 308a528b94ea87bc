"""What the pipeline hands to a layer, and what it gets back."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Protocol

from msgspec import Struct

from owed.contract.places import key_of
from owed.model.contract import Contract, Scenario
from owed.model.options import Options
from owed.model.results import Advice, NotChecked, Result
from owed.ports.originals import Originals
from owed.repo.changes import ChangeSet
from owed.repo.tree import Tree


class Job(Struct, frozen=True, kw_only=True):
    """Contracts judged together, so that one start of a runner serves them all."""

    contracts: tuple[Contract, ...]
    """For the layers that prove scenarios, each is cut down to those that must run."""
    supporting: tuple[Contract, ...] = ()
    """Other contracts, cut down to what `Needs:` asks of them."""
    named: frozenset[Path]
    """Paths of the contracts that were named on the command line, as opposed to found by `guard`."""
    spec_folder: Path | None = None
    """Where `guard` looked for contracts."""
    tree: Tree
    changes: ChangeSet | None
    """`None` when no change set was asked for."""
    originals: Originals
    options: Options
    tree_sha256: str
    """The tree's fingerprint before anything ran."""
    progress: Callable[[str], None]

    @property
    def base(self) -> str | None:
        """The approved revision, under `--base`."""
        return self.changes.base if self.changes else None


class Finding(Struct, frozen=True):
    contract: Contract | None
    """`None` for what concerns all the contracts at once, as `guard`'s boundaries do."""
    outcome: Result | NotChecked | Advice
    scenario: Scenario | None = None


class StoredFinding(Struct, frozen=True, omit_defaults=True):
    """A finding as JSON can hold it: the contract by its `key_of`, the scenario by its name."""

    contract: str | None
    scenario: str | None
    result: Result | None = None
    note: NotChecked | None = None
    advice: Advice | None = None


def stored(findings: Iterable[Finding], root: Path) -> tuple[StoredFinding, ...]:
    key = cache(lambda path: key_of(path, root))
    return tuple(
        StoredFinding(
            key(each.contract.path) if each.contract else None,
            each.scenario.name if each.scenario else None,
            each.outcome if isinstance(each.outcome, Result) else None,
            each.outcome if isinstance(each.outcome, NotChecked) else None,
            each.outcome if isinstance(each.outcome, Advice) else None,
        )
        for each in findings
    )


def restored(findings: Iterable[StoredFinding], contracts: Mapping[str, Contract]) -> Iterator[Finding]:
    scenarios = {(key, each.name): each for key in contracts for each in contracts[key].scenarios}
    for each in findings:
        if outcome := each.result or each.note or each.advice:
            key = each.contract or ""
            yield Finding(contracts.get(key), outcome, scenarios.get((key, each.scenario or "")))


class Layer(Protocol):
    """Met by a module."""

    def check(self, job: Job) -> Iterable[Finding]: ...
