"""One scenario or check: its verdict, what that rests on, and the evidence, with diffs side by side."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, zip_longest

from owed.model.results import (
    AiAnalysis,
    Approved,
    CaseComparison,
    CodeSnippet,
    Evidence,
    PatternMatch,
    Result,
    TestOutput,
)
from owed.phrases import count
from owed.policy.cases import Group
from owed.ports.diffing.display import common_ends
from owed.report.html.markup import Content, Html, badge, listing, preformatted, prose, tag
from owed.report.tally import approval

_MOST_ROWS = 80
_MOST_CASES = 20
_NO_NEWLINE = "\\ no newline at the end"
_CUT = re.compile(r"\[\d+ characters left out: owed show \w+\]")

Line = tuple[str, str]
"""Its sort (`-`, `+`, a space, `sides` or `note`) and its text."""


def side_by_side(diff: str, output_id: str | None) -> Html:
    rows = list(_rows(list(_sorted_out(diff.split("\n")))))
    if output_id and len(rows) > _MOST_ROWS:
        rows[_MOST_ROWS:] = [_note(f"[the rest is left out: owed show {output_id}]")]
    return tag("table.diff", tag("tbody", rows))


def _sorted_out(lines: Sequence[str]) -> Iterator[Line]:
    place, sort = 0, "note"
    while place < len(lines):
        line, following = lines[place], lines[place + 1] if place + 1 < len(lines) else ""
        # Within a diff, `--- x` is the removed line `-- x`.
        if sort == "note" and line.startswith("--- ") and following.startswith("+++ "):
            sort, text, taken = "sides", f"{line[4:]}\n{following[4:]}", 2
        elif _CUT.fullmatch(line):
            # The cut may fall within a line, whose side is then unknown.
            sort, text, taken = "note", f"{line}\n{following}", 2
        elif line.startswith(("-", "+", " ")):
            taken = 2 if following == _NO_NEWLINE else 1
            sort, text = line[0], "\n".join(lines[place : place + taken])[1:]
        else:
            sort, text, taken = "note", line, 1
        yield sort, text
        place += taken


def _rows(lines: Sequence[Line]) -> Iterator[Html]:
    for differs, group in groupby(lines, key=lambda line: line[0] in ("-", "+")):
        block = list(group)
        if differs:
            old, new = ([text for sort, text in block if sort == side] for side in "-+")
            yield from (_changed(*pair) for pair in zip_longest(old, new))
            continue
        for sort, text in block:
            if sort == "sides":
                yield tag("tr", (tag("th", side, scope="col") for side in text.split("\n")))
            else:
                yield _note(text) if sort == "note" else tag("tr", tag("td", text), tag("td", text))


def _note(text: str) -> Html:
    return tag("tr", tag("td.note", text.removeprefix("@@ "), colspan=2))


def _changed(old: str | None, new: str | None) -> Html:
    return tag("tr", _cell("old", old, new), _cell("new", new, old))


def _cell(side: str, text: str | None, other: str | None) -> Html:
    if text is None:
        return tag("td.absent")
    if other is None:
        return tag(f"td.{side}", text)
    start, end = common_ends(text, other)
    stop = len(text) - end
    unlike = tag("mark", text[start:stop]) if start < stop else None
    return tag(f"td.{side}", text[:start], unlike, text[stop:])


def is_proven(result: Result) -> bool:
    return result.verdict == "pass" and result.provenance == "computational" and result.rechecked


def tone(result: Result) -> str:
    if result.verdict == "pass":
        return "good" if is_proven(result) else "word" if result.rechecked else "owed"
    return {"fail": "bad", "pending_review": "word"}.get(result.verdict, "owed")


def marks(result: Result) -> Iterator[str]:
    """The ways in which a verdict rests on somebody's word."""
    if result.provenance == "inferential":
        yield "inferential"
    for evidence in result.evidence:
        if isinstance(evidence, Approved):
            yield "approved, signed" if evidence.signed else "approved, not signed"
        elif isinstance(evidence, CaseComparison) and evidence.deviation:
            yield "deviation"


