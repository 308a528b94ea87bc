"""What `owed approve` does. It runs no check: an approval says only that a person has looked."""

import getpass
from collections.abc import Iterable, Sequence
from pathlib import Path

from msgspec import Struct

from owed.checks.approvals import (
    FORMAT,
    StoredApproval,
    approval_of,
    approvals_in,
    owner_digest,
    present_terms,
    sign,
    signer_of,
)
from owed.checks.base import SETTINGS_FILE
from owed.checks.owners import Owners
from owed.contract import places
from owed.contract.load import load_contract, scenario_named
from owed.evidence.records import Record
from owed.model.approvals import Statement, Terms, scenario_terms
from owed.model.contract import Contract, Rule
from owed.model.names import evidence_path
from owed.phrases import printable
from owed.policy.approvals import supersedes
from owed.repo.fingerprint import approval_digests
from owed.repo.tree import Tree
from owed.state import evidence_file
from owed.state.evidence_file import Entry
from owed.state.own_files import tree_fingerprint


class Granted(Struct, frozen=True, kw_only=True):
    file: Path
    by: str
    unlisted_key: bool
    """It is signed, by a key that the working tree's `allowed_signers` does not accept."""


def approve(spec: Path, names: Sequence[str], code: Path, *, key: Path | None, reason: str) -> Granted:
    """Approve the named scenarios, or with no name the contract. All of them are written, or none."""
    contract = load_contract(spec)
    path = evidence_path(contract.path)
    entries = evidence_file.read_entries(path)
    approvals_in(entries, path)  # A damaged file is reported before anyone types a passphrase.
    scenarios = [scenario_named(contract, name) for name in dict.fromkeys(names)]
    tree = places.open_tree(code)
    owners = Owners(tree)
    rules: dict[str | None, Rule] = {rule.id: rule for rule in contract.rules}
    subjects: list[tuple[Terms, str | None]] = [
        (
            scenario_terms(contract, each),
            owner_digest(owners.of(contract.obligation_id(each.rule), rules.get(each.rule))),
        )
        for each in scenarios
    ]
    trees = approval_digests(tree, tree_fingerprint(tree))
    by = _person(tree)
    head = tree.repository.commit("HEAD") if key and tree.repository else None
    fresh = []
    for terms, owner in subjects or [(present_terms(contract, entries), None)]:
        statement = Statement(
            format=FORMAT,
            contract=contract.id,
            terms=terms,
            tree_sha256=trees[0],
            by=by,
            reason=printable(reason.strip()),
            signed_on=head,
            owner_sha256=owner,
        )
        fresh.append(approval_of(statement, sign(statement.message, key) if key else None))
    evidence_file.update(path, lambda present: _merged(contract, present, fresh, path, trees))
    return Granted(file=path, by=by, unlisted_key=key is not None and not signer_of(tree, None, fresh[0])[0])


def project_contract(code: Path) -> Path:
    """It holds the approvals of a change that has no contract. An empty one is written if there is none."""
    if not (file := code / "specs" / SETTINGS_FILE).exists():
        file.parent.mkdir(exist_ok=True)
        file.write_text('spec: project\nname: "Project"\n---\n')
    return file


def _merged(
    contract: Contract,
    entries: list[Entry],
    fresh: Sequence[StoredApproval],
    path: Path,
    trees: Sequence[str],
) -> list[Record]:
    subjects = {None, *(scenario.name for scenario in contract.scenarios)}
    present = {each.record.evidence_id: each for each in approvals_in(entries, path)}
    kept = [
        old
        for old in present.values()
        if old.statement.scenario in subjects
        and not any(
            supersedes(
                new.statement,
                old.statement,
                trees=trees,
                loses_signature=bool(old.signature and not new.signature),
            )
            for new in fresh
        )
    ]
    others = (entry.record for entry in entries if entry.record.evidence_id not in present)
    return [*others, *_in_order([*kept, *fresh])]


def _in_order(approvals: Iterable[StoredApproval]) -> list[Record]:
    places_of = {
        (each.statement.scenario or "", each.statement.by, each.record.evidence_id): each.record
        for each in approvals
    }
    return [places_of[place] for place in sorted(places_of)]


def _person(tree: Tree) -> str:
    if tree.repository and (author := tree.repository.author()):
        return author
    try:
        return printable(getpass.getuser())
    except (KeyError, OSError):  # A container's user may have no name.
        return "unknown"
