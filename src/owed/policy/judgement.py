"""What a run found, and the one place that says whether that is a pass."""

from collections.abc import Iterable

from msgspec import Struct

from owed.contract.lint import LintReport
from owed.ledger.result import Ledger
from owed.model.candidates import Candidate
from owed.model.contract import Contract, Scenario
from owed.model.obligations import ledger_gates
from owed.model.options import Options
from owed.model.results import URGENCY, Advice, NotChecked, Remark, Result, Summary, summarise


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


class Judgement(Struct, frozen=True, kw_only=True):
    """One contract's part of a run."""

    contract: Contract
    options: Options
    lint: LintReport | None = None
    refusal: str | None = None
    """Why lint stopped this contract before anything ran."""
    checks: tuple[Result, ...] = ()
    """The layers' own results."""
    scenarios: tuple[Result, ...] = ()
    """In the contract's order."""
    not_checked: tuple[NotChecked, ...] = ()
    account: Account | None = None
    regressions: tuple[str, ...] = ()
    """Scenarios that passed when they last ran, and do not now."""
    escalate: tuple[str, ...] = ()
    remarks: tuple[Remark, ...] = ()
    ai_requests_file: str | None = None
    advice: tuple[Advice, ...] = ()
    ratchet: bool | None = None
    """Under `--ratchet`, whether no ground was lost. `regressions` are then those since the base."""
    candidates: tuple[Candidate, ...] | None = None
    """What changed in the code since the base. Looked for only when a replay fails."""

    @property
    def accepted(self) -> bool:
        """Whether the exit code is 0."""
        return self.passed if self.ratchet is None else self.ratchet

    @property
    def results(self) -> tuple[Result, ...]:
        return (*self.checks, *self.scenarios)

    @property
    def by_scenario(self) -> dict[str, Result]:
        return {result.scenario_name: result for result in self.scenarios}

    @property
    def optional(self) -> frozenset[str]:
        """The scenarios of rules with `Required: no`, which are reported but do not gate."""
        rules = {rule.id for rule in self.contract.rules if rule.required is False}
        return frozenset(scenario.name for scenario in self.contract.scenarios if scenario.rule in rules)

    @property
    def gating(self) -> tuple[Result, ...]:
        optional = self.optional
        return (*self.checks, *(result for result in self.scenarios if result.scenario_name not in optional))

    @property
    def gating_account(self) -> Account | None:
        """The account, where the contract has its ledger decide too."""
        return self.account if self.scenarios and ledger_gates(self.contract) else None

    @property
    def debts(self) -> tuple[Debt, ...]:
        account = self.gating_account
        return tuple(debt for debt in account.debts if debt.required) if account else ()

    @property
    def summary(self) -> Summary:
        return summarise(self.results)

    @property
    def carried(self) -> tuple[Result, ...]:
        return tuple(result for result in self.scenarios if not result.rechecked)

    @property
    def only_carried(self) -> bool:
        """Whether it merely waits for the rest to pass, and so has nothing to tell."""
        return bool(self.carried) and not (
            by_urgency(self.results) or self.advice or any(debt.beyond_verdicts for debt in self.debts)
        )

    @property
    def blocked(self) -> bool:
        """Whether something stands against a pass. A parent, with no scenario, need only avoid this."""
        account = self.gating_account
        return bool(
            self.refusal
            or self.missing_for_risk
            or self.carried
            or any_blocks(self.gating, self.options)
            or (account and account.ledger.status != "ready")
        )

    @property
    def passed(self) -> bool:
        return len(self.scenarios) > len(self.optional) and not self.blocked

    @property
    def missing_for_risk(self) -> tuple[str, ...]:
        """What the contract's `risk` class asks for beyond a pass, by agent-spec's names."""
        risk = (self.contract.risk or "").upper()
        if not risk or not self.scenarios:
            return ()
        missing = [] if all(result.verdict == "pass" for result in self.results) else ["lifecycle"]
        if risk == "A":
            if any(
                result.verdict != "pass" or result.provenance != "computational" for result in self.scenarios
            ):
                missing.append("targeted_tests")
            if not self.options.challenge or "challenge" not in self.options.layers:
                missing.append("adversarial_review")
        return tuple(missing)

    @property
    def next(self) -> list[str]:
        """Actions, the most useful first."""
        if self.refusal:
            return [f"mend the contract: owed lint {self.contract.path}"]
        actions = [
            f"stop and ask a person: `{name}` has failed three times in a row" for name in self.escalate
        ]
        actions += actions_for(self.gating)
        actions += (action for debt in self.debts for action in debt.actions)
        if len(self.scenarios) == len(self.optional):
            actions.append(f"add a required scenario to {self.contract.path}: without one it proves nothing")
        if self.carried and not actions:
            actions.append("run the gate again once the rest is green: that rechecks the carried passes")
        if self.missing_for_risk and not actions:
            needs = ", ".join(self.missing_for_risk).replace("adversarial_review", "a run with --challenge")
            actions.append(f"risk {self.contract.risk} also needs {needs}")
        if not actions and not self.passed:
            actions.append(f"see why the ledger is not ready: owed ledger {self.contract.path}")
        return list(dict.fromkeys(actions))


