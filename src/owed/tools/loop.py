"""The tools of the retry loop. Each does what the command of its name does, in the working directory.

No input loosens a check or names a command.
"""

from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import UNSET, Meta, Struct
from msgspec.structs import replace

from owed.app import amend as discipline
from owed.app import operations
from owed.app.check import check as check_change
from owed.app.ports import coverage as measuring
from owed.app.ports import explore as exploring
from owed.app.ports import grow as growing
from owed.app.ports import record as recorder
from owed.app.resolve_ai import resolve
from owed.app.status import read_standing
from owed.checks.ai.reading import read_decisions
from owed.contract.load import load_contract
from owed.model.options import Challenge, Options, Resume
from owed.model.results import URGENCY, CaseComparison, Result, Verdict
from owed.report import gate_json
from owed.report.contract_json import contract_json
from owed.report.coverage import CoverageJson, coverage_json
from owed.report.growth import GrowthJson, growth_json
from owed.report.status import Status, status_json
from owed.state.outputs import read_output
from owed.tools.requests import refusal
from owed.tools.table import Progress

_Word = Annotated[str, Meta(pattern=r"^[^\x00]+$")]
_Spec = Annotated[
    str, Meta(pattern=r"^[^\x00]+$", description="the contract's path, from the project's root")
]
_Count = Annotated[int, Meta(ge=1, lt=10**9)]
_CASES_SENT = 10


