"""Takes a caller's decisions through the gate that asked for them."""

import os
import shlex
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from owed.app import ai_requests, operations
from owed.checks.ai.memory import NOT_KEPT, AiMemory, Asked, Kept, spec_path
from owed.checks.ai.reading import spelled_as_in
from owed.contract import places
from owed.contract.load import load_contract
from owed.contract.mistakes import did_you_mean
from owed.model.contract import Contract
from owed.model.decision import Decision, Unapplied
from owed.model.options import Options
from owed.model.results import AiAnalysis, NotChecked
from owed.phrases import first_names, one_line, printable
from owed.policy.ai import LAYER, obstacle
from owed.policy.findings import with_findings
from owed.policy.report import ContractReport, Report
from owed.repo.changes import relative
from owed.repo.tree import Tree
from owed.state.own_files import set_aside, tree_fingerprint

_CHANGES_NAMED = 3


class Resolution(Struct, frozen=True):
    report: Report
    unapplied: tuple[Unapplied, ...]


def resolve(
    spec: Path,
    code: Path,
    decisions: Sequence[Decision],
    *,
    source: Path | None = None,
    min_confidence: float | None = None,
    progress: Callable[[str], None] = lambda _: None,
) -> Resolution:
    """`source` is the file that the decisions came from, which then counts as no change."""
    root, contract = places.open_tree(code).root, load_contract(spec)
    names = {scenario.name for scenario in contract.scenarios}
    decisions = [spelled_as_in(names, decision) for decision in decisions]
    # Otherwise any file that holds `[]` could be hidden from the boundaries.
    if source and any(decision.scenario_name in names for decision in decisions):
        set_aside(root, source)
    memory = AiMemory(root, contract)
    asked = memory.asked()
    before = tree_fingerprint(Tree(root))
    stale = _staleness(asked, memory, root, source) if asked else _lost_request(contract, root)
    counts = Counter(decision.scenario_name for decision in decisions)
    offered = () if stale else tuple(each for each in decisions if counts[each.scenario_name] == 1)

    options = gate_that_asked(contract, code) or Options(code=code)
    options = replace(options, ai_mode="caller", ai_decisions=offered)
    if min_confidence is not None:
        options = replace(options, min_confidence=min_confidence)
    report = operations.revisit(spec, options, progress, saves=True)
    part = report.sole

    refusals = {name: stale or _refusal(part, name, count) for name, count in counts.items()}
    unapplied = tuple(Unapplied(name, reason) for name, reason in refusals.items() if reason)
    notes = [
        NotChecked(LAYER, f"the decision on `{one_line(each.scenario_name)}` was not applied: {each.reason}")
        for each in unapplied
    ]
    if applied := [Kept(decision) for decision in offered if not refusals[decision.scenario_name]]:
        after = tree_fingerprint(Tree(root))
        if not memory.keep((after if after.only_adds_to(before) else before).digest, applied):
            notes.append(NOT_KEPT)
    if stale or not part.ai_requests_file:
        report = with_findings(replace(report, contracts=(_asking_again(part),)))
    return Resolution(report.noting(notes), unapplied)


def gate_that_asked(contract: Contract, code: Path) -> Options | None:
    """A run since then, with other flags, must not loosen it. Where none asked, the latest run's."""
    asked = AiMemory(code.resolve(), contract).asked()
    return Options.from_flags(asked.flags if asked else None, code) or operations.last_options(
        contract.path, code
    )


def _staleness(asked: Asked, memory: AiMemory, root: Path, source: Path | None) -> str | None:
    if asked.contract_sha256 != memory.contract_sha256:
        return "the contract has changed since the request"
    now = ai_requests.files_now(root)
    changed = {path for path, entry in now.items() if asked.files.get(path) != entry}
    # A file that is still there and no longer counts has been set aside.
    changed |= {path for path in asked.files.keys() - now.keys() if not os.path.lexists(root / path)}
    if source:
        changed.discard(printable(relative(source.resolve(), root)))
    if not changed:
        return None
    return f"the code has changed since the request ({first_names(sorted(changed), _CHANGES_NAMED)})"


def _lost_request(contract: Contract, root: Path) -> str | None:
    path = spec_path(contract, root)
    if any(request.spec_path == path for request in ai_requests.listed(root)):
        return "the record in .owed/ of the run that asked is missing or damaged"
    return None


def _refusal(part: ContractReport, name: str, count: int) -> str | None:
    if part.refusal:
        return part.refusal
    scenarios = {scenario.name: scenario for scenario in part.contract.scenarios}
    if name not in scenarios:
        if any(check.scenario_name == name for check in part.checks):
            return "it is one of the gate's own checks, which no decision overrules"
        return f"the contract has no such scenario.{did_you_mean(name, scenarios)}".removesuffix(".")
    if count > 1:
        return f"there are {count} decisions on it; keep the one that is meant"
    result = part.by_scenario[name]
    if any(isinstance(evidence, AiAnalysis) for evidence in result.evidence):
        return None
    return obstacle(scenarios[name], result) or result.reason


def _asking_again(part: ContractReport) -> ContractReport:
    """Where there is no request to answer, or only a stale one, the next step is to get one."""
    options, usual = part.options, Options().flags
    words = ["owed", "lifecycle", str(part.contract.path), "--code", str(options.code)]
    words += [f"--change={path}" for path in options.changes]
    for name, value in options.flags.items():
        if name != "changes" and value != usual[name]:
            flag = f"--{name.replace('_', '-')}"
            words += [flag] if value is True else [flag, str(value)]
    action = f"get fresh requests, and judge those: {shlex.join(words)}"
    scenarios = tuple(
        result
        if result.provenance == "inferential" or obstacle(scenario, result)
        else replace(result, next=action)
        for scenario, result in zip(part.contract.scenarios, part.scenarios, strict=False)
    )
    return replace(part, scenarios=scenarios)
