"""One self-contained page on the latest check and all contracts. Its script only filters."""

from base64 import b64encode
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from hashlib import sha256
from importlib.resources import files

from owed import __version__
from owed.app.overview import Overview
from owed.app.status import Standing
from owed.model.results import AiAnalysis, Approved, CaseComparison, NotChecked
from owed.phrases import count
from owed.policy.cases import added_up
from owed.policy.report import ContractReport
from owed.report.html import change, contracts, coverage, results
from owed.report.html.charts import burn_down, dependencies
from owed.report.html.contracts import JudgedObligation
from owed.report.html.markup import Content, Html, badge, card, listing, prose, tag
from owed.report.tally import approval, heading

_OPENING = "<!doctype html>\n<!-- owed report -->\n"
_FILTERS = {"": "All", "owed": "Owed", "failed": "Failed", "proven": "Proven", "word": "To review"}


def may_replace(content: bytes) -> bool:
    """Whether writing over a file loses nothing: it is empty, or an earlier page."""
    return not content or content.startswith(_OPENING.encode())


def render(overview: Overview) -> bytes:
    style, script = (
        Html(files(__package__).joinpath(name).read_text("utf-8")) for name in ("page.css", "page.js")
    )
    policy = (
        f"default-src 'none'; style-src {_source(style)}; script-src {_source(script)}; "
        "base-uri 'none'; form-action 'none'"
    )
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=policy),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", f"owed: {headline(overview)}"),
        tag("style", style),
    )
    document = tag("html", head, tag("body", _body(overview), tag("script", script)), lang="en")
    return f"{_OPENING}{document}\n".encode(errors="backslashreplace")


def _source(text: str) -> str:
    return f"'sha256-{b64encode(sha256(text.encode()).digest()).decode()}'"


def _body(overview: Overview) -> Content:
    standing = overview.standing
    parts = [(each, contracts.obligations_in(each)) for each in standing.report.contracts]
    obligations = [obligation for _, own in parts for obligation in own]
    # What is owed comes first.
    parts.sort(key=lambda part: (part[0].passed or not part[0].scenarios, not part[0].summary.failed))
    top = tag(
        "div.top",
        tag("b", "owed"),
        tag("span.aside", "stored verdicts against tree ", tag("code", overview.tree_sha256[:12])),
        tag("button", "Dark", id="theme", type="button", hidden=True),
    )
    ledger = tag(
        "div",
        _controls(),
        change.sections(overview.check) if overview.check else None,
        _across_contracts(standing),
        (contracts.section(*part) for part in parts),
        (coverage.section(part, overview.originals.get(part.contract.path)) for part, _ in parts),
        id="ledger",
    )
    said = tag(
        "div.notices",
        next_steps(overview),
        on_trust(standing.report.contracts),
        not_checked(standing.report.contracts, overview.check.not_checked if overview.check else ()),
    )
    side = tag("aside", dependencies(obligations), burn_down(overview))
    jumps = tag(
        "nav", tag("a", "Dependencies", href="#dependencies"), tag("a", "Burn-down", href="#burn-down")
    )
    is_wide = _is_only_a_check(overview)
    footer = (
        f"Written by owed {__version__}, which ran nothing for this page. A pass covers only what "
        "was run. The verdict that counts is a fresh run in CI with `--base`."
    )
    return [
        tag("header", top, banner(overview, obligations), None if is_wide else jumps),
        tag("main.wide", said, ledger) if is_wide else tag("main", said, ledger, side),
        tag("footer.aside", prose(footer)),
    ]


def _across_contracts(standing: Standing) -> Content:
    broken = (
        tag(
            "section.card.contract",
            tag("div.head", tag("h2", badge("bad", "broken"), tag("span.name", str(path)))),
            tag("div.result", tag("pre", error.message), data_is="owed failed"),
        )
        for path, error in standing.unreadable.items()
    )
    shared = contracts.checks(standing.report.checks)
    head = tag("div.head", tag("h2", "All contracts"))
    return [broken, tag("section.card.contract", head, shared) if shared else None]


def _controls() -> Html:
    """Hidden until the script runs, as they do nothing without it."""
    choices = (
        tag(
            "label",
            tag("input", type="radio", name="show", value=value, checked=not value),
            tag("span", text),
        )
        for value, text in _FILTERS.items()
    )
    return tag(
        "form",
        tag("input", id="search", type="search", placeholder="Search", aria_label="Search"),
        tag("div.choices", choices, role="radiogroup", aria_label="Show"),
        tag("span.aside", id="shown", role="status"),
        tag("span.aside.keys", tag("kbd", "/"), " search ", tag("kbd", "j"), tag("kbd", "k"), " move"),
        id="controls",
        role="search",
        autocomplete="off",
        hidden=True,
    )


_TONES = {"good": "proven", "word": "inferred or in review", "bad": "failed", "owed": "owed"}


def _is_only_a_check(overview: Overview) -> bool:
    return bool(overview.check or overview.changed_since_check) and not _contract_tones(overview.standing)


