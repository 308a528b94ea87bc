"""What a check is given, and what it gives back."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Protocol

from msgspec import Struct

from owed.contract.needs import Catalogue
from owed.model.claims import Ownership
from owed.model.contract import Contract, Scenario, Settings
from owed.model.facts import CaseKey, Fact, Key, ScenarioRun
from owed.model.plan import Plan
from owed.policy.scenarios import judge
from owed.ports.originals import Originals
from owed.repo.changes import ChangeSet
from owed.repo.fingerprint import Fingerprint
from owed.repo.tree import Tree
from owed.state.store import Store

Progress = Callable[[str], None]


class Share(Struct, frozen=True):
    """One shard's part of the work."""

    scenarios: frozenset[Key]
    is_first: bool
    """The first shard also runs the checks that need no scenario."""
    parts: Mapping[Key, tuple[int, int]] = {}
    """The scenarios of which it has only some cases. See `Replay.part`."""


class Job(Plan, frozen=True, kw_only=True):
    """A plan with what it takes to carry it out, and what has been run so far."""

    tree: Tree
    changes: ChangeSet | None
    """`None` when no change set was asked for."""
    originals: Originals
    catalogue: Catalogue
    ownerships: Mapping[tuple[Path, str], Ownership]
    """By contract and obligation id."""
    store: Store
    progress: Progress
    before: Fingerprint
    after: Fingerprint
    """The tree before and after the scenarios ran."""
    project: Settings = Settings()
    """How `owed check` runs the whole suite."""
    started: int
    """When the run began, in nanoseconds."""
    inputs: str = ""
    """The key of what the runs used besides the tree, once they are over. See `checks.inputs`."""
    runnable: tuple[Contract, ...] = ()
    """The contracts and the supporting ones, with each selector following a test that moved."""
    revisit: bool = False
    """It looks again at a state that was judged: it reuses what it can, and is no new attempt."""
    share: Share | None = None
    runs: Mapping[Key, ScenarioRun] = {}
    carried_cases: Mapping[Key, frozenset[CaseKey]] = {}
    """For `--resume`: the cases that wait until the failing ones of their scenario pass."""
    fresh: frozenset[Key] = frozenset()
    """Those of `runs` that ran just now."""
    unproven: frozenset[Key] = frozenset()
    """Known only to the checks of the last stage."""

    @property
    def tree_changed(self) -> bool:
        return self.after is not self.before and not self.after.only_adds_to(self.before)

    @property
    def files(self) -> Fingerprint:
        """What a run creates, such as a lock file, is there for the next run too, so proofs include it."""
        return self.before if self.tree_changed else self.after

    @property
    def tree_sha256(self) -> str:
        return self.files.digest

    @property
    def settings(self) -> list[Settings]:
        """All that says how the code is built and run."""
        return [self.project, *(each.settings for each in (*self.contracts, *self.supporting))]

    @property
    def is_wary(self) -> bool:
        """Whether to pay for the canary and the sandbox."""
        return bool(self.base or self.options.challenge)

    @property
    def passed(self) -> dict[Key, ScenarioRun]:
        """The runs that passed on this very code, and are yet to be questioned."""
        return {
            key: run
            for contract in self.runnable
            for scenario in contract.scenarios
            if (run := self.runs.get(key := (contract.path, scenario.name))) and not run.carried
            if judge(contract, scenario, run).verdict == "pass" and not self._is_in_suite(contract, scenario)
        }

    def _is_in_suite(self, contract: Contract, scenario: Scenario) -> bool:
        """Then `owed check` questions its tests with all the others, and need not do so twice."""
        is_same = contract.settings.test_command in (None, self.project.test_command)
        return contract.path in self.held and is_same and not scenario.cases


class Check(Protocol):
    """Met by a module that `registry.CHECKS` lists. It observes, and leaves the verdict to `policy/`."""

    def collect(self, job: Job) -> Iterable[Fact]: ...
