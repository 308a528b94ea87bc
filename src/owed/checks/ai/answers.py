"""Gathers the decisions on scenarios that have no test: kept ones, the caller's, and `--ai-command`'s."""

import os
from collections.abc import Iterable, Mapping

from owed.checks.ai.memory import AiMemory, Kept, back_end_of
from owed.checks.protocol import Job
from owed.model.contract import Contract
from owed.model.decision import AiAnswers, AiFailure, Decision
from owed.model.names import AI_REQUESTS_FILE
from owed.model.results import Result
from owed.policy import ai


def collect(job: Job, contract: Contract, untested: Mapping[str, Result], *, may_ask: bool) -> AiAnswers:
    options, root = job.options, job.tree.root
    answers: dict[str, Decision | AiFailure] = dict(_decided(job, contract))
    undecided = [each for each in contract.scenarios if each.name in untested and each.name not in answers]
    fresh: list[Decision] = []
    if options.ai_mode == "command" and undecided and may_ask:
        from owed.checks.ai.reading import consult
        from owed.checks.ai.request import request_for

        reasons = {
            each.name: ai.judge(options, contract, each, untested[each.name], AiAnswers())[0].reason
            for each in undecided
        }
        given = consult(
            job, contract, [request_for(job, contract, each, reasons[each.name]) for each in undecided]
        )
        answers |= zip(reasons, given, strict=True)
        fresh = [each for each in given if isinstance(each, Decision)]
    folder = (root / AI_REQUESTS_FILE).parent
    can_write = options.ai_mode != "caller" or os.access(f"{folder}/." if folder.exists() else root, os.W_OK)
    return AiAnswers(answers=answers, fresh=tuple(fresh), can_write_requests=can_write)


def _decided(job: Job, contract: Contract) -> dict[str, Decision]:
    options = job.options
    # Anybody can write local state, so a run against a base reads it only when told to.
    if options.ai_mode == "off" or (options.ai_mode is None and options.base is not None):
        return {}
    kept: Iterable[Kept] = AiMemory(job.tree.root, contract).decisions(job.tree_sha256).values()
    if options.ai_mode == "command":
        kept = (each for each in kept if each.back_end in (None, back_end_of(options)))
    return {
        each.scenario_name: each for each in (*(one.decision for one in kept), *(options.ai_decisions or ()))
    }
