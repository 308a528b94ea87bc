"""`owed check` on the tasks that are not in hand: only what they have lost since the base is told."""

from collections.abc import Iterator

from msgspec.structs import replace

from owed.evidence.canonical import digest
from owed.model.plan import Plan
from owed.phrases import count, first_names, printable
from owed.policy.report import ContractReport, Finding, Report

_NAMES_SHOWN = 3


def with_held_tasks(report: Report, plan: Plan) -> Report:
    """Their findings join those on the change, less the ones that only repeat a test's own."""
    if not (report.change and plan.held):
        return report
    held = [part for part in report.contracts if part.contract.path in plan.held]
    told = {
        name
        for each in report.change.findings
        if each.blocking or each.verdict == "allowed"
        for name in each.tests
    }
    lost = [
        each
        for part in held
        for each in _lost(part, plan)
        if not (each.tests and told.issuperset(each.tests))
    ]
    added = (*lost, *_planned([part for part in held if not part.passed and not any(_lost(part, plan))]))

    def quiet(part: ContractReport) -> ContractReport:
        notes = tuple(each for each in part.not_checked if each.layer == "integrity")
        return replace(part, findings=(), advice=(), not_checked=notes, is_unfinished=not part.passed)

    ordered = sorted((*report.change.findings, *added), key=lambda each: not each.blocking)
    return replace(
        report,
        contracts=tuple(
            quiet(part) if part.contract.path in plan.held else part for part in report.contracts
        ),
        change=replace(report.change, findings=tuple(ordered)),
        shared=(*report.shared, *added),
    )


def _lost(part: ContractReport, plan: Plan) -> Iterator[Finding]:
    is_edited = any(part.contract.path.as_posix().endswith(path) for path in plan.changed or ())
    for each in part.findings:
        # A draft that lint refuses was refused before this change.
        if each.blocking and (is_edited or each.code != "lint"):
            is_lost = each.symbol in part.regressions
            said = " passed at the base, and does not now" if is_lost else ""
            excerpt = each.result.excerpt if each.result else ""
            yield replace(each, owed=True, message=f"{each.title}{said}: {each.message}", excerpt=excerpt)


def _planned(parts: list[ContractReport]) -> Iterator[Finding]:
    if paths := [printable(str(part.contract.path)) for part in parts]:
        yield Finding(
            id=digest(["planned"])[:12],
            code="planned",
            owed=False,
            blocking=False,
            title="[planned] tasks that are not finished",
            message=f"{count(len(paths), 'task')} not finished yet: {first_names(paths, _NAMES_SHOWN)}. "
            "Name one to have all of it required",
            actions=(),
            layer="change",
            verdict="skip",
        )
