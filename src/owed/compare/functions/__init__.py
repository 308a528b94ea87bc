"""Two named functions, compared dimension by dimension."""

from pathlib import Path

from owed.compare import binary
from owed.compare.dossier import Dossier
from owed.compare.functions.comparison import comparison_record
from owed.errors import OwedError
from owed.evidence.records import Record


def compare_named(left: str, right: str) -> Record:
    """Each side is `PATH::name`. The record is not stored."""
    return comparison_record(_dossier(left), _dossier(right))


def _dossier(reference: str) -> Dossier:
    written, _, symbol = (part.strip() for part in reference.partition("::"))
    if not (written and symbol) or "\0" in written:
        raise OwedError(
            "invalid-function", f"`{reference}` names no function. Write PATH::name, as in src/wc.py::count."
        )
    path = Path(written)
    if binary.is_elf(path):
        return binary.dossier_of(path, symbol)
    if not path.is_file():
        cause = "is not a regular file" if path.exists() else "does not exist"
        raise OwedError("unreadable-file", f"{written} {cause}. Name the file that defines {symbol}.")
    from owed.compare.functions import source

    return source.dossier_of(written, path.read_bytes(), symbol)
