"""A contract and its verdicts for a reviewer: what needs their eyes, what was agreed, what is proven."""

from collections.abc import Iterable, Iterator

from owed.app.history.timeline import Timeline
from owed.contract.load import merge
from owed.model.results import AiAnalysis, Approved, Result
from owed.phrases import count
from owed.policy.report import ContractReport, Report
from owed.policy.results import by_urgency
from owed.report import gate_json, history, matrix
from owed.report.gate_text import markdown_summary
from owed.report.markdown import bullets, fenced, folded, plain
from owed.report.tally import approval, banner, heading, outcome
from owed.report.terminal import Style, one_line, safe

Section = tuple[str, Iterable[str]]

_PROBLEMS_SHOWN = 20


def as_json(report: Report, timeline: Timeline | None) -> dict[str, object]:
    return gate_json.verify(report) | ({"history": history.as_json(timeline)} if timeline else {})


def as_text(part: ContractReport, timeline: Timeline | None, style: Style) -> str:
    def listed(sections: Iterable[Section]) -> Iterator[str]:
        for title, items in sections:
            if lines := [f"  - {one_line(item)}" for item in items]:
                yield "\n".join([style.bold(title), *lines])

    contract = part.contract
    blocks = [f"{banner(part.passed, style)} {one_line(contract.name)}: {one_line(outcome(part))}"]
    blocks += listed(_for_the_reviewer(part))
    if contract.intent:
        lines = (f"  {line}".rstrip() for line in safe(contract.intent).splitlines())
        blocks.append("\n".join([style.bold("Intent"), *lines]))
    blocks += listed(_terms(part))
    blocks.append(f"{style.bold('Verdicts')}\n{matrix.text_table(part, style)}")
    blocks += listed([("Not proven", map(_problem, by_urgency(part.results))), *_closing(part)])
    if timeline:
        blocks.append(history.as_text(timeline, style))
    return "\n\n".join(blocks)


def as_markdown(report: Report, timeline: Timeline | None) -> str:
    def listed(sections: Iterable[Section]) -> Iterator[str]:
        for title, items in sections:
            if lines := bullets(items):
                yield f"### {title}\n\n{lines}"

    part, contract = report.sole, report.sole.contract
    blocks = [f"## {heading(part.passed)}: {plain(contract.name)}"]
    blocks += [markdown_summary(report), *listed(_for_the_reviewer(part))]
    if problems := by_urgency(part.results):
        blocks.append("### Not proven")
        for result in problems[:_PROBLEMS_SHOWN]:
            blocks += [bullets([_problem(result)]), *([fenced(result.excerpt)] if result.excerpt else [])]
        if hidden := len(problems[_PROBLEMS_SHOWN:]):
            blocks.append(f"{hidden:,} more: `--format json` gives every reason.")
    ledger, *closing = _closing(part)
    blocks += listed(closing)
    if contract.intent:
        blocks += ["### Intent", *filter(None, map(plain, contract.intent.split("\n\n")))]
    blocks += listed(_terms(part))
    blocks.append(
        folded(
            "Verdicts, provenance and ledger", "### Verdicts", matrix.markdown_table(part), *listed([ledger])
        )
    )
    if timeline:
        blocks.append(history.as_markdown(timeline))
    return "\n\n".join(blocks)


def _for_the_reviewer(part: ContractReport) -> Iterator[Section]:
    """All that rests on somebody's word, not on a check."""
    for kind, title in (("dispute", "Disputes"), ("amendment", "Amendments")):
        remarks = [remark for remark in part.remarks if remark.kind == kind]
        yield title, [f"{remark.scenario or 'the contract'}: {remark.reason}" for remark in remarks]
    yield "Escalated to a person", part.escalate
    results = part.results
    yield "Awaiting review", [each.scenario_name for each in results if each.verdict == "pending_review"]
    evidence = [(result.scenario_name, each) for result in results for each in result.evidence]
    yield "Approvals", [f"{name}: {approval(each)}" for name, each in evidence if isinstance(each, Approved)]
    yield (
        "Inferential verdicts (a model's opinion, which closes no obligation)",
        [_inference(result) for result in results if result.provenance == "inferential"],
    )
    if part.refusal and part.lint:
        yield "Lint", [f"{item.severity}: {item.message}" for item in part.lint.diagnostics]


def _inference(result: Result) -> str:
    said = (
        f", by {each.model} at confidence {each.confidence:g}: {each.reasoning}"
        for each in result.evidence
        if isinstance(each, AiAnalysis)
    )
    return f"{result.scenario_name}: {result.verdict}{next(said, '')}"


def _terms(part: ContractReport) -> Iterator[Section]:
    terms = merge(part.contract)
    yield "Decisions", terms.decisions
    yield "Must", terms.must
    yield "Must not", terms.must_not
    yield "Allowed changes", terms.allowed_changes
    yield "Forbidden", terms.forbidden
    yield "Out of scope", part.contract.out_of_scope


def _problem(result: Result) -> str:
    place = f" ({result.location})" if result.location else ""
    return f"{result.verdict}: {result.scenario_name}: {result.reason}{place}"


def _closing(part: ContractReport) -> Iterator[Section]:
    yield "Ledger", _ledger(part)
    yield "Not checked", dict.fromkeys(map(str, part.not_checked))
    yield "Next", part.next


def _ledger(part: ContractReport) -> Iterator[str]:
    if (account := part.account) is None:
        return
    ledger, summary = account.ledger, account.ledger.summary
    proven = f"{summary.required - summary.required_open:,} of {count(summary.required, 'obligation')} proven"
    yield f"{ledger.status}: {proven}" + ("" if part.required_account else " (the verdicts alone decide)")
    for debt in account.debts:
        yield f"{'owed' if debt.required else 'not required'}: {debt.obligation_id} is {debt.status}"
    yield f"closure digest {ledger.closure_digest}"
