"""Sorts the differences in some comparisons into observed changes and static candidates."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from typing import Literal

from msgspec import Struct

from owed.compare.recorded import UNSETTLED, Compared, Conclusion, Part, Status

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
