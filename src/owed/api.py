"""The Python API. It gives the command's own JSON, so that no inner type has to stay as it is."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from owed.app import operations
from owed.contract import load
from owed.contract.places import project_root
from owed.errors import OwedError
from owed.evidence.records import plain
from owed.ledger.evaluate import evaluate
from owed.ledger.request import read_request
from owed.model.options import Options
from owed.report import contract_json, gate_json

__all__ = ["OwedError", "build_ledger", "lifecycle", "load_contract"]

_Place = str | os.PathLike[str]


def load_contract(spec: _Place) -> dict[str, Any]:
    """A contract with what it inherits, as `owed contract --format json` prints it."""
    return dict(plain(contract_json.contract_json(load.load_contract(Path(spec)))))


def lifecycle(
    spec: _Place,
    *,
    code: _Place | None = None,
    base: str | None = None,
    challenge: bool = False,
    resume: bool = False,
) -> dict[str, Any]:
    """Run the gate on one contract, and give what `owed lifecycle --format json` prints."""
    options = Options(
        code=project_root([Path(spec)]) if code is None else Path(code),
        base=base,
        challenge="quick" if challenge else None,
        resume="incremental" if resume else None,
    )
    return dict(plain(gate_json.lifecycle(operations.lifecycle(Path(spec), options))))


def build_ledger(request: Mapping[str, Any]) -> dict[str, Any]:
    """Evaluate a ledger request, and give what `owed tool build_reconstruction_obligation_ledger` prints."""
    return dict(plain(evaluate(read_request(dict(request)))))