class _Request(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    pass


class StatusRequest(_Request, frozen=True, kw_only=True):
    spec_dir: Annotated[_Word, Meta(description="where the contracts are")] = "specs"


class ContractRequest(_Request, frozen=True, kw_only=True):
    spec: _Spec


class LifecycleRequest(_Request, frozen=True, kw_only=True):
    spec: _Spec
    base: Annotated[_Word | None, Meta(description="also judge all that differs from this git ref")] = None
    resume: Annotated[Resume | None, Meta(description="first rerun what has not passed")] = None
    challenge: Annotated[Challenge | None, Meta(description="see whether tests notice broken code")] = None
    explore: Annotated[_Count | None, Meta(description="also try so many variations of the cases")] = None
    review_mode: Literal["auto", "strict"] = "auto"
    ai_mode: Annotated[Literal["caller"] | None, Meta(description="write requests for resolve_ai")] = None


class CheckRequest(_Request, frozen=True, kw_only=True):
    specs: Annotated[tuple[_Word, ...], Meta(description="tasks in hand, all of which must pass")] = ()
    base: Annotated[_Word | None, Meta(description="a git ref; the default branch if left out")] = None
    ledger: Annotated[Literal["report", "required"], Meta(description="required: unproven code blocks")] = (
        "report"
    )
    fresh: Annotated[bool, Meta(description="run everything, even if nothing changed")] = False
    refactor: Annotated[bool, Meta(description="also call each changed function before and after")] = False


class GivenDecision(_Request, frozen=True, kw_only=True):
    scenario_name: str
    verdict: Verdict
    confidence: Annotated[float, Meta(ge=0, le=1)]
    reasoning: str
    model: str = ""


class ResolveRequest(_Request, frozen=True, kw_only=True):
    spec: _Spec
    decisions: tuple[GivenDecision, ...]


class DisputeRequest(_Request, frozen=True, kw_only=True):
    """Give either `reason` or `withdraw`."""

    spec: _Spec
    scenario: Annotated[str, Meta(description="the scenario's whole name")]
    reason: str | None = None
    withdraw: bool = False


class RecordRequest(_Request, frozen=True, kw_only=True):
    specs: Annotated[tuple[_Word, ...], Meta(min_length=1, description="contracts or folders")] = ("specs",)
    check: Annotated[bool, Meta(description="confirm the recording, and write nothing")] = False


class ExploreRequest(_Request, frozen=True, kw_only=True):
    spec: _Spec
    cases: _Count | None = None
    seconds: Annotated[float, Meta(gt=0, le=86_400)] | None = None
    seed: int = 0
    add: Annotated[bool, Meta(description="add the findings to the contract, recorded")] = False


class GrowRequest(_Request, frozen=True, kw_only=True):
    spec: _Spec
    seconds: Annotated[float, Meta(gt=0, le=86_400)] | None = None
    seed: int = 0


class ShowRequest(_Request, frozen=True, kw_only=True):
    id: Annotated[str, Meta(description="an `output_id` or `evidence_id` from another answer")]


class Shown(Struct, frozen=True):
    id: str
    text: str


def status(request: StatusRequest) -> Status:
    answer = status_json(read_standing(Path(request.spec_dir), Path()))
    return replace(answer, contracts=sorted(answer.contracts, key=lambda each: each.passed))


def contract(request: ContractRequest) -> object:
    return contract_json(load_contract(Path(request.spec)))


def check(request: CheckRequest, progress: Progress) -> object:
    options = Options(
        base=request.base, ledger=request.ledger, fresh=request.fresh, refactor=request.refactor
    )
    return gate_json.guard(check_change([Path(each) for each in request.specs], options, progress))


def lifecycle(request: LifecycleRequest, progress: Progress) -> gate_json.Lifecycle:
    options = Options(
        base=request.base,
        resume=request.resume,
        challenge=request.challenge,
        explore=request.explore,
        review_mode=request.review_mode,
        ai_mode=request.ai_mode,
    )
    return _for_a_model(gate_json.lifecycle(operations.lifecycle(Path(request.spec), options, progress)))


def resolve_ai(request: ResolveRequest, progress: Progress) -> gate_json.Lifecycle:
    decisions = read_decisions([msgspec.to_builtins(each) for each in request.decisions])
    resolution = resolve(Path(request.spec), Path(), decisions, progress=progress)
    return _for_a_model(gate_json.resolution(resolution.report, resolution.unapplied))


def dispute(request: DisputeRequest) -> discipline.Disputed:
    if request.withdraw == (request.reason is not None):
        raise refusal("give either `reason` or `withdraw`")
    if request.reason is None:
        return discipline.withdraw(Path(request.spec), request.scenario)
    return discipline.dispute(Path(request.spec), request.scenario, request.reason)


def record(request: RecordRequest, progress: Progress) -> recorder.Summary:
    specs = [Path(each) for each in request.specs]
    return recorder.record(specs, Path(), "check" if request.check else "new", jobs=None, progress=progress)


def coverage(request: ContractRequest, progress: Progress) -> CoverageJson:
    return coverage_json(measuring.coverage(Path(request.spec), Path(), progress=progress))


def grow(request: GrowRequest, progress: Progress) -> GrowthJson:
    spec = Path(request.spec)
    return growth_json(
        growing.grow(spec, Path(), seconds=request.seconds, seed=request.seed, progress=progress)
    )


def explore(request: ExploreRequest, progress: Progress) -> exploring.Outcome:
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


def show(request: ShowRequest) -> Shown:
    return Shown(request.id, read_output(Path(), request.id).decode(errors="replace"))


def _for_a_model(answer: gate_json.Lifecycle) -> gate_json.Lifecycle:
    """The summary only repeats the results, and a reply that is cut short keeps the head of a list."""
    if verification := answer.verification:
        gravest_first = sorted(verification.results, key=lambda result: URGENCY[result.verdict])
        verification = replace(verification, results=tuple(map(_with_few_cases, gravest_first)))
    groups = answer.groups and [replace(each, members=each.members[:_CASES_SENT]) for each in answer.groups]
    return replace(answer, failure_summary=UNSET, verification=verification, groups=groups)


def _with_few_cases(result: Result) -> Result:
    """`cases` counts them all, and `groups` has an example of each difference."""
    if not result.cases or result.cases.total <= _CASES_SENT:
        return result
    others = [each for each in result.evidence if not isinstance(each, CaseComparison)]
    unknown = [
        each for each in result.evidence if isinstance(each, CaseComparison) and each.status == "unknown"
    ]
    return replace(result, evidence=(*others, *unknown[:_CASES_SENT]))
