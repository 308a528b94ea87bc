"""What the tools of the retry loop take. No input loosens a check or names a command."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from owed.model.options import Challenge, Resume
from owed.model.results import Verdict

_Word = Annotated[str, Meta(pattern=r"^[^\x00]+$")]
_Spec = Annotated[
    str, Meta(pattern=r"^[^\x00]+$", description="the contract's path, from the project's root")
]
_Count = Annotated[int, Meta(ge=1, lt=10**9)]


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


class ShowRequest(_Request, frozen=True, kw_only=True):
    id: Annotated[str, Meta(description="an `output_id` or `evidence_id` from another answer")]


class Shown(Struct, frozen=True):
    id: str
    text: str
