"""Where things stand, without running anything: the stored proofs against the tree as it is now."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from owed.app import pipeline
from owed.app.notes import Notes, last_notes
from owed.app.register import Register
from owed.checks import counterexamples
from owed.checks.attempts.assessment import EarlierRuns
from owed.contract import places
from owed.contract.load import find_contracts, load_contract
from owed.errors import OwedError
from owed.ledger.request import Request
from owed.model.contract import Contract
from owed.model.options import Options
from owed.model.results import NotChecked, Result, check_result
from owed.policy import gaps
from owed.policy.judgement import Account, Judgement, Run, holds_back
from owed.policy.ledger.books import account_of, standing_results
from owed.policy.ledger.request import Entry, build_request
from owed.state.own_files import tree_fingerprint

_NEVER_RUN = Notes(not_checked=(NotChecked("all layers", "no whole run of this contract is stored here"),))


class Standing(Struct, frozen=True):
    folder: Path
    run: Run
    """As a run would have it, with what is stale or was never run as `skip`."""
    unreadable: dict[Path, OwedError]

    @property
    def passed(self) -> bool:
        return self.run.passed and not self.unreadable

    @property
    def is_empty(self) -> bool:
        return not self.run.judgements and not self.unreadable

    @property
    def next(self) -> list[str]:
        if self.is_empty:
            return ["run `owed init --name NAME --from-tests` to draft a contract from the tests that exist"]
        mending = [f"mend the contract: {error.message}" for error in self.unreadable.values()]
        return mending + (self.run.next if self.run.judgements else [])


class Books(Struct, frozen=True):
    """One ledger for several contracts, and what the gate, which judges more than rules, says of them."""

    entries: Sequence[Entry]
    account: Account
    run: Run

    @property
    def request(self) -> Request:
        return build_request(self.entries)


def read_books(specs: Sequence[Path], code: Path) -> Books:
    """With no `specs`, every contract under `specs/`."""
    paths = places.distinct(specs or places.contracts_under(places.default_spec_folder(code)))
    contracts = [load_contract(path) for path in paths]
    run, register = _recall(contracts, code)
    entries = register.entries(contracts)
    return Books(entries, account_of(entries), run)


def read_standing(folder: Path, code: Path) -> Standing:
    """A contract that does not load is reported beside the others."""
    contracts, unreadable = [], {}
    for path in places.distinct(find_contracts(folder) if folder.is_dir() else []):
        try:
            contracts.append(load_contract(path))
        except OwedError as error:
            unreadable[path] = error
    run = _recall(contracts, code)[0] if contracts else Run(options=Options(code=code), judgements=())
    return Standing(folder, run, unreadable)


def _recall(contracts: Sequence[Contract], code: Path) -> tuple[Run, Register]:
    tree = places.open_tree(code)
    register = Register(contracts, tree, tree_fingerprint(tree).digest)
    inherited = {parent.path.resolve() for contract in contracts for parent in contract.parents}
    judgements = []
    earlier = EarlierRuns(tree, contracts, code)
    for contract in contracts:
        entries = register.entries([contract])
        own = [(claim, proof) for claim, proof in entries if claim.contract.path == contract.path]
        checks = register.checks(contract)
        if checks is None:
            checks = _unchecked(contract, own, has_heir=contract.path.resolve() in inherited)
        checks = earlier.brought_up_to_date(_contested(checks, own), contract)
        judgements.append(_judgement(contract, checks, own, account_of(entries), code))
    shared = register.checks(None) or ()
    return Run(options=Options(code=code), judgements=tuple(judgements), checks=shared), register


def _unchecked(contract: Contract, own: Sequence[Entry], *, has_heir: bool) -> tuple[Result, ...]:
    """In place of checks that no longer hold, unless stale scenarios or a parent's heirs ask for a run."""
    checks = tuple(gaps.empty_rules(contract))
    if contract.scenarios:
        command = f"owed lifecycle {contract.path}"
        goes_unsaid = all(proof and proof.claim_id == claim.id for claim, proof in own)
    else:
        command = "owed guard"
        goes_unsaid = bool(contract.constraints) and not has_heir
    if not goes_unsaid:
        return checks
    reason, action = "they have not been checked as they are now", f"run `{command}`"
    return (*checks, check_result("contract", "bans and boundaries", "skip", reason=reason, next=action))


def _contested(checks: Sequence[Result], own: Sequence[Entry]) -> list[Result]:
    """What contradicts a rule may have changed since the run, with no change to the tree."""
    return [
        *(
            each
            for each in checks
            if each.verdict != "fail" or each.layer not in (counterexamples.LAYER, "explore")
        ),
        *(each.result() for claim, _ in own if claim.obligation.required for each in claim.objections),
    ]


def _judgement(
    contract: Contract, checks: tuple[Result, ...], own: Sequence[Entry], account: Account, code: Path
) -> Judgement:
    results = {result.scenario_name: result for entry in own for result in standing_results(*entry)}
    red = {name for name, result in results.items() if result.verdict in ("fail", "uncertain")}
    notes = last_notes(contract.path, code) or (_NEVER_RUN if contract.scenarios else Notes())
    options = Options(
        code=code, review_mode=notes.review_mode, challenge=notes.challenge, min_score=notes.min_score
    )
    judgement = Judgement(
        contract=contract,
        options=options,
        checks=checks,
        scenarios=tuple(results[scenario.name] for scenario in contract.scenarios),
        account=account,
        not_checked=notes.not_checked,
        advice=notes.advice,
        escalate=tuple(name for name in notes.escalate if name in red),
    )
    if holds_back(judgement):
        return judgement
    # `verify` proves what lint refuses, and a refusal stores nothing. What is unbound was judged by AI.
    linted = pipeline.admit(contract, replace(options, ai_mode="stub"))
    return linted if linted.refusal else judgement
