"""The first step of a run: which contracts, on which tree, against which change set. Nothing is run."""

import time
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from owed import __version__
from owed.checks.owners import Owners
from owed.checks.protocol import Job, Progress
from owed.contract import places
from owed.contract.lint import lint
from owed.contract.load import load_contract
from owed.contract.needs import Catalogue, Owing
from owed.evidence.canonical import digest
from owed.model.claims import Ownership
from owed.model.contract import Contract
from owed.model.essence import essence
from owed.model.options import Options
from owed.phrases import printable
from owed.policy.findings import refusal
from owed.ports.originals import Originals
from owed.repo.changes import ChangeSet, find_changes
from owed.repo.tree import Tree
from owed.state.own_files import paths_aside, tree_fingerprint
from owed.state.store import Store

_FILES_WORTH_A_CACHE = 500


def silent(_activity: str) -> None:
    pass


def load(folder: Path | None, named: Sequence[Path]) -> list[Contract]:
    """Every contract under `folder`, and the named ones."""
    paths = places.distinct([*(places.contracts_under(folder) if folder else ()), *named])
    return [load_contract(path) for path in paths]


def plan(
    contracts: Sequence[Contract],
    options: Options,
    progress: Progress = silent,
    *,
    named: Sequence[Path] = (),
    folder: Path | None = None,
    revisit: bool = False,
    read_only: bool = False,
) -> Job:
    """Without a `folder`, one named contract is judged alone."""
    tree = places.open_tree(options.code)
    lints = options.lint and "lint" in options.layers
    linted = tuple((each, lint(each, allow_unbound=options.asks_ai) if lints else None) for each in contracts)
    admitted = tuple(each for each, report in linted if not refusal(each, report, options.min_score))
    before, catalogue, store = (
        tree_fingerprint(tree),
        Catalogue(admitted),
        Store(tree.root, read_only=read_only),
    )
    supporting, changes = (
        catalogue.supporting(admitted),
        _changes(tree, options) if admitted or options.judges_change else None,
    )
    reuses = revisit or options.resume == "incremental"
    job = Job(
        contracts=admitted,
        linted=linted,
        supporting=supporting,
        named=frozenset(named),
        spec_folder=folder,
        options=replace(options, is_attempt=False) if revisit else options,
        base=changes.base if changes else None,
        changed=tuple(map(printable, changes.paths)) if changes else None,
        tree=tree,
        changes=changes,
        originals=Originals(),
        catalogue=catalogue,
        ownerships=_ownerships(tree, before.digest, catalogue.owed_by(admitted), store, reuses=reuses),
        store=store,
        progress=progress,
        before=before,
        after=before,
        started=time.time_ns(),
        runnable=(*admitted, *supporting),
        revisit=revisit,
    )
    job = _with_tests(job) if any(each.origin for each in admitted) else job
    if not (admitted and options.runs("integrity")):
        return job
    from owed.checks.integrity.moved_tests import MovedTests

    follow = MovedTests(job).followed
    return replace(
        job,
        runnable=tuple(replace(each, scenarios=tuple(map(follow, each.scenarios))) for each in job.runnable),
    )


def _with_tests(job: Job) -> Job:
    from owed.checks.spec_files import bound

    found = {each.path: bound(job, each) for each in job.contracts}
    contracts = tuple(found.values())
    return replace(
        job,
        contracts=contracts,
        linted=tuple((found.get(each.path, each), report) for each, report in job.linted),
        catalogue=Catalogue(contracts),
        runnable=(*contracts, *job.supporting),
    )


def _changes(tree: Tree, options: Options) -> ChangeSet | None:
    found = find_changes(tree, paths=options.changes, scope=options.change_scope, base=options.base)
    if found and (aside := paths_aside(tree.root)):
        kept = (change for change in found.changes if change.status != "added" or change.path not in aside)
        return replace(found, changes=tuple(kept))
    return found


def _ownerships(
    tree: Tree, tree_sha256: str, owing: Sequence[Owing], store: Store, *, reuses: bool
) -> dict[tuple[Path, str], Ownership]:
    """Looking for `owns` comments reads every file, which is more than an idle resume may cost."""
    key, inputs = (
        digest(["owners", [(each.id, essence(each.rule)) for _, each in owing]]),
        f"{__version__} {tree_sha256}",
    )
    saved = store.read("facts", key, tuple[str, list[Ownership]]) if reuses else None
    if not saved or saved[0] != inputs:
        owners = Owners(tree)
        saved = inputs, [owners.of(each.id, each.rule) for _, each in owing]
        if len(tree.files) > _FILES_WORTH_A_CACHE:
            store.write("facts", key, saved)
    return {(contract.path, each.id): found for (contract, each), found in zip(owing, saved[1], strict=True)}
