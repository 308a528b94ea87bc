"""What `decide` gives. The pass, the exit code and the next steps all follow from its findings."""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from owed.ledger.result import Ledger
from owed.model.candidates import Candidate
from owed.model.claims import Proof
from owed.model.contract import Contract
from owed.model.coverage import Coverage
from owed.model.facts import ChangedDefinition
from owed.model.lint import LintReport
from owed.model.obligations import ledger_gates
from owed.model.options import Options
from owed.model.results import Advice, CaseCounts, NotChecked, Remark, Result, Summary, summarise
from owed.policy.cases import Group, added_up, groups_in
from owed.policy.proofs import coverage_id


class Finding(Struct, frozen=True, kw_only=True):
    """One thing that is not proven."""

    id: str = ""
    """The same for the same finding in every run and folder."""
    code: str
    owed: bool
    """It stands in the way of a pass."""
    blocking: bool
    """It makes the exit code 1. Only `--ratchet` tells this from `owed`."""
    title: str
    message: str
    actions: tuple[str, ...]
    layer: str
    verdict: str
    contract: Path | None = None
    location: str = ""
    symbol: str | None = None
    tests: tuple[str, ...] = ()
    result: Result | None = None
    excerpt: str = ""
    """The few lines that show it, where there is no `result` to hold them."""

    @property
    def place(self) -> tuple[str | None, int | None]:
        """The path and the line."""
        path, _, line = self.location.rpartition(":")
        if line.isascii() and line.isdigit():
            return path, int(line)
        return self.location or (str(self.contract) if self.contract else None), None


class Debt(Struct, frozen=True, kw_only=True):
    """An obligation that is not verified, and what would close it."""

    obligation_id: str
    status: str
    required: bool
    location: str
    to_prove: tuple[str, ...]
    """Actions for its scenarios that have not passed."""
    beyond_verdicts: tuple[str, ...]
    """Actions that passing scenarios would not make unnecessary."""

    @property
    def actions(self) -> tuple[str, ...]:
        return (*self.to_prove, *self.beyond_verdicts)


class Account(Struct, frozen=True):
    """The ledger of one contract and of all that it needs."""

    ledger: Ledger
    debts: tuple[Debt, ...]
    coverage: dict[Path, Coverage] = {}


class ContractReport(Struct, frozen=True, kw_only=True):
    """One contract's part of a report."""

    contract: Contract
    options: Options
    findings: tuple[Finding, ...] = ()
    lint: LintReport | None = None
    refusal: str | None = None
    """Why lint stopped this contract before anything ran."""
    checks: tuple[Result, ...] = ()
    scenarios: tuple[Result, ...] = ()
    """In the contract's order."""
    not_checked: tuple[NotChecked, ...] = ()
    proofs: dict[str, Proof] = {}
    account: Account | None = None
    regressions: tuple[str, ...] = ()
    """Scenarios that passed when they last ran or, under `--ratchet`, at the base."""
    regressed_cases: tuple[str, ...] = ()
    """Under `--ratchet`, the cases that passed at the base."""
    no_sandbox: bool = False
    """Its cases were to run with the original hidden, and could not."""
    is_unfinished: bool = False
    """It is not in hand and not proven. What that means is among the findings on the change."""
    escalate: tuple[str, ...] = ()
    remarks: tuple[Remark, ...] = ()
    advice: tuple[Advice, ...] = ()
    missing_for_risk: tuple[str, ...] = ()
    awaiting_ai: dict[str, str] = {}
    """The scenarios that the caller is asked to judge, each with the reason."""
    ai_requests_file: str | None = None
    candidates: tuple[Candidate, ...] | None = None
    """What changed in the code since the base. Looked for only when a replay fails."""

    @property
    def passed(self) -> bool:
        return not (self.is_unfinished or any(each.owed for each in self.findings))

    @property
    def next(self) -> list[str]:
        """The most useful first."""
        return _unique([*self.escalations, *_actions(self.findings)])

    @property
    def escalations(self) -> list[str]:
        return [f"stop and ask a person: `{name}` has failed three times in a row" for name in self.escalate]

    @property
    def results(self) -> tuple[Result, ...]:
        return (*self.checks, *self.scenarios)

    @property
    def by_scenario(self) -> dict[str, Result]:
        return {result.scenario_name: result for result in self.scenarios}

    @property
    def required(self) -> tuple[Result, ...]:
        optional = self.contract.optional_scenarios
        return (*self.checks, *(each for each in self.scenarios if each.scenario_name not in optional))

    @property
    def required_account(self) -> Account | None:
        """The account, where the contract has its ledger decide too."""
        return self.account if self.scenarios and ledger_gates(self.contract) else None

    @property
    def debts(self) -> tuple[Debt, ...]:
        """`cover:` gates even where the rest of the ledger does not."""
        debts = (debt for debt in (self.account.debts if self.account else ()) if debt.required)
        gates = self.required_account is not None
        return tuple(debt for debt in debts if gates or debt.obligation_id == coverage_id(self.contract))

    @property
    def coverage(self) -> Coverage | None:
        return self.account.coverage.get(self.contract.path) if self.account else None

    @property
    def summary(self) -> Summary:
        return summarise(self.results)

    @property
    def cases(self) -> CaseCounts | None:
        return added_up(self.scenarios)

    @property
    def groups(self) -> list[Group]:
        return groups_in(self.scenarios)

    @property
    def only_carried(self) -> bool:
        """Whether it merely waits for the rest to pass, and so has nothing to say."""
        return (
            any(each.code == "carried" for each in self.findings)
            and all(each.verdict == "pass" for each in self.results)
            and not (self.advice or any(debt.beyond_verdicts for debt in self.debts))
        )


