"""What a run found failing, and what the contract says about each of those now."""

from collections.abc import Iterator

from msgspec.structs import replace

from owed.checks.protocol import Job
from owed.contract import terms
from owed.model.attempts import Attempts, Failure, FailureKey, Kind, Term, Terms
from owed.model.contract import Contract
from owed.model.obligations import ban_bullets
from owed.model.results import PatternMatch, Result
from owed.policy.attempts import counted
from owed.policy.limits import NOT_ALLOWED
from owed.policy.report import ContractReport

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
            else replace(failure, runs=before.runs, counted_on=before.counted_on)
        )
        failing[failure.key] = counted(held, job.options, job.tree_sha256)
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
