"""Two dossiers compared. Pure."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal, get_args

from msgspec import Struct

from owed.compare.dossier import Dossier, Facet
from owed.compare.pages import Page
from owed.evidence.canonical import digest
from owed.evidence.records import Record, mint

PREDICATE = "owed.function-comparison/v1"
Status = Literal["unchanged", "changed", "truncated", "unknown"]
Dimension = Literal[
    "identity", "text", "pseudocode", "assembly", "comments", "calls", "references", "strings_names", "cfg"
]
DIMENSIONS: tuple[Dimension, ...] = get_args(Dimension)

_TRUNCATION_FIRST = ("pseudocode", "assembly", "references", "cfg")
# What can still be compared when the languages, instruction sets or providers differ.
_PORTABLE = {
    "source": (),
    "binary": ("identity", "calls"),
    "rea": ("identity", "comments", "calls", "references", "strings_names", "cfg"),
}
# Aligning lines is quadratic. Beyond this many pairs the diff is coarser, and the status is the same.
_MOST_PAIRS = 1_000_000


class TextDelta(Struct, frozen=True):
    added_lines: int
    removed_lines: int
    hunks: int


class DimensionResult(Struct, frozen=True, kw_only=True):
    dimension: Dimension
    status: Status
    left_digest: str | None = None
    right_digest: str | None = None
    left_count: int | None = None
    right_count: int | None = None
    text_delta: TextDelta | None = None
    diff: tuple[str, ...] = ()
    """Lines that start with `-` (left), `+` (right) or `@` (where a hunk starts)."""
    conclusion_kind: Literal["derived_relationship", "contradiction", "unresolved_branch"]
    evidence_links: tuple[str, ...] = ()
    limitations: tuple[str, ...] = ()


class FunctionMatch(Struct, frozen=True):
    status: Literal["matched", "ambiguous", "mismatched"]
    method: Literal["symbol", "explicit"]
    left_name: str
    right_name: str


class Comparison(Struct, frozen=True, kw_only=True):
    status: Status
    function_match: FunctionMatch
    left_subject_sha256: str
    right_subject_sha256: str
    summary: dict[Status, int]
    dimensions: tuple[DimensionResult, ...]
    limitations: tuple[str, ...]


def compare(left: Dossier, right: Dossier, links: tuple[str, ...] = ()) -> Comparison:
    results = tuple(
        _dimension(name, left, right, links) for name in DIMENSIONS if _applies(name, left, right)
    )
    tally = Counter(result.status for result in results)
    match = _match(left, right)
    # Most real machine code has an indirect call, which must not hide a difference that was seen.
    decided = left.kind == "binary" and left.language == right.language and tally["changed"]
    status: Status = "unchanged"
    if tally["truncated"]:
        status = "truncated"
    elif (tally["unknown"] and not decided) or match.status == "ambiguous" or not results:
        status = "unknown"
    elif tally["changed"] or match.status == "mismatched":
        status = "changed"
    return Comparison(
        status=status,
        function_match=match,
        left_subject_sha256=left.subject_sha256,
        right_subject_sha256=right.subject_sha256,
        summary={each: tally[each] for each in get_args(Status)},
        dimensions=results,
        limitations=tuple(dict.fromkeys(left.limitations + right.limitations)),
    )


def comparison_record(
    left: Dossier, right: Dossier, left_ids: Sequence[str] = (), right_ids: Sequence[str] = ()
) -> Record:
    """The ids are those of the records that the dossiers were read from. No path enters the record."""
    links = tuple(dict.fromkeys((*left_ids, *right_ids)))
    comparison = compare(left, right, links)
    parameters: dict[str, object] = {
        side: {"kind": each.kind, "name": each.name, "language": each.language, "location": each.location}
        for side, each in (("left", left), ("right", right))
    }
    if links:
        parameters |= {"left_evidence_ids": list(left_ids), "right_evidence_ids": list(right_ids)}
    return mint(
        predicate_type=PREDICATE,
        operation="compare_functions",
        parameters=parameters,
        result=comparison,
        authority="analyst-inference",
        confidence="derived",
        links=links,
        limitations=comparison.limitations,
    )


def _applies(name: Dimension, left: Dossier, right: Dossier) -> bool:
    present = [getattr(side, name) is not None for side in (left, right)]
    return any(present) if left.kind == right.kind else all(present)


def _match(left: Dossier, right: Dossier) -> FunctionMatch:
    if left.name != right.name:
        return FunctionMatch("mismatched", "explicit", left.name, right.name)
    if left.generated_name or right.generated_name:
        return FunctionMatch("ambiguous", "explicit", left.name, right.name)
    return FunctionMatch("matched", "symbol", left.name, right.name)


def _dimension(name: Dimension, left: Dossier, right: Dossier, links: tuple[str, ...]) -> DimensionResult:
    def unresolved(status: Status, why: str) -> DimensionResult:
        return DimensionResult(
            dimension=name,
            status=status,
            conclusion_kind="unresolved_branch",
            evidence_links=links,
            limitations=(why,),
        )

    old: Facet = getattr(left, name) or Facet(unknown="only the right side has it")
    new: Facet = getattr(right, name) or Facet(unknown="only the left side has it")
    unknown, truncated = old.unknown or new.unknown, old.truncated or new.truncated
    if name == "identity" and (left.generated_name or right.generated_name):
        unknown = "a name was made up by the disassembler"
    if truncated and (name in _TRUNCATION_FIRST or not unknown):
        return unresolved("truncated", truncated)
    if unknown:
        return unresolved("unknown", unknown)
    alike = left.language == right.language
    if left.kind != right.kind or not (alike or name in _PORTABLE[left.kind]):
        return unresolved("unknown", f"{left.language} cannot be compared with {right.language}")
    before, after = old.items, new.items
    if name == "identity" and left.name != right.name:
        before, after = (f"name {left.name}", *before), (f"name {right.name}", *after)
    if (partial := old.partial or new.partial) and not _is_one_function(left, right):
        if name == "references":
            before, after = (tuple(item.partition("\t")[0] for item in side) for side in (before, after))
        if before == after:
            return unresolved("unknown", partial)
    changed = before != after
    delta, diff = _diff(before, after)
    contradicts = changed and not alike and left.kind == "rea"
    return DimensionResult(
        dimension=name,
        status="changed" if changed else "unchanged",
        left_digest=digest(list(before)),
        right_digest=digest(list(after)),
        left_count=len(before),
        right_count=len(after),
        text_delta=delta if name in ("text", "pseudocode", "assembly") else None,
        diff=diff,
        conclusion_kind="contradiction" if contradicts else "derived_relationship",
        evidence_links=links,
        limitations=(partial,) if partial else (),
    )


def _is_one_function(left: Dossier, right: Dossier) -> bool:
    """The same place in the same bytes, which we hashed ourselves: what was not understood is equal too."""
    places = {(side.subject_sha256, side.name, side.location) for side in (left, right)}
    return left.kind != "rea" and len(places) == 1


def _diff(before: Sequence[str], after: Sequence[str]) -> tuple[TextDelta, tuple[str, ...]]:
    if before == after:
        return TextDelta(0, 0, 0), ()
    from difflib import SequenceMatcher

    start = _shared_start(before, after)
    end = _shared_start(before[start:][::-1], after[start:][::-1])
    old, new = before[start : len(before) - end], after[start : len(after) - end]
    matcher = SequenceMatcher(None, old, new, autojunk=len(old) * len(new) > _MOST_PAIRS)
    lines: list[str] = []
    for tag, old_from, old_to, new_from, new_to in matcher.get_opcodes():
        if tag != "equal":
            lines.append(f"@ {start + old_from + 1}")
            lines += [f"- {line}" for line in old[old_from:old_to]]
            lines += [f"+ {line}" for line in new[new_from:new_to]]
    marks = Counter(line[0] for line in lines)
    return TextDelta(marks["+"], marks["-"], marks["@"]), tuple(lines)


def _shared_start(one: Sequence[str], other: Sequence[str]) -> int:
    differing = (index for index, pair in enumerate(zip(one, other, strict=False)) if pair[0] != pair[1])
    return next(differing, min(len(one), len(other)))


class Change(DimensionResult, frozen=True, kw_only=True):
    diff_left_out: int
    """How many more lines the stored record has."""


class FunctionsAnswer(Comparison, frozen=True, kw_only=True):
    """Only `changes`, a page of the dimensions that are not unchanged, holds diffs."""

    changes: Page[Change]
    evidence_id: str
    stored: bool
