"""Where things stand, without running anything: the stored proofs against the tree as it is now."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from owed.app import collect
from owed.app.plan import plan
from owed.app.save import read_saved
from owed.checks.inputs import Identity
from owed.contract import places
from owed.contract.lint import lint
from owed.contract.load import find_contracts, load_contract
from owed.errors import OwedError
from owed.ledger.request import Request
from owed.model.claims import Proof
from owed.model.contract import Contract
from owed.model.options import Options
from owed.model.plan import Facts
from owed.policy.findings import refusal, with_findings
from owed.policy.ledger import account_of
from owed.policy.proofs import Proven, build_request
from owed.policy.report import Account, ContractReport, Report
from owed.policy.stored import decide_stored, outdated, proven


class Standing(Struct, frozen=True):
    folder: Path
    report: Report
    """As a run would have it, with what is stale or was never run as `skip`."""
    unreadable: dict[Path, OwedError]

    @property
    def passed(self) -> bool:
        return self.report.passed and not self.unreadable

    @property
    def is_empty(self) -> bool:
        return not self.report.contracts and not self.unreadable

    @property
    def next(self) -> list[str]:
        if self.is_empty:
            return ["run `owed init --name NAME --from-tests` to draft a contract from the tests that exist"]
        fixes = [f"fix the contract: {error.message}" for error in self.unreadable.values()]
        return fixes + (self.report.next if self.report.contracts else [])


class JointLedger(Struct, frozen=True):
    """One ledger for several contracts, and what the gate, which judges more than rules, says of them."""

    entries: Sequence[Proven]
    account: Account
    report: Report

    @property
    def request(self) -> Request:
        return build_request(self.entries)


def read_joint_ledger(specs: Sequence[Path], code: Path) -> JointLedger:
    """With no `specs`, every contract under `specs/`."""
    paths = places.distinct(specs or places.contracts_under(places.default_spec_folder(code)))
    contracts = [load_contract(path) for path in paths]
    report, entries = _from_saved(contracts, code)
    return JointLedger(entries, account_of(entries), report)


def read_standing(folder: Path, code: Path) -> Standing:
    """A contract that does not load is reported beside the others."""
    contracts, unreadable = [], {}
    for path in places.distinct(find_contracts(folder) if folder.is_dir() else []):
        try:
            contracts.append(load_contract(path))
        except OwedError as error:
            unreadable[path] = error
    report = (
        _from_saved(contracts, code)[0]
        if contracts
        else with_findings(Report(options=Options(code=code), contracts=()))
    )
    return Standing(folder, report, unreadable)


def _from_saved(contracts: Sequence[Contract], code: Path) -> tuple[Report, list[Proven]]:
    job = plan(contracts, Options(code=code, lint=False), folder=code, read_only=True)
    claims = collect.claims(job, ())
    every = list({(each.contract.path, each.id): each for own in claims.values() for each in own}.values())
    members = {each.path: each for each in (*(claim.contract for claim in every), *contracts)}
    identity = Identity(job.tree.root, job.store)

    def as_of_now(proof: Proof) -> Proof:
        change = proof.tree_sha256 == job.tree_sha256 and identity.change(proof.inputs, job.files.entries)
        return outdated(proof, change) if change else proof

    saved = {path: read_saved(job.store, job.tree.root, path) for path in (None, *members)}
    for path, run in saved.items():
        saved[path] = replace(run, proofs={key: as_of_now(proof) for key, proof in run.proofs.items()})
    approved = [each for path, each in members.items() if saved[path].relies_on_approvals]
    facts = Facts(
        tree_sha256=job.tree_sha256,
        claims=claims,
        approvals=collect.approvals(job, approved, verify=False),
        attempts=collect.attempts(job),
    )
    inherited = {parent.path.resolve() for each in contracts for parent in each.parents}
    parents = {each.path for each in contracts if each.path.resolve() in inherited}
    report = decide_stored(job, facts, saved, parents)
    report = with_findings(replace(report, contracts=tuple(map(_linted, report.contracts))))
    return report, proven(every, facts, saved)


def _linted(part: ContractReport) -> ContractReport:
    """`verify` proves what lint refuses, and a refusal stores nothing. What is unbound was judged by AI."""
    if not part.passed:
        return part
    found = lint(part.contract, allow_unbound=True)
    why = refusal(part.contract, found, part.options.min_score)
    return (
        ContractReport(contract=part.contract, options=part.options, lint=found, refusal=why) if why else part
    )
