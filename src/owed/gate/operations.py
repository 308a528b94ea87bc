"""What the commands that run the gate do: judge contracts, then enter the verdicts in the ledger."""

from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec.structs import replace

from owed.code.fingerprint import fingerprint
from owed.code.tree import Tree
from owed.contract.load import load_contract
from owed.contract.model import Contract
from owed.gate import pipeline, places
from owed.gate.accounts.register import Register
from owed.gate.judgement import Judgement, Run
from owed.gate.options import Options
from owed.gate.results import NotChecked

Progress = Callable[[str], None]

_TREE_MOVED = NotChecked(
    "ledger",
    "files changed while the gate ran, so its proofs are stale already; have git ignore what tests write",
)
_NOT_SAVED = NotChecked(
    "ledger", "the proofs could not be written to .owed/, so `owed ledger` will not know them"
)


def _silent(_activity: str) -> None:
    pass


def lifecycle(spec: Path, options: Options, progress: Progress = _silent) -> Judgement:
    contract = load_contract(spec)
    run = _run([contract], frozenset([contract.path]), options, progress, alone=True)
    (judgement,) = run.judgements
    return replace(judgement, not_checked=(*judgement.not_checked, *run.not_checked))


def guard(folder: Path, named: Sequence[Path], options: Options, progress: Progress = _silent) -> Run:
    """Every contract under `folder`, and the `named` ones, whose own forbidden paths then bind."""
    contracts = [load_contract(path) for path in places.distinct([*places.contracts_under(folder), *named])]
    return _run(contracts, frozenset(named), options, progress, alone=False)


def _run(
    contracts: Sequence[Contract],
    named: frozenset[Path],
    options: Options,
    progress: Progress,
    *,
    alone: bool,
) -> Run:
    tree = places.open_tree(options.code)
    linted = [pipeline.admit(contract, options) for contract in contracts]
    admitted = [judgement.contract for judgement in linted if not judgement.refusal]
    if not admitted:
        return Run(options=options, judgements=tuple(linted))
    before = fingerprint(tree)
    register = Register(admitted, tree, before.digest)
    supporting = register.catalogue.supporting(admitted)
    run = pipeline.judge(
        linted, supporting, options, tree=tree, originals=register.originals, named=named, progress=progress
    )
    if alone:
        (only,) = run.judgements
        run = replace(run, judgements=(replace(only, checks=(*run.checks, *only.checks)),), checks=())
    after = fingerprint(Tree(tree.root))
    if after.digest != before.digest:
        # What a run creates, such as a lock file, is there for the next run too.
        if after.only_adds_to(before):
            register.bind_to(after.digest)
        else:
            run = replace(run, not_checked=(*run.not_checked, _TREE_MOVED))
    return _enter(run, register, alone=alone)


def _enter(run: Run, register: Register, *, alone: bool) -> Run:
    judged = [judgement for judgement in run.judgements if not judgement.refusal]
    for judgement in judged:
        register.enter(judgement.contract, judgement.by_scenario, judgement.checks)
    for judgement in run.supporting:
        register.enter(judgement.contract, judgement.by_scenario, None)
    entered = [judgement.contract for judgement in (*judged, *run.supporting)]
    # A run with layers left out says too little to replace what a whole one found.
    if run.options.runs_every_check and not register.save(entered, None if alone else run.checks):
        run = replace(run, not_checked=(*run.not_checked, _NOT_SAVED))
    judgements = tuple(
        judgement
        if judgement.refusal
        else replace(judgement, account=register.books([judgement.contract]).account)
        for judgement in run.judgements
    )
    return replace(run, judgements=judgements)
