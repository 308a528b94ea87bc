"""The top of the page: proven against owed, what to do next, and what rests on somebody's word."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from owed.app.overview import Overview
from owed.app.status import Standing
from owed.model.results import AiAnalysis, Approved
from owed.phrases import count
from owed.policy.report import ContractReport
from owed.report.html import results
from owed.report.html.contracts import JudgedObligation
from owed.report.html.markup import Content, Html, badge, card, listing, prose, tag
from owed.report.tally import approval

_TONES = {"good": "proven", "word": "inferred or in review", "bad": "failed", "owed": "owed"}


def headline(overview: Overview) -> str:
    standing = overview.standing
    if standing.is_empty:
        return "no contracts, so nothing is proven"
    tones = _contract_tones(standing)
    share = f"{tones.count('good'):,} of {count(len(tones), 'contract')} proven"
    return f"{'nothing owed' if standing.passed else 'still owed'}, {share}"


def banner(standing: Standing, obligations: Sequence[JudgedObligation]) -> Html:
    title = "Nothing owed" if standing.passed else "No contracts" if standing.is_empty else "Still owed"
    gating = [each.tone for each in obligations if each.gates and each.written.required]
    scenarios = [results.tone(each) for part in standing.report.contracts for each in part.scenarios]
    meters = {"contract": _contract_tones(standing), "obligation": gating, "scenario": scenarios}
    return tag(
        "div.glance",
        tag(f"h1.{'good' if standing.passed else 'bad'}", title),
        (_meter(noun, tones) for noun, tones in meters.items() if tones),
    )


def _contract_tones(standing: Standing) -> list[str]:
    return ["bad"] * len(standing.unreadable) + [
        ("bad" if each.summary.failed else "owed") if not each.passed else "good"
        for each in standing.report.contracts
        if each.scenarios or not each.passed
    ]


def _meter(noun: str, tones: Sequence[str]) -> Html:
    counts, bars, start = Counter(tones), [], 0.0
    # One failure among thousands must still be seen.
    weights = {tone: max(counts[tone] / len(tones), 0.02) for tone in _TONES if counts[tone]}
    for tone, weight in weights.items():
        width = 100 * weight / sum(weights.values())
        bars.append(tag(f"rect.{tone}", x=f"{start:.2f}%", width=f"{width:.2f}%", height="100%"))
        start += width
    rest = ", ".join(f"{counts[tone]:,} {_TONES[tone]}" for tone in weights if tone != "good")
    return tag(
        "div.meter",
        tag("p", tag("b", f"{counts['good']:,}"), f" of {count(len(tones), noun)} proven"),
        tag("svg", bars, aria_hidden="true"),
        tag("p.aside", rest or "none owed"),
    )


def next_steps(standing: Standing) -> Html | None:
    steps = None if standing.passed else listing("ul", map(prose, standing.next), 3)
    return steps and card("Next", "next", steps)


def on_trust(parts: Sequence[ContractReport]) -> Html | None:
    several = len(parts) > 1
    items = (
        [badge("word", label), " ", text, tag("span.aside", f" {each.contract.path}") if several else None]
        for each in parts
        for label, text in _words(each)
    )
    found = listing("ul.bare", items, 8)
    return found and card("On somebody's word", "word", found)


def _words(part: ContractReport) -> Iterator[tuple[str, Content]]:
    for remark in part.remarks:
        yield remark.kind, [tag("b", remark.scenario or "the contract"), f": {remark.reason}"]
    for name in part.escalate:
        yield "escalated", [tag("b", name), ": it has failed three times in a row"]
    for result in part.results:
        name = tag("b", result.scenario_name)
        if result.verdict == "pending_review":
            yield "awaiting review", name
        if result.provenance == "inferential":
            model = next((each.model for each in result.evidence if isinstance(each, AiAnalysis)), "a model")
            yield "inferential", [name, f": {result.verdict} is the opinion of {model}, and closes nothing"]
        for evidence in result.evidence:
            if isinstance(evidence, Approved):
                yield "approval", [name, f": {approval(evidence)}"]
        if "deviation" in results.marks(result):
            yield "deviation", [name, ": the contract overrules the original"]


def not_checked(parts: Sequence[ContractReport]) -> Html | None:
    concerned = defaultdict(list)
    for part in parts:
        for note in part.not_checked:
            concerned[note].append(str(part.contract.path))
    items = (
        [
            tag("b", note.layer),
            ": ",
            prose(note.reason),
            tag("span.aside", f" {', '.join(paths)}") if len(paths) < len(parts) else None,
        ]
        for note, paths in concerned.items()
    )
    found = listing("ul.bare", items, 4)
    return found and card("Not checked in the last run", "not-checked", found)