class Run(Struct, frozen=True, kw_only=True):
    """Several contracts judged together."""

    options: Options
    judgements: tuple[Judgement, ...]
    supporting: tuple[Judgement, ...] = ()
    """The parts of other contracts that ran because a rule needs them."""
    checks: tuple[Result, ...] = ()
    """What concerns all the contracts at once."""
    not_checked: tuple[NotChecked, ...] = ()

    @property
    def results(self) -> tuple[Result, ...]:
        return (*self.checks, *(result for judgement in self.judgements for result in judgement.results))

    @property
    def unproven(self) -> list[tuple[Contract, Scenario]]:
        return [
            (judgement.contract, scenario)
            for judgement in self.judgements
            if not judgement.refusal
            for scenario, result in zip(judgement.contract.scenarios, judgement.scenarios, strict=True)
            if result.verdict not in ("pass", "pending_review")
        ]

    @property
    def passed(self) -> bool:
        return (
            any(judgement.scenarios for judgement in self.judgements)
            and not any_blocks(self.checks, self.options)
            and not any(map(holds_back, self.judgements))
        )

    @property
    def ratchet(self) -> bool | None:
        return all(judgement.ratchet for judgement in self.judgements) if self.options.ratchet else None

    @property
    def accepted(self) -> bool:
        return self.passed if self.ratchet is None else self.ratchet

    @property
    def next(self) -> list[str]:
        actions = [
            action for each in self.judgements if each.escalate for action in each.next[: len(each.escalate)]
        ]
        actions += actions_for(self.checks)
        for judgement in sorted(self.judgements, key=lambda each: each.only_carried):
            if judgement.scenarios or holds_back(judgement):
                actions += judgement.next
        if not actions and not self.passed:
            actions.append("add a contract with a scenario: `owed init` writes one")
        return list(dict.fromkeys(actions))


def holds_back(judgement: Judgement) -> bool:
    """Whether this contract keeps a run of many from passing."""
    return not judgement.passed if judgement.contract.level == "task" else judgement.blocked


def any_blocks(results: Iterable[Result], options: Options) -> bool:
    tolerated = ("pass",) if options.review_mode == "strict" else ("pass", "pending_review")
    return any(result.verdict not in tolerated for result in results)


def by_urgency(results: Iterable[Result]) -> list[Result]:
    """All but the passes."""
    unproven = (result for result in results if result.verdict != "pass")
    return sorted(unproven, key=lambda result: URGENCY[result.verdict])


def actions_for(results: Iterable[Result]) -> list[str]:
    return list(dict.fromkeys(result.next for result in by_urgency(results) if result.next))
