"""Where things stand, without running anything: the stored proofs against the tree as it is now."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from owed.contract.load import find_contracts, load_contract
from owed.contract.model import Contract
from owed.errors import OwedError
from owed.gate import discipline, gaps, places
from owed.gate.accounts import casebook
from owed.gate.accounts.books import Books, balance, standing_results
from owed.gate.accounts.register import Register
from owed.gate.judgement import Judgement, Run
from owed.gate.options import Options
from owed.gate.results import check_result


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


def read_books(specs: Sequence[Path], code: Path) -> Books:
    """With no `specs`, every contract under `specs/`."""
    paths = places.distinct(specs or places.contracts_under(places.default_spec_folder(code)))
    contracts = [load_contract(path) for path in paths]
    return _register(contracts, code).books(contracts)


def read_standing(folder: Path, code: Path) -> Standing:
    """A contract that does not load is reported beside the others."""
    options = Options(code=code)
    contracts, unreadable = [], {}
    for path in places.distinct(find_contracts(folder) if folder.is_dir() else []):
        try:
            contracts.append(load_contract(path))
        except OwedError as error:
            unreadable[path] = error
    if not contracts:
        return Standing(folder, Run(options=options, judgements=()), unreadable)
    register = _register(contracts, code)
    tree = places.open_tree(code)
    judgements = tuple(
        replace(each, checks=discipline.brought_up_to_date(each.checks, each.contract, contracts, tree, code))
        for each in (_recall(contract, register, options) for contract in contracts)
    )
    run = Run(options=options, judgements=judgements, checks=register.checks(None) or ())
    return Standing(folder, run, unreadable)


def _register(contracts: Sequence[Contract], code: Path) -> Register:
    tree = places.open_tree(code)
    return Register(contracts, tree, places.tree_fingerprint(tree).digest)


def _recall(contract: Contract, register: Register, options: Options) -> Judgement:
    entries = register.entries([contract])
    results = {
        result.scenario_name: result
        for claim, proof in entries
        if claim.contract.path == contract.path
        for result in standing_results(claim, proof)
    }
    checks = register.checks(contract)
    if checks is None:
        checks = tuple(gaps.empty_rules(contract))
        if results and all(result.layer != "ledger" for result in results.values()):
            reason, action = (
                "they have not been checked as they are now",
                f"run `owed lifecycle {contract.path}`",
            )
            checks += (check_result("contract", "bans and boundaries", "skip", reason=reason, next=action),)
    # What contradicts a rule may have changed since the run, with no change to the tree.
    checks = (
        *(each for each in checks if each.verdict != "fail" or each.layer not in (casebook.LAYER, "explore")),
        *(
            objection.result()
            for claim, _ in entries
            if claim.contract.path == contract.path and claim.obligation.required
            for objection in claim.objections
        ),
    )
    return Judgement(
        contract=contract,
        options=options,
        checks=checks,
        scenarios=tuple(results[scenario.name] for scenario in contract.scenarios),
        account=balance(entries).account,
    )