DefinitionStatus = Literal["verified", "untested", "weakly-tested", "unknown"]


class ChangeReport(Struct, frozen=True, kw_only=True):
    """What `owed check` says of the whole suite and the changed code."""

    findings: tuple[Finding, ...]
    tests_passed: int
    runners: tuple[str, ...]
    definitions: tuple[tuple[ChangedDefinition, DefinitionStatus], ...]
    status: str
    """That of the ledger, in which each changed definition is an obligation."""
    is_reused: bool
    compared: tuple[int, ...] = ()
    """Under `--refactor`, the number of calls of each function that was compared."""

    @property
    def verified(self) -> int:
        return sum(status == "verified" for _, status in self.definitions)


class Report(Struct, frozen=True, kw_only=True):
    options: Options
    contracts: tuple[ContractReport, ...]
    changed: tuple[str, ...] | None = None
    alone: bool = False
    """One named contract was judged, and all that was found is in its part."""
    supporting: tuple[ContractReport, ...] = ()
    """The parts of other contracts that ran because a rule needs them."""
    checks: tuple[Result, ...] = ()
    """These, `shared` and `not_checked` concern all the contracts at once."""
    shared: tuple[Finding, ...] = ()
    change: ChangeReport | None = None
    """Its findings are the first of `shared`."""
    not_checked: tuple[NotChecked, ...] = ()

    @property
    def findings(self) -> tuple[Finding, ...]:
        return (*self.shared, *(finding for part in self.contracts for finding in part.findings))

    @property
    def passed(self) -> bool:
        return not any(each.owed for each in self.findings)

    @property
    def exit_code(self) -> int:
        return int(any(each.blocking for each in self.findings))

    @property
    def next(self) -> list[str]:
        parts = sorted(self.contracts, key=lambda part: part.only_carried)
        first = [action for part in self.contracts for action in part.escalations]
        return _unique([*first, *_actions(self.shared), *(action for part in parts for action in part.next)])

    @property
    def sole(self) -> ContractReport:
        (part,) = self.contracts
        return part

    @property
    def results(self) -> tuple[Result, ...]:
        return (*self.checks, *(result for part in self.contracts for result in part.results))

    @property
    def all_not_checked(self) -> list[NotChecked]:
        return list(
            dict.fromkeys(
                [*self.not_checked, *(each for part in self.contracts for each in part.not_checked)]
            )
        )

    def with_shared(self, part: ContractReport) -> ContractReport:
        """A part, with all that concerns every contract as its own."""
        return replace(part, checks=(*self.checks, *part.checks), findings=(*self.shared, *part.findings))

    def noting(self, notes: Iterable[NotChecked]) -> "Report":
        if self.alone:
            noted = tuple(dict.fromkeys((*self.sole.not_checked, *notes)))
            return replace(self, contracts=(replace(self.sole, not_checked=noted),))
        return replace(self, not_checked=tuple(dict.fromkeys((*self.not_checked, *notes))))


def _actions(findings: Iterable[Finding]) -> list[str]:
    """A carried pass asks for a step only when nothing else does."""
    ordered = [(each.code == "carried", action) for each in findings for action in each.actions]
    return [action for last, action in ordered if not last] or [action for _, action in ordered]


def _unique(actions: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(actions))
