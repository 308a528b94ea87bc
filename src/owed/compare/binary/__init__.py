"""Functions and calls read from x86-64 and AArch64 ELF files. Nothing in them is ever run."""

from __future__ import annotations

from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from owed.compare.calls.search import CallGraph
from owed.errors import OwedError
from owed.extras import missing_extra

if TYPE_CHECKING:
    from owed.compare.dossier import Dossier


def is_elf(path: Path) -> bool:
    try:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            return file.read(4) == b"\x7fELF"
    except OSError as error:
        message = f"cannot read {path}: {error.strerror}. Name a file that you may read."
        raise OwedError("unreadable-file", message) from error


def dossier_of(path: Path, symbol: str) -> Dossier:
    """`symbol` is a function's name, or its address in hex."""
    _require_extra(path)
    from owed.compare.binary.dossiers import dossier
    from owed.compare.binary.image import load

    return dossier(load(path), symbol)


def call_graph(path: Path) -> CallGraph:
    _require_extra(path)
    from owed.compare.binary.graph import BinaryGraph
    from owed.compare.binary.image import load

    return BinaryGraph(load(path))


def _require_extra(path: Path) -> None:
    if not (find_spec("elftools") and find_spec("capstone")):
        raise missing_extra("binary", f"{path} is a binary, and reading one")
