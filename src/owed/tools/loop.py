"""The tools of the retry loop. Each does what the command of its name does, in the working directory."""

from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from owed.contract.load import load_contract
from owed.errors import OwedError
from owed.gate import operations
from owed.gate.accounts.standing import read_standing
from owed.gate.ai.reading import read_decisions
from owed.gate.ai.resolution import resolve
from owed.gate.discipline import operations as discipline
from owed.gate.judgement import Judgement
from owed.gate.options import Options
from owed.gate.ports import exploring, recorder
from owed.gate.results import URGENCY
from owed.report import gate_json, status_json
from owed.report.contract_json import contract_json
from owed.store.outputs import read_output
from owed.tools import loop_types as types
from owed.tools.table import Progress

_Shape = TypeVar("_Shape")


def status(arguments: object) -> types.StatusAnswer:
    request = _read(arguments, types.StatusRequest, "status")
    answer = _typed(status_json.render(read_standing(Path(request.spec_dir), Path())), types.StatusAnswer)
    return replace(answer, contracts=tuple(sorted(answer.contracts, key=lambda each: each.passed)))


def contract(arguments: object) -> types.ContractAnswer:
    request = _read(arguments, types.ContractRequest, "contract")
    return _typed(contract_json(load_contract(Path(request.spec))), types.ContractAnswer)


def lifecycle(arguments: object, progress: Progress) -> types.LifecycleAnswer:
    request = _read(arguments, types.LifecycleRequest, "lifecycle")
    options = Options(
        base=request.base,
        resume=request.resume,
        challenge=request.challenge,
        explore=request.explore,
        review_mode=request.review_mode,
        ai_mode=request.ai_mode,
    )
    return _judged(operations.lifecycle(Path(request.spec), options, progress))


def resolve_ai(arguments: object, progress: Progress) -> types.LifecycleAnswer:
    request = _read(arguments, types.ResolveRequest, "resolve_ai")
    decisions = read_decisions([msgspec.to_builtins(each) for each in request.decisions])
    resolution = resolve(Path(request.spec), Path(), decisions, progress=progress)
    return replace(
        _judged(resolution.judgement),
        stage="lint" if resolution.judgement.refusal else "resolve-ai",
        unapplied_decisions=resolution.unapplied,
    )


def dispute(arguments: object) -> discipline.Disputed:
    request = _read(arguments, types.DisputeRequest, "dispute")
    if request.withdraw == (request.reason is not None):
        raise OwedError("invalid-request", "give either `reason` or `withdraw`")
    if request.reason is None:
        return discipline.withdraw(Path(request.spec), request.scenario)
    return discipline.dispute(Path(request.spec), request.scenario, request.reason)


def record(arguments: object, progress: Progress) -> recorder.Summary:
    request = _read(arguments, types.RecordRequest, "record")
    specs = [Path(each) for each in request.specs]
    return recorder.record(specs, Path(), "check" if request.check else "new", jobs=None, progress=progress)


def explore(arguments: object, progress: Progress) -> exploring.Outcome:
    request = _read(arguments, types.ExploreRequest, "explore")
    if request.cases and request.seconds:
        raise OwedError("invalid-request", "give `cases` or `seconds`, not both")
    return exploring.explore(
        Path(request.spec),
        Path(),
        cases=request.cases,
        seconds=request.seconds,
        seed=request.seed,
        add=request.add,
        progress=progress,
    )


def show(arguments: object) -> types.Shown:
    request = _read(arguments, types.ShowRequest, "show")
    return types.Shown(request.id, read_output(Path(), request.id).decode(errors="replace"))


def _judged(judgement: Judgement) -> types.LifecycleAnswer:
    answer = _typed(gate_json.lifecycle(judgement), types.LifecycleAnswer)
    if answer.verification is None:
        return answer
    # A reply that is cut short keeps the head of a list.
    results = tuple(sorted(answer.verification.results, key=lambda result: URGENCY[result.verdict]))
    return replace(answer, verification=replace(answer.verification, results=results))


def _read(arguments: object, shape: type[_Shape], tool: str) -> _Shape:
    try:
        for value in arguments.values() if isinstance(arguments, dict) else ():
            if isinstance(value, str):
                value.encode(errors="surrogateescape")  # Half a surrogate pair can name no file.
        return msgspec.convert(arguments, shape)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise OwedError("invalid-request", f"{error}. `owed schema {tool}` shows what it takes") from None


def _typed(report: dict[str, object], shape: type[_Shape]) -> _Shape:
    return msgspec.convert(report, shape)
