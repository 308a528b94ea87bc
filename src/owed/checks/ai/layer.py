"""Puts decisions in the place of missing tests, and says which are still wanted."""

import os
import shlex
from collections.abc import Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from owed.checks.ai.memory import AiMemory
from owed.checks.ai.request import Request
from owed.checks.protocol import Job
from owed.model.contract import Contract, Scenario
from owed.model.decision import UNKNOWN_MODEL, Decision
from owed.model.results import AiAnalysis, NotChecked, Result, Verdict, overruled
from owed.phrases import one_line

LAYER = "ai"
REQUESTS_FILE = ".agent-spec/pending-ai-requests.json"
NOT_KEPT = NotChecked(LAYER, "the decisions could not be written to .owed/, so the next run will lack them")


class Review(Struct, frozen=True):
    results: dict[str, Result]
    not_checked: tuple[NotChecked, ...] = ()
    pending: tuple[Request, ...] = ()


def review(job: Job, contract: Contract, results: Mapping[str, Result]) -> Review:
    reviewed, options = dict(results), job.options
    untested = [scenario for scenario in contract.scenarios if not obstacle(scenario, results[scenario.name])]
    # Another contract takes part only to close an obligation, which inference cannot do.
    if not untested or any(contract.path == other.path for other in job.supporting):
        return Review(reviewed)
    decided = _decided(job, contract)
    for scenario in untested:
        if decision := decided.get(scenario.name):
            reviewed[scenario.name] = _applied(results[scenario.name], decision, options.min_confidence)
        elif options.asks_ai and scenario.review == "ai" and not scenario.selector:
            reviewed[scenario.name] = replace(results[scenario.name], reason="it is left to a model")
    undecided = [scenario for scenario in untested if scenario.name not in decided]
    if options.ai_mode == "caller":
        # A doubt is worth asking about again, though not in the very run that brings it.
        doubted = [each for each in untested if reviewed[each.name].verdict in ("skip", "uncertain")]
        return _ask_caller(job, contract, doubted if options.ai_decisions is None else undecided, reviewed)
    if options.ai_mode == "command" and undecided:
        return _ask_back_end(job, contract, undecided, reviewed)
    if options.ai_mode == "stub":
        for scenario in undecided:
            result = reviewed[scenario.name]
            reviewed[scenario.name] = _unjudged(result, "stub", "no model was asked", result.next)
    return Review(reviewed)


def obstacle(scenario: Scenario, result: Result) -> str | None:
    """Why no decision may stand in for this result."""
    if scenario.review == "human":
        return "it has `Review: human`, so only a person can accept it"
    if scenario.cases:
        return "it has cases, and only running them can judge it"
    if not result.missing_test or result.verdict != "skip":
        return f"its test is not missing, so its own verdict stands: {result.verdict}"
    return None


def _decided(job: Job, contract: Contract) -> dict[str, Decision]:
    options = job.options
    # Anybody can write local state, so a run against a base reads it only when told to.
    if options.ai_mode == "off" or (options.ai_mode is None and options.base is not None):
        return {}
    kept = AiMemory(job.tree.root, contract).decisions(job.tree_sha256)
    if options.ai_mode == "command":
        from owed.checks.ai.back_end import identity

        sources = (None, identity(options))
        kept = {name: entry for name, entry in kept.items() if entry.back_end in sources}
    decisions = (*(entry.decision for entry in kept.values()), *(options.ai_decisions or ()))
    return {decision.scenario_name: decision for decision in decisions}


def _requests(
    job: Job, contract: Contract, scenarios: Sequence[Scenario], results: Mapping[str, Result]
) -> tuple[Request, ...]:
    from owed.checks.ai.context import request_for

    return tuple(request_for(job, contract, each, results[each.name].reason) for each in scenarios)


def _ask_caller(
    job: Job, contract: Contract, scenarios: Sequence[Scenario], results: dict[str, Result]
) -> Review:
    folder = (job.tree.root / REQUESTS_FILE).parent
    if scenarios and not os.access(f"{folder}/." if folder.exists() else job.tree.root, os.W_OK):
        return Review(results, (NotChecked(LAYER, f"the requests could not be written to {REQUESTS_FILE}"),))
    spec, code = shlex.quote(str(contract.path)), job.options.code
    action = f"judge the requests in {code / REQUESTS_FILE}, then: owed resolve-ai {spec}"
    action += f" --code {shlex.quote(str(code))} --decisions decisions.json"
    waiting = {scenario.name: replace(results[scenario.name], next=action) for scenario in scenarios}
    return Review(results | waiting, pending=_requests(job, contract, scenarios, results))


def _ask_back_end(
    job: Job, contract: Contract, scenarios: Sequence[Scenario], results: dict[str, Result]
) -> Review:
    from owed.checks.ai import back_end

    answers, kept = back_end.consult(job, contract, _requests(job, contract, scenarios, results))
    for scenario, answer in zip(scenarios, answers, strict=True):
        result = results[scenario.name]
        if isinstance(answer, Decision):
            results[scenario.name] = _applied(result, answer, job.options.min_confidence)
        else:
            failed = _unjudged(result, "command", answer.reason, answer.next)
            results[scenario.name] = replace(failed, excerpt=answer.excerpt)
    return Review(results, () if kept else (NOT_KEPT,))


def _applied(result: Result, decision: Decision, minimum: float) -> Result:
    verdict, action = decision.verdict, f"bind `{result.scenario_name}` to a test that exists and passes"
    model = "a model" if decision.model == UNKNOWN_MODEL else decision.model
    reason = f"{model} infers `{verdict}` at confidence {decision.confidence:g}"
    # `pending_review` lets a run through too, so it needs as much confidence as a pass.
    if verdict in ("pass", "pending_review") and not decision.confidence >= minimum:
        verdict, reason = "uncertain", f"{reason}, under the minimum of {minimum:g}"
    reason = one_line(f"{reason}: {decision.reasoning}")
    if verdict == "pass":
        reason = action = ""
    elif verdict == "fail":
        action = f"fix the code so that `{result.scenario_name}` holds, or bind a test that shows it does"
    analysis = AiAnalysis(model=decision.model, confidence=decision.confidence, reasoning=decision.reasoning)
    return _inferred(result, verdict, reason, action, analysis)


def _unjudged(result: Result, model: str, cause: str, action: str) -> Result:
    analysis = AiAnalysis(model=model, confidence=0.0, reasoning=cause)
    return _inferred(result, "uncertain", f"{result.reason}, and {cause}", action, analysis)


def _inferred(result: Result, verdict: Verdict, reason: str, action: str, analysis: AiAnalysis) -> Result:
    return replace(
        overruled(result, verdict, reason, action, analysis), provenance="inferential", layer=LAYER
    )