def row(result: Result, *, kind: str = "", said: Sequence[str] = (), unfolded: bool = False) -> Html:
    words = list(dict.fromkeys((*said, *marks(result))))
    sorts = {
        "proven" if is_proven(result) else "owed": True,
        "failed": result.verdict == "fail",
        "word": words or result.verdict == "pending_review",
    }
    summary = tag(
        "summary",
        badge(f"verdict.{tone(result)}", result.verdict.replace("pending_review", "review")),
        tag("span.name", result.scenario_name),
        (badge("word", word) for word in words),
        None if result.rechecked else badge("owed", "not rechecked"),
        tag("span.aside", kind) if kind else None,
    )
    return tag(
        "details.result",
        summary,
        tag("div.body", _body(result)),
        data_is=" ".join(sort for sort, holds in sorts.items() if holds),
        open=unfolded,
    )


def _body(result: Result) -> Iterator[Content]:
    if result.reason:
        yield tag("p", prose(result.reason))
    if not any(isinstance(each, CaseComparison) and each.diff for each in result.evidence):
        yield preformatted(result.excerpt)
    yield listing("ul.steps", (step.step_text for step in result.step_results))
    cases = [each for each in result.evidence if isinstance(each, CaseComparison)]
    if len(cases) <= _MOST_CASES:
        yield map(_evidence, result.evidence)
    else:
        yield (_evidence(each) for each in result.evidence if not isinstance(each, CaseComparison))
        yield _folded("unknown", [each for each in cases if each.status == "unknown"])
        yield _folded("accepted", [each for each in cases if each.deviation and not each.cause])
    if result.next:
        yield tag("p", tag("b", "Next: "), prose(result.next))
    if result.location:
        yield tag("p.aside", result.location)


def group_row(group: Group, *, unfolded: bool) -> Html:
    summary = tag(
        "summary",
        badge("verdict.bad", count(len(group.members), "case")),
        tag("span.name", prose(group.cause)),
        tag("code.aside", group.id),
    )
    body = tag("div.body", _case(group.example), _folded("more", [each.case for each in group.members[1:]]))
    return tag("details.result", summary, body, data_is="owed failed", open=unfolded)


def _folded(title: str, cases: Sequence[CaseComparison]) -> Html | None:
    """The first few in full, and the rest by name."""
    rest = listing("ul", (prose(each.name) for each in cases[_MOST_CASES:]))
    shown = (tag("div.body", _case(each)) for each in cases[:_MOST_CASES])
    return tag("details.more", tag("summary", f"{len(cases):,} {title}"), shown, rest) if cases else None


def _evidence(evidence: Evidence) -> Content:
    match evidence:
        case CaseComparison():
            return _case(evidence)
        case TestOutput():
            output = preformatted(evidence.stdout)
            return [
                tag("p", f"{evidence.runner or 'test'}: ", tag("code", evidence.test_name)),
                output and tag("details.more", tag("summary", "output"), output),
            ]
        case AiAnalysis():
            opinion = f"The opinion of {evidence.model}, at confidence {evidence.confidence:g}: "
            return tag("p", tag("b", opinion), evidence.reasoning)
        case Approved():
            return tag("p", approval(evidence))
        case CodeSnippet():
            return [tag("p.aside", f"{evidence.file}:{evidence.line}"), preformatted(evidence.content)]
        case PatternMatch():
            found = ", ".join(evidence.locations) or ("matched" if evidence.matched else "no match")
            return tag("p", tag("code", evidence.pattern), f" {found}")


def _case(case: CaseComparison) -> Iterator[Content]:
    colour = {"unchanged": "good", "changed": "bad"}.get(case.status, "owed")
    differing = ", ".join(name for name, status in case.dimensions.items() if status == "changed")
    status = f"{case.status}: {differing}" if differing else case.status
    yield tag(
        "p.case", badge(colour, status), tag("code", case.case.strip()), case.file and tag("b", case.file)
    )
    if case.accepted:
        yield tag("p", tag("b", "Accepted: "), case.accepted)
    if case.suggestion:
        yield tag("p", "If these files do not matter, add ", tag("code", case.suggestion))
    if case.diff:
        yield side_by_side(case.diff, case.output_id)
    if case.reproduce:
        yield tag("details.more", tag("summary", "run it by hand"), preformatted(case.reproduce))
