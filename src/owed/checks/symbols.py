"""Symbols: each bullet under `### Symbols` must name a definition that is in the code."""

import re
from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec.structs import replace

from owed.checks.protocol import Finding, Job
from owed.model.contract import Boundary, Contract
from owed.model.results import PatternMatch, Result, StepResult, Verdict, check_result
from owed.repo.tree import Tree

if TYPE_CHECKING:
    from owed.languages.rust.crates import Crates
    from owed.languages.syntax.model import Resolution
    from owed.languages.syntax.references import Sources

# agent-spec's name for this result, which its users' scripts look for.
_NAME = "[atlas-symbols] contract symbols resolve in a fresh graph"
_FORMS = "write path::symbol, or rust-atlas: crate::item"
_VERDICTS: dict[str, Verdict] = {"missing": "fail", "unknown": "uncertain"}
_PATTERNS = {"missing": "atlas-symbol-missing", "unknown": "symbol-unresolved"}


class _Resolver:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree

    @cached_property
    def _sources(self) -> "Sources":
        from owed.languages.syntax.references import Sources

        return Sources(self._tree)

    @cached_property
    def _crates(self) -> "Crates":
        from owed.languages.rust.crates import Crates

        return Crates(self._sources)

    def resolve(self, bullet: str) -> "Resolution":
        from owed.languages.syntax.model import Resolution
        from owed.languages.syntax.references import resolve

        # A remark may follow the reference.
        text = re.split(r"\s+(?:[-–—]+\s|[(#])|（", bullet.replace("`", ""))[0].strip()
        provider = re.match(r"([\w-]+)\s*[:：](?!:)\s*(.*)", text)
        if provider and provider[1] == "rust-atlas":
            return self._crates.resolve(provider[2])
        if provider:
            return Resolution("unknown", reason=f"{provider[1]} is no known provider: {_FORMS}")
        path = text.partition("::")[0]
        if not re.search(r"[./]", path) and path not in self._sources.paths:
            return Resolution("unknown", reason=f"it names no file: {_FORMS}")
        return resolve(self._sources, text)


def check(job: Job) -> Iterable[Finding]:
    resolver = _Resolver(job.tree)
    for contract in job.contracts:
        bullets = [boundary for boundary in contract.boundaries if boundary.category == "symbols"]
        if bullets:
            yield Finding(
                contract, _judge(contract, [(item, resolver.resolve(item.text)) for item in bullets])
            )


def _judge(contract: Contract, resolved: "list[tuple[Boundary, Resolution]]") -> Result:
    steps = tuple(
        StepResult(bullet.text, _VERDICTS.get(found.status, "pass"), _describe(found))
        for bullet, found in resolved
    )
    wrong = [(bullet, found) for bullet, found in resolved if found.status in _VERDICTS]
    if not wrong:
        return replace(check_result("symbols", "", "pass", steps=steps), scenario_name=_NAME)
    missing = any(found.status == "missing" for _, found in wrong)
    result = check_result(
        "symbols",
        "",
        "fail" if missing else "uncertain",
        reason=f"{len(wrong)} of {len(resolved)} symbols did not resolve",
        excerpt="\n".join(f"{step.step_text}: {step.reason}" for step in steps if step.verdict != "pass"),
        next=(
            "Define what is missing, or correct its name under ### Symbols."
            if missing
            else "Name a definition that can be read under ### Symbols, or mend the code around it."
        ),
        location=f"{contract.path}:{wrong[0][0].line}",
        evidence=tuple(
            PatternMatch(pattern=_PATTERNS[found.status], matched=True, locations=(bullet.text,))
            for bullet, found in wrong
        ),
        steps=steps,
    )
    return replace(result, scenario_name=_NAME)


def _describe(found: "Resolution") -> str:
    if found.status in _VERDICTS:
        return found.reason + (f"; nearest: {', '.join(found.nearest)}" if found.nearest else "")
    places = ", ".join(definition.location for definition in found.definitions)
    if found.status == "found":
        return f"defined at {places}" if places else "it exists"
    return (
        f"{len(found.definitions)} {'overloads' if found.status == 'overloaded' else 'definitions'}: {places}"
    )
