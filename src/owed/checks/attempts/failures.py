"""What a run found failing, and what the contract says about each of those now."""

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from owed.checks import bans, boundaries
from owed.checks.protocol import Job
from owed.contract import terms
from owed.contract.terms import Term, Terms
from owed.model.contract import Contract
from owed.model.results import PatternMatch, Result
from owed.policy.judgement import Judgement

Kind = Literal["scenario", "ban", "forbidden path", "allowed paths", "symbol"]
Key = tuple[Kind, str]

_LAYER_OF: dict[Kind, str] = {
    "ban": "structural",
    "forbidden path": "boundaries",
    "allowed paths": "boundaries",
    "symbol": "symbols",
}


class Failure(Struct, frozen=True, kw_only=True):
    kind: Kind
    name: str
    """A scenario's name, or a bullet's text."""
    terms: Terms
    runs: int = 0
    """How many times in a row it failed."""
    counted_on: str | None = None
    """The tree's fingerprint at the last of those."""
    inferred: bool = False
    seen_by_vcs: bool = False
    """The change set that showed it was not one of paths named by hand."""

    @property
    def key(self) -> Key:
        return self.kind, self.name

    @property
    def title(self) -> str:
        if self.kind == "allowed paths":
            return "the list of allowed paths"
        return f"scenario `{self.name}`" if self.kind == "scenario" else f"{self.kind} {self.name}"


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
            for bullet in bans.bullets_of(contract):
                if _flat(bullet.text) == name:
                    return {"under": Term(("Must Not",) * bullet.under_must_not, "grow")}
            return None
        categories = ("symbols",) if kind == "symbol" else ("deny", "general")
        return {} if name in map(_flat, _bullets(contract, categories)) else None

    def departure(self, failure: Failure) -> list[str]:
        """How it has gone back on what failed: nothing, if it has not."""
        now = self.terms(failure.kind, failure.name)
        return [f"- {failure.title}"] if now is None else list(terms.differences(failure.terms, now))


def found_in(job: Job, judgement: Judgement) -> Iterator[Failure]:
    optional, wording = judgement.optional, Wording(judgement.contract)
    for result in judgement.scenarios:
        if result.verdict == "fail" and (name := result.scenario_name) not in optional:
            inferred = result.provenance == "inferential"
            yield Failure(
                kind="scenario", name=name, terms=wording.terms("scenario", name) or {}, inferred=inferred
            )
    for result in judgement.checks:
        for kind, name in _items(result, judgement.contract) if result.verdict == "fail" else ():
            # Under guard, a shared result may be about another contract's bullet.
            if (now := wording.terms(kind, name)) is not None:
                yield Failure(kind=kind, name=name, terms=now, seen_by_vcs=not job.options.changes)


def is_mended(failure: Failure, job: Job, result: Result | None) -> bool:
    """For one that did not fail in this run: whether the run looked. `result` is its scenario's."""
    if failure.kind == "scenario":
        if result is None or not result.rechecked or result.verdict not in ("pass", "pending_review"):
            return False
        return failure.inferred or result.provenance == "computational"
    layer = _LAYER_OF[failure.kind]
    if layer == "boundaries" and (job.changes is None or (failure.seen_by_vcs and job.options.changes)):
        return False
    return layer in job.options.layers


def _items(result: Result, contract: Contract) -> Iterator[Key]:
    failed = {step.step_text for step in result.step_results if step.verdict == "fail"}
    if result.layer == "structural":
        yield from (("ban", _flat(text)) for text in sorted(failed))
    elif result.layer == "symbols":
        yield from (("symbol", _flat(text)) for text in sorted(failed))
    elif result.layer == "boundaries":
        from owed.contract.path_bullets import read_paths

        matches = (each for each in result.evidence if isinstance(each, PatternMatch))
        crossed = {each.pattern for each in matches if not failed.isdisjoint(each.locations)}
        if boundaries.NOT_ALLOWED in crossed:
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
