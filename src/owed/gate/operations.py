"""What the commands that run the gate do: one contract, or all of them."""

from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec.structs import replace

from owed.contract.load import find_contracts, load_contract
from owed.errors import OwedError
from owed.gate.judgement import Judgement, Run
from owed.gate.options import Options
from owed.gate.pipeline import judge


def _silent(_activity: str) -> None:
    pass


def lifecycle(spec: Path, options: Options, progress: Callable[[str], None] = _silent) -> Judgement:
    contract = load_contract(spec)
    run = judge([contract], options, named=frozenset([contract.path]), progress=progress)
    (judgement,) = run.judgements
    return replace(
        judgement,
        checks=(*run.checks, *judgement.checks),
        not_checked=(*run.not_checked, *judgement.not_checked),
    )


def guard(
    folder: Path, named: Sequence[Path], options: Options, progress: Callable[[str], None] = _silent
) -> Run:
    """Every contract under `folder`, and the `named` ones, whose own forbidden paths then bind."""
    if not folder.is_dir():
        raise OwedError("no-contracts", f"{folder} is not a folder; check `--spec-dir`, or run `owed init`")
    paths = {path.resolve(): path for path in (*find_contracts(folder), *named)}
    if not paths:
        raise OwedError("no-contracts", f"{folder} holds no *.spec.md or *.spec file; `owed init` writes one")
    contracts = {resolved: load_contract(path) for resolved, path in paths.items()}
    chosen = frozenset(contracts[path.resolve()].path for path in named)
    return judge(list(contracts.values()), options, named=chosen, progress=progress)


def default_spec_folder(code: Path) -> Path:
    """The code root's `specs/`, or else the working directory's, as when `--code` names `src`."""
    return code / "specs" if (code / "specs").is_dir() else Path("specs")
