"""The claims that hold for a tree, and the latest proof of each, kept under `.owed/proofs/`."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from owed import __version__
from owed.checks.approvals import with_lapsed_approval
from owed.checks.counterexamples import Casebook
from owed.checks.owners import Owners, Ownership
from owed.contract.needs import Catalogue, Owing
from owed.contract.places import key_of
from owed.evidence.canonical import digest
from owed.model.contract import Contract
from owed.model.essence import essence
from owed.model.results import Result
from owed.policy.judgement import Account, Run
from owed.policy.ledger.books import account_of
from owed.policy.ledger.claims import Claim, make_claim
from owed.policy.ledger.proofs import Proof, prove
from owed.policy.ledger.request import Entry
from owed.ports.originals import Originals
from owed.repo.tree import Tree
from owed.state.store import Shelf

_SHARED = ""
_FILES_WORTH_A_NOTE = 500


class _Page(Struct, frozen=True):
    """One contract's latest results. `checks` hold for the tree and contract that `checked` digests."""

    proofs: dict[str, Proof] = {}
    checks: tuple[Result, ...] = ()
    checked: str = ""


class Register:
    def __init__(
        self, contracts: Sequence[Contract], tree: Tree, tree_sha256: str, *, recall: bool = False
    ) -> None:
        """`recall` takes the owners from the last run, if that was on this very tree."""
        self.catalogue = Catalogue(contracts)
        self.originals = Originals()
        self.casebook = Casebook(tree.root)
        self._root = tree.root
        self._shelf = Shelf(tree.root, "proofs", _Page, version=1)
        self._pages: dict[Path, _Page] = {}
        self._claims: dict[Path, dict[str, Claim]] = {}
        self._owing = self.catalogue.owed_by(contracts)
        self._ownerships = _find_owners(tree, tree_sha256, self._owing, recall=recall)
        self.bind_to(tree_sha256)

    def bind_to(self, tree_sha256: str) -> None:
        self.tree_sha256 = tree_sha256
        self._claims = {}
        for (contract, obligation), ownership in zip(self._owing, self._ownerships, strict=True):
            claim = make_claim(contract, obligation, ownership, self.originals, tree_sha256)
            self._claims.setdefault(contract.path, {})[obligation.id] = claim

    def entries(self, contracts: Iterable[Contract]) -> list[Entry]:
        return [
            (self._contested(contract, obligation.id), self._page(contract.path).proofs.get(obligation.id))
            for contract, obligation in self.catalogue.owed_by(contracts)
        ]

    def account(self, contract: Contract) -> Account:
        return account_of(self.entries([contract]))

    def checks(self, contract: Contract | None) -> tuple[Result, ...] | None:
        """The layers' own results, if they still hold. `None` as the contract means those that all share."""
        page = self._page(contract.path) if contract else self._shelf.read(_SHARED)
        return page.checks if page and page.checked == self._checked(contract) else None

    def enter(
        self,
        contract: Contract,
        results: Mapping[str, Result],
        checks: tuple[Result, ...] | None,
        breaches: Sequence[Result],
    ) -> None:
        """Take in a run's verdicts. `checks` is `None` for a contract of which only a part was run.

        A breach of integrity is part of every proof, since no pass means much beside it.
        """
        fresh = {
            identifier: prove(
                claim, [*(results[each.name] for each in claim.obligation.scenarios), *breaches]
            )
            for identifier, claim in self._claims.get(contract.path, {}).items()
        }
        if checks is None:
            old = self._page(contract.path)
            self._pages[contract.path] = _Page(old.proofs | fresh, old.checks, old.checked)
        else:
            self._pages[contract.path] = _Page(fresh, checks, self._checked(contract))

    def save(self, contracts: Iterable[Contract], shared_checks: tuple[Result, ...] | None) -> bool:
        saved = [self._shelf.write(self._key(each.path), self._page(each.path)) for each in contracts]
        if shared_checks is not None:
            saved.append(self._shelf.write(_SHARED, _Page({}, shared_checks, self._checked(None))))
        return all(saved)

    def save_failures(self, run: Run) -> None:
        """A run with layers left out cannot replace what a whole one found, but it can add a red check."""
        for contract, checks in [
            *((each.contract, each.checks) for each in run.judgements),
            (None, run.checks),
        ]:
            red = [each for each in checks if each.verdict in ("fail", "uncertain")]
            key, checked = self._key(contract.path) if contract else _SHARED, self._checked(contract)
            page = self._shelf.read(key) or _Page()
            holds = page.checked == checked
            if red and (holds or contract is None):
                by_name = {each.scenario_name: each for each in (*(page.checks if holds else ()), *red)}
                self._shelf.write(key, _Page(page.proofs, tuple(by_name.values()), checked))

    def _contested(self, contract: Contract, identifier: str) -> Claim:
        claim, kept = self._claims[contract.path][identifier], self.casebook.of(contract)
        standing = tuple(each for each in kept if each.stands and each.obligation_id == identifier)
        return replace(claim, objections=standing) if standing else claim

    def _checked(self, contract: Contract | None) -> str:
        terms = [(member.constraints, member.boundaries) for member in contract.lineage] if contract else []
        return digest([self.tree_sha256, essence(tuple(terms))])

    def _page(self, path: Path) -> _Page:
        if path not in self._pages:
            self._pages[path] = _without_lapsed(self._shelf.read(self._key(path)) or _Page(), path)
        return self._pages[path]

    def _key(self, path: Path) -> str:
        return key_of(path, self._root)


def _without_lapsed(page: _Page, spec: Path) -> _Page:
    """An approval can lapse or be withdrawn with no change to the claim that it helped to prove."""
    lapsed = with_lapsed_approval(
        spec, (result for proof in page.proofs.values() for result in proof.results)
    )
    proofs = {
        identifier: proof
        for identifier, proof in page.proofs.items()
        if lapsed.isdisjoint(result.scenario_name for result in proof.results)
    }
    return _Page(proofs, page.checks, page.checked)


def _find_owners(tree: Tree, tree_sha256: str, owing: Sequence[Owing], *, recall: bool) -> list[Ownership]:
    """Looking for `owns` comments reads every file, which is more than an idle resume may cost."""
    shelf = Shelf(tree.root, "owners", tuple[str, list[Ownership]], version=1)
    asked = digest([(obligation.id, essence(obligation.rule)) for _, obligation in owing])
    state = f"{__version__} {tree_sha256}"
    if recall and (known := shelf.read(asked)) and known[0] == state:
        return known[1]
    owners = Owners(tree)
    found = [owners.of(obligation.id, obligation.rule) for _, obligation in owing]
    if len(tree.files) > _FILES_WORTH_A_NOTE:
        shelf.write(asked, (state, found))
    return found
