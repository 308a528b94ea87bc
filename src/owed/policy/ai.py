"""A model's decision may take the place of a missing test. It never overrules anything that ran."""

from msgspec.structs import replace

from owed.model.contract import Contract, Scenario
from owed.model.decision import UNKNOWN_MODEL, AiAnswers, AiFailure, Decision
from owed.model.names import AI_REQUESTS_FILE
from owed.model.options import Options
from owed.model.results import AiAnalysis, Result, Verdict
from owed.phrases import one_line, shell_word
from owed.policy.results import PASS, overruled

LAYER = "ai"
_CODES: dict[Verdict, str] = {
    "pass": PASS,
    "fail": "ai-failed",
    "skip": "test-missing",
    "uncertain": "ai-uncertain",
    "pending_review": "needs-review",
}


def obstacle(scenario: Scenario, result: Result) -> str | None:
    """Why no decision may take the place of this result."""
    if scenario.review == "human":
        return "it has `Review: human`, so only a person can accept it"
    if scenario.cases:
        return "it has cases, and only running them can judge it"
    if not result.missing_test or result.verdict != "skip":
        return f"its test is not missing, so its own verdict stands: {result.verdict}"
    return None


def judge(
    options: Options, contract: Contract, scenario: Scenario, result: Result, ai: AiAnswers
) -> tuple[Result, bool]:
    """Also says whether the caller is asked for a decision."""
    answer = ai.answers.get(scenario.name)
    if isinstance(answer, Decision):
        result = _decided(result, answer, options.min_confidence)
    elif options.asks_ai and scenario.review == "ai" and not scenario.selector:
        result = replace(result, reason="it is left to a model")
    if isinstance(answer, AiFailure):
        action = "fix the --ai-command program, so that it prints one decision as JSON and exits 0"
        if answer.timed_out:
            action = "run the gate again, or give the scenario a longer `Timeout:`"
        return replace(_undecided(result, "command", answer.reason, action), excerpt=answer.excerpt), False
    if options.ai_mode == "stub" and not answer:
        return _undecided(result, "stub", "no model was asked", result.next), False
    # An unsure decision is worth asking about again, though not in the very run that brings it.
    is_open = not answer or (options.ai_decisions is None and result.verdict in ("skip", "uncertain"))
    if options.ai_mode != "caller" or not is_open or not ai.can_write_requests:
        return result, False
    action = f"judge the requests in {options.code / AI_REQUESTS_FILE}, then: owed resolve-ai "
    action += f"{shell_word(contract.path)} --code {shell_word(options.code)} --decisions decisions.json"
    return replace(result, next=action), True


def _decided(result: Result, decision: Decision, minimum: float) -> Result:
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
    return _inferred(result, _CODES[verdict], reason, action, analysis)


def _undecided(result: Result, model: str, why: str, action: str) -> Result:
    analysis = AiAnalysis(model=model, confidence=0.0, reasoning=why)
    return _inferred(result, "ai-uncertain", f"{result.reason}, and {why}", action, analysis)


def _inferred(result: Result, code: str, reason: str, action: str, analysis: AiAnalysis) -> Result:
    return replace(overruled(result, code, reason, action, analysis), provenance="inferential", layer=LAYER)
