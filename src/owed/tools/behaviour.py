"""The tools that set what was observed beside what differs in the code."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, Struct
from msgspec.structs import asdict, replace

from owed.compare.behaviour import findings
from owed.compare.pages import Page, page_of
from owed.compare.recorded import KINDS, Compared, read_comparison
from owed.contract.places import project_root
from owed.errors import OwedError
from owed.evidence.records import Confidence, Record, mint, read_record
from owed.state.outputs import Outputs, kept_record
from owed.tools.requests import records_in, refusal

_Given = dict[str, Any] | str
_Records = Annotated[tuple[_Given, ...], Meta(min_length=1)]


class _Request(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    evidence_bundle: dict[str, Any] | None = None
    offset: Annotated[int, Meta(ge=0)] = 0
    limit: Annotated[int, Meta(ge=1)] | None = None
    unknown_registry_approved: bool = False


class TwoPaths(Struct, frozen=True):
    left_path: str
    right_path: str


class BehaviourRequest(_Request, frozen=True, kw_only=True):
    """Each comparison is a record, or the id of one in the bundle or in `.owed/`. Or give two paths."""

    comparisons: _Records | None = None
    investigation_run: TwoPaths | None = None


class CorrelationRequest(_Request, frozen=True, kw_only=True):
    """Each comparison is a record, or the id of one in the bundle or in `.owed/`."""

    static_comparisons: _Records
    runtime_comparisons: _Records
    mappings: Annotated[tuple[findings.Pairing, ...], Meta(min_length=1)]


class BehaviourAnswer(Struct, frozen=True, kw_only=True):
    """`status` and `behavior_status` are the same."""

    status: findings.Behaviour
    behavior_status: findings.Behaviour
    summary: findings.FindingCounts
    findings: Page[findings.Finding]
    evidence_links: tuple[str, ...]
    limitations: tuple[str, ...]
    evidence_id: str | None = None


class CorrelationAnswer(Struct, frozen=True, kw_only=True):
    status: findings.Outcome
    summary: findings.CorrelationCounts
    correlations: Page[findings.Correlation]
    evidence_links: tuple[str, ...]
    limitations: tuple[str, ...]
    evidence_id: str | None = None


def find_changed_behavior(request: BehaviourRequest) -> BehaviourAnswer:
    made = []
    if request.comparisons and not request.investigation_run:
        comparisons = _read_comparisons(_records(request.comparisons, request))
    elif (paths := request.investigation_run) and not request.comparisons:
        from owed.compare.artifacts import compare_paths

        made.append(compare_paths(Path(paths.left_path), Path(paths.right_path)))
        comparisons = _read_comparisons(made)
    else:
        raise refusal("give either `comparisons` or `investigation_run`")
    found = findings.findings_in(comparisons.values())
    status = findings.behaviour_of([each.status for each in comparisons.values() if each.kind == "process"])
    whole = BehaviourAnswer(
        status=status,
        behavior_status=status,
        summary=findings.count_findings(found),
        findings=page_of(found),
        evidence_links=_links(comparisons),
        limitations=findings.LIMITATIONS,
    )
    kept = _keep(whole, "owed.changed-behavior", "find_changed_behavior", "derived", made)
    return replace(whole, findings=page_of(found, request.offset, request.limit), evidence_id=kept)


def correlate_static_and_runtime(request: CorrelationRequest) -> CorrelationAnswer:
    given = (*request.static_comparisons, *request.runtime_comparisons)
    comparisons = _read_comparisons(_records(given, request))
    for position, each in enumerate(comparisons.values()):
        if (each.kind == "process") == (position < len(request.static_comparisons)):
            place = "runtime" if each.kind == "process" else "static"
            raise refusal(f"{each.id} is in the wrong list. Move it to `{place}_comparisons`")
    found = findings.correlate(request.mappings, comparisons)
    whole = CorrelationAnswer(
        status=findings.outcome_of(found),
        summary=findings.count_correlations(found),
        correlations=page_of(found),
        evidence_links=_links(comparisons),
        limitations=findings.CORRELATION_LIMITATIONS,
    )
    kept = _keep(whole, "owed.static-runtime-correlation", "correlate_static_and_runtime", "inferred")
    return replace(whole, correlations=page_of(found, request.offset, request.limit), evidence_id=kept)


def _records(given: Iterable[_Given], request: _Request) -> Iterator[Record]:
    bundled = records_in(request.evidence_bundle)
    for each in given:
        if not isinstance(each, str):
            yield read_record(each)
        elif record := bundled.get(each) or kept_record(Path(), each):
            yield record
        else:
            raise refusal(f"{each} is neither in `evidence_bundle` nor kept in .owed/ here. Compare again")


def _read_comparisons(records: Iterable[Record]) -> dict[str, Compared]:
    found: dict[str, Compared] = {}
    for record in records:
        if record.evidence_id in found:
            raise _invalid(record, "is given twice. Give each comparison once")
        if record.predicate_type not in KINDS:
            raise _invalid(record, "is no comparison. Give one of runs, of functions or of artifacts")
        try:
            found[record.evidence_id] = compared = read_comparison(record)
        except ValueError as error:
            raise _invalid(record, f"is ill-formed: {error}. Compare again") from None
        if compared.offset:
            raise _invalid(record, "is a later page of its changes. Give the page at offset 0")
    return found


def _invalid(record: Record, cause: str) -> OwedError:
    return OwedError("invalid-comparison", f"evidence record {record.evidence_id} {cause}")


def _links(comparisons: Mapping[str, Compared]) -> tuple[str, ...]:
    return tuple(sorted({link for each in comparisons.values() for link in each.links}))


def _keep(
    whole: BehaviourAnswer | CorrelationAnswer,
    predicate: str,
    operation: str,
    confidence: Confidence,
    sources: Iterable[Record] = (),
) -> str | None:
    result = asdict(whole)
    del result["evidence_id"]
    record = mint(
        predicate_type=predicate,
        operation=operation,
        parameters={},
        result=result,
        authority="analyst-inference",
        confidence=confidence,
        links=whole.evidence_links,
        limitations=whole.limitations,
    )
    with Outputs(project_root()) as outputs:
        for each in sources:
            outputs.keep_record(each)
        return outputs.keep_record(record)
