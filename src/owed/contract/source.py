"""From a file to its lines of text."""

import re
from pathlib import Path

from owed.contract.mistakes import LineError, did_you_mean
from owed.errors import OwedError
from owed.state.decoding import encoding_of

MAX_MEGABYTES = 8
_MAX_BYTES = MAX_MEGABYTES * 1024 * 1024
LINE_END = re.compile(r"\r{0,2}\n|\r")


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(_MAX_BYTES + 1)
    except FileNotFoundError:
        raise OwedError("contract-not-found", f"{path}: no such contract. {_what_is_there(path)}") from None
    except IsADirectoryError:
        message = f"{path}: this is a folder. Name one contract in it; `owed guard` checks a whole folder."
        raise OwedError("contract-unreadable", message) from None
    except OSError as error:
        message = f"{path}: cannot read the contract: {error.strerror}. Check its path and permissions."
        raise OwedError("contract-unreadable", message) from None
    return decode(data, path)


def decode(data: bytes, path: Path) -> str:
    """`path` names the file in messages."""
    if len(data) > _MAX_BYTES:
        message = f"{path}: a contract may have {MAX_MEGABYTES} MB at most. Split it into several."
        raise OwedError("contract-too-large", message)
    encoding = encoding_of(data)
    try:
        return data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(encoding, "replace").count("\n") + 1
        cause = (
            "is binary, not text" if b"\0" in data and encoding == "utf-8" else f"is not {encoding.upper()}"
        )
        message = f"{path}:{line}: the file {cause}. Save the contract as UTF-8 text."
        raise OwedError("contract-unreadable", message) from None


def split_lines(text: str) -> list[str]:
    # Not `splitlines`: it also breaks at form feeds and the like, which no editor counts as lines.
    lines = LINE_END.split(text.lstrip("\ufeff").rstrip("\x1a"))
    if "\0" in text:
        line = next(number for number, line in enumerate(lines, 1) if "\0" in line)
        raise LineError(line, "the file is binary, not text. Save the contract as UTF-8 text.")
    if not any(line.strip() for line in lines):
        raise LineError(1, "the file is empty. A contract starts with `spec: task`; `owed init` writes one.")
    return lines


def _what_is_there(path: Path) -> str:
    names = sorted(file.name for file in path.parent.glob("*.spec*"))
    return did_you_mean(path.name, names).strip() or "Check the path, or write one with `owed init`."
