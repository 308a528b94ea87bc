"""A contract with its obligations: each one's owner, case kinds, diagnostics and scenarios."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import get_args

from msgspec import Struct

from owed.evidence.levels import CaseKind
from owed.ledger import result as ledger
from owed.model.obligations import Obligation, obligations_of
from owed.model.results import URGENCY, Result
from owed.policy.report import ContractReport, Debt
from owed.policy.results import by_urgency
from owed.report.cases_text import groups_to_show
from owed.report.html import results
from owed.report.html.markup import Content, Html, badge, listing, preformatted, prose, tag
from owed.report.tally import outcome

# Beyond this many, what is owed starts folded, so that a long page opens at once.
_UNFOLDED_OBLIGATIONS = 20
_UNFOLDED_FAILURES = 3


class JudgedObligation(Struct, frozen=True):
    """An obligation as written and as evaluated."""

    written: Obligation
    judged: ledger.Obligation
    scenarios: tuple[Result, ...]
    owners: tuple[str, ...]
    debt: Debt | None
    gates: bool
    """Whether the ledger decides, and not the verdicts alone."""

    @property
    def proven(self) -> bool:
        if self.gates:
            return self.judged.status == "verified"
        return bool(self.scenarios) and all(map(results.is_proven, self.scenarios))

    @property
    def tone(self) -> str:
        if self.judged.status == "contradicted" or any(each.verdict == "fail" for each in self.scenarios):
            return "bad"
        if self.proven:
            return "good"
        inferred = self.scenarios and all(
            each.verdict == "pass" and each.rechecked for each in self.scenarios
        )
        return "word" if inferred and not self.gates else "owed"

    @property
    def label(self) -> str:
        if not self.gates:
            return {"good": "passed", "bad": "failed", "word": "inferred"}.get(self.tone, "unproven")
        return {"good": "proven", "bad": "failed"}.get(self.tone, "owed")

    @property
    def anchor(self) -> str:
        return f"obligation-{self.written.id}"


def obligations_in(part: ContractReport) -> list[JudgedObligation]:
    if (account := part.account) is None:
        return []
    judged = {each.obligation_id: each for each in account.ledger.obligations}
    debts = {debt.obligation_id: debt for debt in account.debts}
    owners = defaultdict(list)
    for edge in account.ledger.ownership_graph:
        owners[edge.obligation_id].append(f"{edge.module_path}::{edge.symbol}".removesuffix("::*"))
    by_name, gates = part.by_scenario, part.required_account is not None
    return [
        JudgedObligation(
            written=each,
            judged=judged[each.id],
            scenarios=tuple(by_name[scenario.name] for scenario in each.scenarios),
            owners=tuple(owners[each.id]),
            debt=debts.get(each.id),
            gates=gates,
        )
        for each in obligations_of(part.contract)
    ]


def section(part: ContractReport, obligations: Sequence[JudgedObligation]) -> Html:
    contract = part.contract
    if not part.passed:
        state = badge("bad" if part.summary.failed else "owed", "not passed")
    else:
        state = badge("good", "passed") if part.scenarios else badge("plain", "parent")
    said: dict[str | None, list[str]] = defaultdict(list)
    for remark in part.remarks:
        said[remark.scenario].append("disputed" if remark.kind == "dispute" else "amended")
    unfolded = {
        each.anchor for each in [each for each in obligations if not each.proven][:_UNFOLDED_OBLIGATIONS]
    }
    heading = tag(
        "h2", state, tag("span.name", contract.name), badge("word", "amended") if said[None] else None
    )
    return tag(
        "section.card.contract",
        tag("div.head", heading, tag("code.aside", str(contract.path))),
        tag("p.aside", outcome(part)),
        tag("p.intent", prose(contract.intent)) if contract.intent else None,
        checks(part.checks),
        (results.group_row(each, unfolded=not rank) for rank, each in enumerate(groups_to_show(part))),
        (_obligation(each, part, said, unfolded=each.anchor in unfolded) for each in obligations),
    )


def checks(found: Sequence[Result]) -> Content:
    return [results.row(each) for each in sorted(found, key=lambda each: URGENCY[each.verdict])]


def _obligation(
    obligation: JudgedObligation, part: ContractReport, said: dict[str | None, list[str]], *, unfolded: bool
) -> Html:
    written = obligation.written
    kinds = {scenario.name: scenario.kind for scenario in written.scenarios}
    words = (
        word for each in obligation.scenarios for word in (*said[each.scenario_name], *results.marks(each))
    )
    summary = tag(
        "summary.head",
        badge(f"verdict.{obligation.tone}", obligation.label),
        tag("span.name", tag("b", written.title), " ", tag("code.aside", written.id)),
        (badge("word", word) for word in dict.fromkeys(words)),
        None if written.required else badge("plain", "not required"),
        tag(
            "span.aside",
            f"{sum(map(results.is_proven, obligation.scenarios)):,}/{len(obligation.scenarios):,}",
        ),
    )
    unproven = by_urgency(obligation.scenarios)
    failures = [each.scenario_name for each in unproven[:_UNFOLDED_FAILURES] if each.verdict == "fail"]
    rows = (
        results.row(each, kind=kinds[name], said=said[name], unfolded=name in failures)
        for each in (*unproven, *(each for each in obligation.scenarios if each.verdict == "pass"))
        for name in [each.scenario_name]
    )
    return tag(
        "details.obligation",
        summary,
        tag("div.facts", _owner(obligation), _grid(obligation), _diagnostics(obligation, part)),
        rows,
        id=obligation.anchor,
        data_is="proven" if obligation.proven else "owed failed" if obligation.tone == "bad" else "owed",
        open=unfolded,
    )


def _owner(obligation: JudgedObligation) -> Html:
    named = obligation.written.rule.owner if obligation.written.rule else None
    lacking = f"{named} (not resolved)" if named else "none"
    facts: dict[str, Content] = {
        "Owner": tag("code", ", ".join(obligation.owners)) if obligation.owners else lacking,
        "Ledger": obligation.judged.status + ("" if obligation.gates else " (the verdicts alone decide)"),
        "Proof": obligation.written.level,
        "Needs": ", ".join(obligation.written.needs),
    }
    return tag(
        "dl", (tag("div", tag("dt", name), " ", tag("dd", fact), " ") for name, fact in facts.items() if fact)
    )


def _grid(obligation: JudgedObligation) -> Html:
    fixtures = {scenario.name: scenario.kind for scenario in obligation.written.fixtures}

    def cell(kind: CaseKind) -> Html:
        found = [each for each in obligation.scenarios if fixtures.get(each.scenario_name) == kind]
        required = kind in obligation.written.kinds
        if found:
            tones = set(map(results.tone, found))
            tone: str = next(each for each in ("bad", "owed", "word", "good") if each in tones)
            text = f"{sum(map(results.is_proven, found)):,} of {len(found):,}"
            text += "" if required else ", extra"
        else:
            tone, text = ("owed", "missing") if required else ("plain", "not asked")
        return tag(f"li.{tone}", tag("span", kind), " ", tag("b", text))

    return tag("ul.kinds", map(cell, get_args(CaseKind)), aria_label="Case kinds")


def _diagnostics(obligation: JudgedObligation, part: ContractReport) -> Iterator[Content]:
    if obligation.gates and obligation.debt:
        yield listing("ul", ([tag("b", "Next: "), prose(each)] for each in obligation.debt.beyond_verdicts))
    if found := obligation.judged.diagnostics:
        codes = ", ".join(dict.fromkeys(each.code for each in found))
        details = listing("ul", ([tag("code", each.code), " ", prose(each.detail)] for each in found))
        title = "diagnostics" if obligation.gates else "diagnostics that do not gate"
        yield tag("details.more", tag("summary", f"{title}: {codes}"), details)
    for advice in part.advice:
        if advice.rule in (
            obligation.written.id,
            obligation.written.rule.id if obligation.written.rule else obligation.written.title,
        ):
            yield [
                tag("p", tag("b", "Advice of the last run: "), prose(advice.text)),
                preformatted(advice.diff),
            ]