def headline(overview: Overview) -> str:
    said = [] if _is_only_a_check(overview) else [_of_contracts(overview.standing)]
    if check := overview.check:
        share = f"{check.change.verified:,} of {count(len(check.change.definitions), 'changed definition')}"
        said.insert(0, f"{heading(check.passed).lower()} against {check.base}, {share} proven")
    elif overview.changed_since_check:
        said.append("the last `owed check` is stale")
    return "; ".join(said)


def _of_contracts(standing: Standing) -> str:
    if standing.is_empty:
        return "no contracts, so nothing is proven"
    tones = _contract_tones(standing)
    share = f"{tones.count('good'):,} of {count(len(tones), 'contract')} proven"
    return f"{'nothing owed' if standing.passed else 'still owed'}, {share}"


def _title(overview: Overview) -> tuple[bool, str]:
    standing, check = overview.standing, overview.check
    if check and (not check.passed or standing.passed or _is_only_a_check(overview)):
        return check.passed, heading(check.passed)
    if _is_only_a_check(overview):
        return False, "Stale"
    if standing.passed:
        return True, "Nothing owed"
    return False, "No contracts" if standing.is_empty else "Still owed"


def banner(overview: Overview, obligations: Sequence[JudgedObligation]) -> Html:
    standing, (passed, title) = overview.standing, _title(overview)
    gating = [each.tone for each in obligations if each.gates and each.written.required]
    scenarios = [results.tone(each) for part in standing.report.contracts for each in part.scenarios]
    meters = {
        "changed definition": change.definition_tones(overview.check) if overview.check else [],
        "contract": _contract_tones(standing),
        "obligation": gating,
        "scenario": scenarios,
    }
    return tag(
        "div.glance",
        tag(f"h1.{'good' if passed else 'bad'}", title),
        (_meter(noun, Counter(tones)) for noun, tones in meters.items() if tones),
        _meter_of_cases(standing),
    )


def _contract_tones(standing: Standing) -> list[str]:
    return ["bad"] * len(standing.unreadable) + [
        ("bad" if each.summary.failed else "owed") if not each.passed else "good"
        for each in standing.report.contracts
        if each.scenarios or not each.passed
    ]


def _meter_of_cases(standing: Standing) -> Html | None:
    if not (cases := added_up(each for part in standing.report.contracts for each in part.scenarios)):
        return None
    counts = Counter(good=cases.same, word=cases.accepted, bad=cases.different, owed=cases.unknown)
    return _meter(
        "case", counts, {"good": "the same", "word": "accepted", "bad": "different", "owed": "unknown"}
    )


def _meter(noun: str, counts: Counter[str], words: Mapping[str, str] = _TONES) -> Html:
    bars, start = [], 0.0
    # One failure among thousands must still be seen.
    weights = {tone: max(counts[tone] / counts.total(), 0.02) for tone in _TONES if counts[tone]}
    for tone, weight in weights.items():
        width = 100 * weight / sum(weights.values())
        bars.append(tag(f"rect.{tone}", x=f"{start:.2f}%", width=f"{width:.2f}%", height="100%"))
        start += width
    rest = ", ".join(f"{counts[tone]:,} {words[tone]}" for tone in weights if tone != "good")
    return tag(
        "div.meter",
        tag("p", tag("b", f"{counts['good']:,}"), f" of {count(counts.total(), noun)} {words['good']}"),
        tag("svg", bars, aria_hidden="true"),
        tag("p.aside", rest or "none owed"),
    )


def next_steps(overview: Overview) -> Html | None:
    standing, check = overview.standing, overview.check
    actions = [action for each in check.change.findings for action in each.actions] if check else []
    if what := overview.changed_since_check:
        actions.append(f"run `owed check` again to see its findings here: {what} changed since it ran")
    actions += [] if standing.passed or _is_only_a_check(overview) else standing.next
    steps = listing("ul", map(prose, dict.fromkeys(actions)), 3)
    return steps and card("Next", "next", steps)


def on_trust(parts: Sequence[ContractReport]) -> Html | None:
    several = len(parts) > 1
    items = (
        [badge("word", label), " ", text, tag("span.aside", f" {each.contract.path}") if several else None]
        for each in parts
        for label, text in _on_trust(each)
    )
    found = listing("ul.bare", items, 8)
    return found and card("On somebody's word", "word", found)


def _on_trust(part: ContractReport) -> Iterator[tuple[str, Content]]:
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
        cases = [each for each in result.evidence if isinstance(each, CaseComparison) and each.deviation]
        for reason, number in Counter(each.accepted for each in cases if each.accepted).items():
            yield "accepted", [name, f": {count(number, 'case')}: {reason}"]
        if any(not each.accepted for each in cases):
            yield "deviation", [name, ": the contract overrules the original"]


def not_checked(parts: Sequence[ContractReport], of_check: Sequence[NotChecked]) -> Html | None:
    concerned: dict[NotChecked, list[str]] = defaultdict(list, {note: [] for note in of_check})
    for part in parts:
        for note in part.not_checked:
            concerned[note].append(str(part.contract.path))
    items = (
        [
            tag("b", note.layer),
            ": ",
            prose(note.reason),
            tag("span.aside", f" {', '.join(paths)}") if 0 < len(paths) < len(parts) else None,
        ]
        for note, paths in concerned.items()
    )
    found = listing("ul.bare", items, 4)
    return found and card("Not checked in the last run", "not-checked", found)
