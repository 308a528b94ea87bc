"""What earlier attempts left: what failed under which terms, and the disputes and amendments."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from owed.checks.protocol import Job
from owed.contract import statements, terms
from owed.contract.places import key_of
from owed.model.attempts import Attempts, EditedFailure, Failure, FailureKey, Kind, Term, Terms
from owed.model.contract import Contract
from owed.model.obligations import ban_bullets
from owed.model.results import PatternMatch, Remark, Result
from owed.policy.attempts import counted
from owed.policy.limits import NOT_ALLOWED
from owed.policy.report import ContractReport
from owed.repo.tree import Tree
from owed.state.store import Store

_LAYER_OF: dict[Kind, str] = {
    "ban": "structural",
    "forbidden path": "boundaries",
    "allowed paths": "boundaries",
    "symbol": "symbols",
}


class Wording:
    """A contract as it is now."""

    def __init__(self, contract: Contract) -> None:
        self._contract = contract
        self._scenarios = {scenario.name: scenario for scenario in contract.scenarios}

    def terms(self, kind: Kind, name: str) -> Terms | None:
        """`None` if it has no such item."""
        contract = self._contract
        if kind == "scenario":
            scenario = self._scenarios.get(name)
            return terms.of_scenario(contract, scenario) if scenario else None
        if kind == "allowed paths":
            allowed = tuple(_flat(each.text) for each in contract.boundaries if each.category == "allow")
            return {"allowed": Term(allowed, "shrink")} if allowed else None
        if kind == "ban":
            for text, under_must_not in ban_bullets(contract).items():
                if _flat(text) == name:
                    return {"under": Term(("Must Not",) * under_must_not, "grow")}
            return None
        categories = ("symbols",) if kind == "symbol" else ("deny", "general")
        return {} if name in map(_flat, _bullets(contract, categories)) else None

    def departure(self, failure: Failure) -> list[str]:
        """How it has gone back on what failed: nothing, if it has not."""
        now = self.terms(failure.kind, failure.name)
        return [f"- {failure.title}"] if now is None else list(terms.differences(failure.terms, now))


def still_failing(job: Job, part: ContractReport, past: Attempts) -> list[Failure]:
    """What failed in this run, or earlier and has not been seen to pass since."""
    results = part.by_scenario
    failing = {
        key: each
        for key, each in past.failures.items()
        if key in past.edited or not _is_fixed(each, job, results.get(each.name))
    }
    for failure in _found_in(job, part):
        before = past.failures.get(failure.key, failure)
        # A changed one is still held to the terms under which it first failed.
        held = (
            before
            if failure.key in past.edited
            else replace(
                before, terms=failure.terms, inferred=failure.inferred, seen_by_vcs=failure.seen_by_vcs
            )
        )
        failing[failure.key] = counted(held, job.options, job.tree_sha256, results.get(failure.name))
    return list(failing.values())


def _found_in(job: Job, part: ContractReport) -> Iterator[Failure]:
    optional, wording = part.contract.optional_scenarios, Wording(part.contract)
    for result in part.scenarios:
        if result.verdict == "fail" and (name := result.scenario_name) not in optional:
            inferred = result.provenance == "inferential"
            yield Failure(
                kind="scenario", name=name, terms=wording.terms("scenario", name) or {}, inferred=inferred
            )
    for result in part.checks:
        for kind, name in _items(result, part.contract) if result.verdict == "fail" else ():
            # Under guard, a shared result may be about another contract's bullet.
            if (now := wording.terms(kind, name)) is not None:
                yield Failure(kind=kind, name=name, terms=now, seen_by_vcs=not job.options.changes)


def _is_fixed(failure: Failure, job: Job, result: Result | None) -> bool:
    """For one that did not fail in this run: whether the run looked. `result` is its scenario's."""
    if failure.kind == "scenario":
        if result is None or not result.rechecked or result.verdict not in ("pass", "pending_review"):
            return False
        return failure.inferred or result.provenance == "computational"
    layer = _LAYER_OF[failure.kind]
    if layer == "boundaries" and (job.changes is None or (failure.seen_by_vcs and job.options.changes)):
        return False
    return layer in job.options.layers


def _items(result: Result, contract: Contract) -> Iterator[FailureKey]:
    failed = {step.step_text for step in result.step_results if step.verdict == "fail"}
    if result.layer == "structural":
        yield from (("ban", _flat(text)) for text in sorted(failed))
    elif result.layer == "symbols":
        yield from (("symbol", _flat(text)) for text in sorted(failed))
    elif result.layer == "boundaries":
        from owed.contract.paths import read_paths

        matches = (each for each in result.evidence if isinstance(each, PatternMatch))
        crossed = {each.pattern for each in matches if not failed.isdisjoint(each.locations)}
        if NOT_ALLOWED in crossed:
            yield "allowed paths", ""
        for text in _bullets(contract, ("deny", "general")):
            if not crossed.isdisjoint(read_paths(text, forbids=True, exists=lambda _: True).patterns):
                yield "forbidden path", _flat(text)


def _bullets(contract: Contract, categories: tuple[str, ...]) -> list[str]:
    return [
        each.text for owner in contract.lineage for each in owner.boundaries if each.category in categories
    ]


def _flat(text: str) -> str:
    return " ".join(text.split())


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


def collect(job: Job) -> dict[Path, Attempts]:
    watches, contracts = Watches(job.tree), job.contracts
    orphans = [(orphan, renamed_to(orphan, contracts)) for orphan in watches.orphans()]
    # Only a run of all contracts misses one, and it says so once.
    reporter = None if len(contracts) == 1 and contracts[0].path in job.named else contracts[0]

    def of(contract: Contract) -> Attempts:
        own = watches.of(contract.path)
        failures = {failure.key: failure for failure in (own.failures if own else ())}
        edited, deleted, former_paths = _edited(failures.values(), contract), {}, []
        for orphan, successor in orphans:
            if successor is None and contract is reporter and watches.is_near(orphan, contract):
                deleted[orphan.path] = orphan.failures
            elif successor is contract:
                # While it differs it stays under its old name, so that putting that file back fixes it.
                if changed := _edited(orphan.failures, contract):
                    edited |= changed
                else:
                    failures = {failure.key: failure for failure in orphan.failures} | failures
                    former_paths.append(orphan.path)
        said = statements.read(contract.path)
        return Attempts(
            failures=failures,
            edited=edited,
            deleted=deleted,
            former_paths=tuple(former_paths),
            # Two branches may each have disputed the same scenario.
            disputes=tuple({each.scenario: each for each in said.open_disputes.values()}.values()),
            remarks=tuple(_remarks(said, contract)),
        )

    return {contract.path: of(contract) for contract in contracts}


def _edited(failures: Iterable[Failure], contract: Contract) -> dict[FailureKey, EditedFailure]:
    wording = Wording(contract)
    return {
        each.key: EditedFailure(each, removed=wording.terms(*each.key) is None, diff=tuple(lines))
        for each in failures
        if (lines := wording.departure(each))
    }


def _remarks(said: statements.Statements, contract: Contract) -> Iterator[Remark]:
    for key, dispute in said.disputes.items():
        yield Remark(
            "dispute", dispute.scenario, dispute.reason + " (settled by an amendment)" * (key in said.settled)
        )
    yield from (Remark("amendment", None, each.reason) for each in said.amendments.values())
    for parent in contract.parents:
        for each in statements.read(parent.path).amendments.values():
            yield Remark("amendment", None, f"{each.reason} (in {parent.path.name})")
