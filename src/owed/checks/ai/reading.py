"""Gets decisions: from a caller's list, or from `--ai-command`, which is given one request at a time."""

import json
import re
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import get_args
from unicodedata import normalize

import msgspec
from msgspec.structs import replace

from owed import process
from owed.checks.ai.request import Request, with_files
from owed.checks.protocol import Job
from owed.errors import OwedError
from owed.model.contract import Contract
from owed.model.decision import UNKNOWN_MODEL, AiFailure, Decision
from owed.model.results import Verdict
from owed.phrases import count, few_lines, one_line
from owed.state.json_input import decode_json

_VERDICTS: dict[str, Verdict] = {verdict.replace("_", ""): verdict for verdict in get_args(Verdict)}
_SHAPE = "`scenario`, `verdict`, `confidence` and `reasoning`"
_OBJECT_START = re.compile(r'\{\s*"')
_DEEPEST_WRAPPING = 8
_MOST_FALSE_STARTS = 1000


def read_decisions(value: object) -> tuple[Decision, ...]:
    """A list, or one decision alone."""
    if isinstance(value, dict) and "verdict" in value:
        value = [value]
    if not isinstance(value, list):
        raise _invalid(f"this is not a list of decisions. Write a JSON array of objects with {_SHAPE}")
    decisions = []
    for number, item in enumerate(value, 1):
        try:
            decisions.append(_decision(item))
        except OwedError as error:
            raise _invalid(f"decision {number}: {error.message}") from None
    return tuple(decisions)


def find_decision(output: str, scenario_name: str) -> Decision:
    """The one decision in a model's answer, whatever prose, fence or JSON envelope surrounds it."""
    found = [spelled_as_in([scenario_name], _decision(item, scenario_name)) for item in _in_text(output, 0)]
    if not found:
        raise _invalid("it holds no JSON object with a `verdict`")
    if other := next((each for each in found if each.scenario_name != scenario_name), None):
        raise _invalid(f"it is about another scenario, `{one_line(other.scenario_name)}`")
    if len({(each.verdict, each.confidence) for each in found}) > 1:
        raise _invalid("it holds several decisions that differ")
    return found[-1]


def spelled_as_in(names: Collection[str], decision: Decision) -> Decision:
    """Unicode has two ways to write `é`, and they look the same."""
    if decision.scenario_name in names:
        return decision
    wanted = normalize("NFC", decision.scenario_name)
    alike = [name for name in names if normalize("NFC", name) == wanted]
    return replace(decision, scenario_name=alike[0]) if len(alike) == 1 else decision


def _in_text(text: str, depth: int) -> Iterator[object]:
    decoder, position, false_starts = json.JSONDecoder(), 0, 0
    while start := _OBJECT_START.search(text, position):
        try:
            _, position = decoder.raw_decode(text, start.start())
        except (ValueError, RecursionError):
            position, false_starts = start.end(), false_starts + 1
            if false_starts > _MOST_FALSE_STARTS:
                raise _invalid("it is full of broken JSON") from None
        else:
            whole = text[start.start() : position].encode(errors="replace")
            yield from _in_value(decode_json(whole, "its JSON"), depth)


def _in_value(value: object, depth: int) -> Iterator[object]:
    if depth > _DEEPEST_WRAPPING:
        return
    if isinstance(value, dict):
        if "verdict" in value:
            yield value
        # An echo of the request quotes the code, and the code must not get to judge itself.
        elif "contract_intent" not in value:
            yield from _in_value(list(value.values()), depth)
    elif isinstance(value, list):
        for member in value:
            yield from _in_value(member, depth + 1)
    elif isinstance(value, str):
        yield from _in_text(value, depth + 1)


def _decision(item: object, asked_about: str | None = None) -> Decision:
    if not isinstance(item, dict):
        raise _invalid(f"it is not an object. Write one with {_SHAPE}")
    fields = {key: value for key, value in item.items() if value is not None}
    names = {_text(fields, key) for key in ("scenario", "scenario_name") if key in fields}
    if len(names) > 1:
        raise _invalid("`scenario` and `scenario_name` differ. Keep one of them")
    verdict = _VERDICTS.get(_text(fields, "verdict").lower().replace("_", ""))
    if not verdict:
        raise _wrong(fields, "verdict", f"one of {', '.join(_VERDICTS.values())}")
    confidence = fields.get("confidence")
    if isinstance(confidence, bool) or not isinstance(confidence, int | float) or not 0 <= confidence <= 1:
        raise _wrong(fields, "confidence", "a number from 0 to 1")
    return Decision(
        scenario_name=names.pop() if names else asked_about or _text(fields, "scenario"),
        verdict=verdict,
        confidence=float(confidence),
        reasoning=_text(fields, "reasoning"),
        model=UNKNOWN_MODEL if fields.get("model", "") == "" else _text(fields, "model"),
    )


def _text(fields: dict[str, object], key: str) -> str:
    value = fields.get(key)
    if not isinstance(value, str) or not value.strip():
        raise _wrong(fields, key, "text that is not empty")
    return value.strip().encode(errors="backslashreplace").decode()


def _wrong(fields: dict[str, object], key: str, wanted: str) -> OwedError:
    found = one_line(json.dumps(fields[key], default=str)) if key in fields else "missing"
    return _invalid(f"`{key}` is {found}. It must be {wanted}")


def _invalid(message: str) -> OwedError:
    return OwedError("invalid-decision", message)


_TIMEOUT_SECONDS = 300.0
# The wait is for a service, so the number of cores says nothing.
_AT_ONCE = 4
_OUTPUT_BYTES = 2**20


def consult(job: Job, contract: Contract, requests: Sequence[Request]) -> list[Decision | AiFailure]:
    timeouts = {scenario.name: scenario.timeout for scenario in contract.scenarios}

    def ask(request: Request) -> Decision | AiFailure:
        seconds = timeouts[request.scenario_name] or contract.settings.timeout or _TIMEOUT_SECONDS
        return _ask(job.options.ai_command or "", with_files(request, job.tree), seconds)

    job.progress(f"asking the back end about {count(len(requests), 'scenario')}")
    with ThreadPoolExecutor(job.options.jobs or _AT_ONCE) as pool:
        try:
            return list(pool.map(ask, requests))
        except BaseException:
            pool.shutdown(wait=False, cancel_futures=True)
            process.end_all()
            raise


def _ask(command: str, request: Request, seconds: float) -> Decision | AiFailure:
    question = msgspec.json.encode(request) + b"\n"
    try:
        finished = process.run(
            ["/bin/sh", "-c", command], cwd=Path(), timeout=seconds, stdin=question, limit=_OUTPUT_BYTES
        )
    except process.CannotStartError as error:
        return AiFailure(f"the back end failed: {error.message}")
    said = few_lines(finished.text)
    if finished.timed_out:
        return AiFailure(f"the back end did not finish in {seconds:g}s", said, timed_out=True)
    if finished.status:
        ending = f"status {finished.status}" if finished.status > 0 else f"signal {-finished.status}"
        return AiFailure(f"the back end ended with {ending}", said)
    if len(finished.stdout) > _OUTPUT_BYTES:
        return AiFailure(f"the back end printed more than {_OUTPUT_BYTES >> 20} MiB", said)
    try:
        return find_decision(finished.stdout.decode(errors="replace"), request.scenario_name)
    except OwedError as error:
        return AiFailure(f"the back end's answer is no decision: {error.message}", said)
