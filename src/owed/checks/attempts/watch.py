"""What is remembered, under `.owed/`, of a contract that has something failing."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from owed.contract import statements
from owed.contract.places import key_of
from owed.model.attempts import Failure
from owed.model.contract import Contract
from owed.repo.tree import Tree
from owed.state.store import Store


class Watch(Struct, frozen=True, kw_only=True):
    path: str
    """The contract's, from the code root."""
    name: str
    branch: str | None
    failures: tuple[Failure, ...]
    amendments: dict[str, tuple[str, ...]]
    """The ids that the contract and each parent had then. Any other amendment came after the failures."""


class Watches:
    def __init__(self, tree: Tree) -> None:
        self._root, self._tree = tree.root, tree
        self._store = Store(tree.root)

    def of(self, contract: Path) -> Watch | None:
        watch = self._store.read("discipline", key_of(contract, self._root), Watch)
        return self._in_force(watch) if watch else None

    def orphans(self) -> list[Watch]:
        """Those whose contract is no longer where it was."""
        gone = (
            watch
            for watch in self._store.read_all("discipline", Watch)
            if not (self._root / watch.path).is_file()
        )
        return sorted(filter(None, map(self._in_force, gone)), key=lambda watch: watch.path)

    def is_near(self, orphan: Watch, contract: Contract) -> bool:
        """A contract that was once tried from a scratch folder is none of the project's."""
        folder = (self._root / orphan.path).resolve().parent
        return folder.is_relative_to(self._root) or folder == contract.path.resolve().parent

    def keep(self, contract: Contract, failures: Sequence[Failure]) -> None:
        key = key_of(contract.path, self._root)
        if not failures:
            # Another branch's failures are still there when it is checked out again.
            if (watch := self._store.read("discipline", key, Watch)) and self._is_here(watch):
                self.forget(key)
            return
        known = {
            key_of(each.path, self._root): tuple(statements.read(each.path).amendments)
            for each in contract.lineage
        }
        branch = self._tree.repository.branch if self._tree.repository else None
        watch = Watch(path=key, name=contract.name, branch=branch, failures=tuple(failures), amendments=known)
        self._store.write("discipline", key, watch)

    def forget(self, key: str) -> None:
        self._store.discard("discipline", key)

    def _is_here(self, watch: Watch) -> bool:
        """Checking out other work changes contracts too, and that is nobody's edit."""
        return not (watch.branch and self._tree.repository) or self._tree.repository.builds_on(watch.branch)

    def _in_force(self, watch: Watch) -> Watch | None:
        """An amendment counts wherever it was made, so one that arrives by `git pull` does too."""
        if not self._is_here(watch):
            return None
        amended = {
            path
            for path, known in watch.amendments.items()
            if statements.read(self._root / path).amendments.keys() - known
        }
        if watch.path in amended:
            return None
        # A parent's speaks for what a parent can say.
        inherited = ("ban", "forbidden path", "symbol") if amended else ()
        failures = tuple(failure for failure in watch.failures if failure.kind not in inherited)
        return replace(watch, failures=failures) if failures else None


def renamed_to(orphan: Watch, contracts: Sequence[Contract]) -> Contract | None:
    """The contract that a vanished one was renamed to, as far as a likeness can tell."""
    failed = [failure for failure in orphan.failures if failure.kind == "scenario"]
    names = {failure.name for failure in failed}
    tests = {test for failure in failed if "Test" in failure.terms for test in failure.terms["Test"].values}

    def likeness(contract: Contract) -> int:
        shared = sum(
            scenario.name in names or bool(scenario.selector and scenario.selector.filter in tests)
            for scenario in contract.scenarios
        )
        return 2 * shared + (contract.name == orphan.name)

    best = max(contracts, key=likeness, default=None)
    return best if best and likeness(best) else None
