"""Sorts differences into observed changes and static candidates, and checks hypotheses that pair the two."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from owed.compare.recorded import UNSETTLED, Compared, Conclusion, Part, Status
from owed.errors import OwedError
from owed.evidence.canonical import digest
from owed.evidence.records import plain

Behaviour = Literal["observed_changed", "observed_unchanged", "unknown", "truncated"]
Scope = Literal["runtime", "resource", "protocol", "static_candidate"]

LIMITATIONS = (
    "A static difference is a candidate. It does not show that behaviour changed, or why.",
    "An observation covers the cases that ran, and no others.",
)
_SCOPES: dict[str, Scope] = {
    "filesystem": "resource",
    "files": "resource",
    "protocol": "protocol",
    "shim": "protocol",
    "response": "protocol",
}
Expected = Literal["cochanged", "static_only", "runtime_only", "both_unchanged"]
Pattern = Expected | Literal["unknown", "truncated"]
Outcome = Literal["correlated", "contradicted", "unknown", "truncated"]

CORRELATION_LIMITATIONS = (
    "A match between a static difference and an observed change is a hypothesis, never a cause.",
)


class Finding(Struct, frozen=True, kw_only=True):
    scope: Scope
    dimension: str
    classification: Literal["observed_change"] | Conclusion
    status: Status
    source_comparison_id: str
    evidence_links: tuple[str, ...]


class FindingCounts(Struct, frozen=True):
    observed_changes: int
    static_candidates: int
    contradictions: int
    unresolved: int


def behaviour_of(statuses: Collection[str]) -> Behaviour:
    """From the statuses of comparisons of runs. Nothing static has a say."""
    if "truncated" in statuses:
        return "truncated"
    if "unknown" in statuses or not statuses:
        return "unknown"
    return "observed_unchanged" if set(statuses) == {"unchanged"} else "observed_changed"


def findings_in(comparisons: Iterable[Compared]) -> list[Finding]:
    found = (finding for each in comparisons for finding in _findings(each))
    return sorted(found, key=lambda each: (each.scope, each.dimension.casefold(), each.source_comparison_id))


def count_findings(findings: Iterable[Finding]) -> FindingCounts:
    counts = Counter(finding.classification for finding in findings)
    return FindingCounts(
        counts["observed_change"],
        counts["derived_relationship"],
        counts["contradiction"],
        counts["unresolved_branch"],
    )


def _findings(compared: Compared) -> Iterator[Finding]:
    parts = {name: part for name, part in compared.parts.items() if part.status != "unchanged"}
    if compared.kind == "artifact":
        parts = {f"artifact:{path}": part for path, part in parts.items()}
    listed = list(parts.items())
    is_open = compared.status in UNSETTLED or not compared.whole
    if compared.kind == "artifact" and is_open and all(p.status not in UNSETTLED for p in parts.values()):
        listed.append(("artifact:coverage", Part(compared.status, "unresolved_branch")))
    ran = compared.kind == "process"
    for name, part in listed:
        yield Finding(
            scope=_SCOPES.get(name, "runtime") if ran else "static_candidate",
            dimension=name,
            classification="observed_change" if ran and part.status not in UNSETTLED else part.conclusion,
            status=part.status,
            source_comparison_id=compared.id,
            evidence_links=compared.links,
        )


class _Given(Struct, frozen=True, forbid_unknown_fields=True):
    pass


class FunctionSelector(_Given, frozen=True, tag_field="kind", tag="function"):
    dimension: str


class ArtifactSelector(_Given, frozen=True, tag_field="kind", tag="artifact"):
    logical_path: str


class StaticSide(_Given, frozen=True):
    comparison_evidence_id: str
    selector: FunctionSelector | ArtifactSelector


class RuntimeSide(_Given, frozen=True):
    comparison_evidence_id: str
    dimension: str


class Hypothesis(_Given, frozen=True):
    statement: str
    expected_pattern: Expected


class Pairing(_Given, frozen=True):
    static: StaticSide
    runtime: RuntimeSide
    side_alignment: Literal["left_to_left", "left_to_right"]
    hypothesis: Hypothesis


class StaticSeen(StaticSide, frozen=True):
    status: Status
    conclusion_kind: Conclusion


class RuntimeSeen(RuntimeSide, frozen=True):
    status: Status


class Correlation(Struct, frozen=True, kw_only=True):
    correlation_id: str
    static: StaticSeen
    runtime: RuntimeSeen
    side_alignment: str
    hypothesis: Hypothesis
    observed_pattern: Pattern
    classification: Literal["hypothesis", "contradiction", "unresolved_branch"]
    evidence_links: tuple[str, ...]


class CorrelationCounts(Struct, frozen=True):
    hypotheses: int
    contradictions: int
    unresolved: int


def pattern_of(static: str, runtime: str) -> Pattern:
    if "truncated" in (static, runtime):
        return "truncated"
    if "unknown" in (static, runtime):
        return "unknown"
    if static == "unchanged":
        return "both_unchanged" if runtime == "unchanged" else "runtime_only"
    return "static_only" if runtime == "unchanged" else "cochanged"


def correlate(pairings: Iterable[Pairing], comparisons: Mapping[str, Compared]) -> list[Correlation]:
    found: dict[str, Correlation] = {}
    for number, pairing in enumerate(pairings, 1):
        try:
            correlation = _correlation(pairing, comparisons)
            if found.setdefault(correlation.correlation_id, correlation) is not correlation:
                raise _MappingError("it repeats an earlier one. Leave it out")
        except _MappingError as error:
            raise OwedError("invalid-request", f"mapping {number}: {error}") from None
    return [found[key] for key in sorted(found)]


def outcome_of(correlations: Collection[Correlation]) -> Outcome:
    patterns = {each.observed_pattern for each in correlations}
    if "truncated" in patterns:
        return "truncated"
    if "unknown" in patterns or not patterns:
        return "unknown"
    return "contradicted" if count_correlations(correlations).contradictions else "correlated"


def count_correlations(correlations: Iterable[Correlation]) -> CorrelationCounts:
    counts = Counter(each.classification for each in correlations)
    return CorrelationCounts(counts["hypothesis"], counts["contradiction"], counts["unresolved_branch"])


class _MappingError(Exception):
    """What is wrong with one mapping, and how to fix it."""


def _correlation(pairing: Pairing, comparisons: Mapping[str, Compared]) -> Correlation:
    hypothesis = replace(pairing.hypothesis, statement=pairing.hypothesis.statement.strip())
    if not hypothesis.statement:
        raise _MappingError("its hypothesis has no `statement`. Say what you expect")
    selector, dimension = pairing.static.selector, pairing.runtime.dimension
    if isinstance(selector, FunctionSelector):
        kind, name = "function", selector.dimension
    else:
        kind, name = "artifact", selector.logical_path
    code = _comparison(comparisons, pairing.static.comparison_evidence_id, kind)
    run = _comparison(comparisons, pairing.runtime.comparison_evidence_id, "process")
    static, runtime = _part(code, name), _part(run, dimension)
    pattern = pattern_of(static.status, runtime.status)
    return Correlation(
        correlation_id=f"cor_{digest(plain(replace(pairing, hypothesis=hypothesis)))}",
        static=StaticSeen(code.id, selector, static.status, static.conclusion),
        runtime=RuntimeSeen(run.id, dimension, runtime.status),
        side_alignment=pairing.side_alignment,
        hypothesis=hypothesis,
        observed_pattern=pattern,
        classification="unresolved_branch"
        if pattern in UNSETTLED
        else "hypothesis"
        if pattern == hypothesis.expected_pattern
        else "contradiction",
        evidence_links=tuple(sorted({*code.links, *run.links})),
    )


def _comparison(comparisons: Mapping[str, Compared], evidence_id: str, kind: str) -> Compared:
    if (found := comparisons.get(evidence_id)) is None:
        raise _MappingError(f"{evidence_id} is not among the comparisons. Add its record")
    if found.kind != kind:
        raise _MappingError(f"{evidence_id} is of the kind `{found.kind}`, not `{kind}`. Name another")
    return found


def _part(compared: Compared, name: str) -> Part:
    if name in compared.parts:
        return compared.parts[name]
    if compared.kind != "artifact":
        raise _MappingError(f"`{name}` was not compared. Choose from: {', '.join(compared.parts)}")
    # A record lists only the paths that differ, so an unchanged one looks just like a misspelt one.
    fix = "Name a path that differs" if compared.whole else "Compare again, with a page that holds it"
    raise _MappingError(f"`{name}` is not among the changes of {compared.id}. {fix}")
