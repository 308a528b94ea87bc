"""The tools of the retry loop. Each does what the command of its name does, in the working directory."""

from pathlib import Path

import msgspec
from msgspec import UNSET
from msgspec.structs import replace

from owed.app import amend as discipline
from owed.app import operations
from owed.app.ports import explore as exploring
from owed.app.ports import record as recorder
from owed.app.resolve_ai import resolve
from owed.app.status import read_standing
from owed.checks.ai.reading import read_decisions
from owed.contract.load import load_contract
from owed.model.options import Options
from owed.model.results import URGENCY
from owed.report import gate_json, status_json
from owed.report.contract_json import contract_json
from owed.state.outputs import read_output
from owed.tools import loop_types as types
from owed.tools.requests import read_arguments, refusal
from owed.tools.table import Progress


def status(arguments: object) -> status_json.Status:
    request = read_arguments(arguments, types.StatusRequest, "status")
    answer = status_json.render(read_standing(Path(request.spec_dir), Path()))
    return replace(answer, contracts=sorted(answer.contracts, key=lambda each: each.passed))


def contract(arguments: object) -> object:
    request = read_arguments(arguments, types.ContractRequest, "contract")
    return contract_json(load_contract(Path(request.spec)))


def lifecycle(arguments: object, progress: Progress) -> gate_json.Lifecycle:
    request = read_arguments(arguments, types.LifecycleRequest, "lifecycle")
    options = Options(
        base=request.base,
        resume=request.resume,
        challenge=request.challenge,
        explore=request.explore,
        review_mode=request.review_mode,
        ai_mode=request.ai_mode,
    )
    return _for_a_model(gate_json.lifecycle(operations.lifecycle(Path(request.spec), options, progress)))


def resolve_ai(arguments: object, progress: Progress) -> gate_json.Lifecycle:
    request = read_arguments(arguments, types.ResolveRequest, "resolve_ai")
    decisions = read_decisions([msgspec.to_builtins(each) for each in request.decisions])
    resolution = resolve(Path(request.spec), Path(), decisions, progress=progress)
    return _for_a_model(gate_json.resolution(resolution.report, resolution.unapplied))


def dispute(arguments: object) -> discipline.Disputed:
    request = read_arguments(arguments, types.DisputeRequest, "dispute")
    if request.withdraw == (request.reason is not None):
        raise refusal("give either `reason` or `withdraw`")
    if request.reason is None:
        return discipline.withdraw(Path(request.spec), request.scenario)
    return discipline.dispute(Path(request.spec), request.scenario, request.reason)


def record(arguments: object, progress: Progress) -> recorder.Summary:
    request = read_arguments(arguments, types.RecordRequest, "record")
    specs = [Path(each) for each in request.specs]
    return recorder.record(specs, Path(), "check" if request.check else "new", jobs=None, progress=progress)


def explore(arguments: object, progress: Progress) -> exploring.Outcome:
    request = read_arguments(arguments, types.ExploreRequest, "explore")
    if request.cases and request.seconds:
        raise refusal("give `cases` or `seconds`, not both")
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
    request = read_arguments(arguments, types.ShowRequest, "show")
    return types.Shown(request.id, read_output(Path(), request.id).decode(errors="replace"))


def _for_a_model(answer: gate_json.Lifecycle) -> gate_json.Lifecycle:
    """The summary only repeats the results, and a reply that is cut short keeps the head of a list."""
    if verification := answer.verification:
        gravest_first = sorted(verification.results, key=lambda result: URGENCY[result.verdict])
        verification = replace(verification, results=tuple(gravest_first))
    return replace(answer, failure_summary=UNSET, verification=verification)
