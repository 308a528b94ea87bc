"""What the commands that run the gate do."""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from owed.app import history, pipeline
from owed.app.latest import remember_options
from owed.app.sitting import Progress, Sitting
from owed.contract import places
from owed.contract.load import load_contract
from owed.model.contract import Contract
from owed.model.options import Options
from owed.policy.judgement import Judgement, Run
from owed.repo.tree import Tree


def _silent(_activity: str) -> None:
    pass


def lifecycle(spec: Path, options: Options, progress: Progress = _silent) -> Judgement:
    judgement = _alone(spec, options, progress, revisit=False)
    if options.lint and options.runs_every_check:
        remember_options(spec, options)
    return judgement


def revisit(spec: Path, options: Options, progress: Progress = _silent) -> Judgement:
    """As `lifecycle`, running only what is not known for this very tree. Neither logged nor counted."""
    return _alone(spec, replace(options, ai_decisions=options.ai_decisions or ()), progress, revisit=True)


def guard(folder: Path, named: Sequence[Path], options: Options, progress: Progress = _silent) -> Run:
    """Every contract under `folder`, and the `named` ones, whose own forbidden paths then bind."""
    contracts = [load_contract(path) for path in places.distinct([*places.contracts_under(folder), *named])]
    return _run(contracts, frozenset(named), options, progress, alone=False, revisit=False, folder=folder)


def _alone(spec: Path, options: Options, progress: Progress, *, revisit: bool) -> Judgement:
    run = _run([load_contract(spec)], frozenset([spec]), options, progress, alone=True, revisit=revisit)
    return sole(run)


def sole(run: Run) -> Judgement:
    (judgement,) = run.judgements
    return replace(judgement, not_checked=(*judgement.not_checked, *run.not_checked))


def _run(
    contracts: Sequence[Contract],
    named: frozenset[Path],
    options: Options,
    progress: Progress,
    *,
    alone: bool,
    revisit: bool,
    folder: Path | None = None,
) -> Run:
    tree = places.open_tree(options.code)
    linted = tuple(pipeline.admit(contract, options) for contract in contracts)
    run, tree_sha256 = Run(options=options, judgements=linted), None
    if not all(judgement.refusal for judgement in linted):
        sitting = Sitting(
            linted,
            options,
            tree,
            named=named,
            progress=progress,
            alone=alone,
            revisit=revisit,
            spec_folder=folder,
        )
        run, tree_sha256 = sitting.hold(), sitting.tree_sha256
    # New decisions make a run of their own: it may be the contract's first pass.
    if revisit and not options.ai_decisions:
        return run
    return logged(run, tree, tree_sha256)


def logged(run: Run, tree: Tree, tree_sha256: str | None) -> Run:
    whole = (replace(each, checks=(*run.checks, *each.checks)) for each in run.judgements)
    notes = [note for judgement in whole for note in history.log(judgement, tree, tree_sha256)]
    return replace(run, not_checked=tuple(dict.fromkeys((*run.not_checked, *notes))))
