"""What `Normalize:`, `Ignore:` and the terms for a path leave to be compared."""

import os
from functools import lru_cache
from pathlib import Path
from typing import cast

from msgspec.structs import replace

from owed import process
from owed.contract.paths import Globs
from owed.errors import OwedError
from owed.model.contract import OutputFormat
from owed.phrases import one_line
from owed.ports.diffing.formats import TermError
from owed.ports.model import DEFAULT_TIMEOUT_SECONDS, SHELL, FileChange, Terms

_MOST_BYTES = 64 * 2**20
# A thousand cases that share one endless filter must not each wait for it.
_endless: set[str] = set()


def normalized(expected: bytes, actual: bytes, terms: Terms) -> tuple[bytes, bytes]:
    """Equal output is filtered too, so that a broken filter shows before the two sides differ."""
    for line in terms.normalize if expected or actual else ():
        expected, actual = _filtered(line, terms.folder, expected), _filtered(line, terms.folder, actual)
    return expected, actual


@lru_cache(maxsize=8)
def _filtered(line: str, folder: str, content: bytes) -> bytes:
    fault = "ran out of time"
    if line not in _endless:
        finished = process.run(
            [SHELL, "-c", line],
            cwd=Path(folder),
            env={"PATH": os.environ.get("PATH", os.defpath), "LC_ALL": "C.UTF-8", "TZ": "UTC"},
            timeout=DEFAULT_TIMEOUT_SECONDS,
            stdin=content,
            limit=_MOST_BYTES,
            keeper=False,
        )
        if finished.timed_out:
            _endless.add(line)
        elif len(finished.stdout) >= _MOST_BYTES:
            fault = f"printed more than {_MOST_BYTES >> 20} MiB"
        elif finished.ok:
            return finished.stdout
        else:
            said = one_line(finished.stderr.decode(errors="replace").strip().rpartition("\n")[2])
            fault = f"exited {finished.status}" + (f" ({said})" if said else "")
    raise TermError(f"`Normalize: {one_line(line)}` {fault}")


def compared_files(files: tuple[FileChange, ...], terms: Terms) -> tuple[FileChange, ...]:
    if not terms.ignore:
        return files
    return tuple(file for file in files if not _matches(terms.ignore, file.path, "Ignore"))


def terms_for(file: FileChange, terms: Terms) -> Terms:
    """For its content. A `Normalize:` without a path is for the output only."""
    own = [each for each in terms.by_path if _matches((each.path,), file.path, each.field.title())]
    formats = [cast(OutputFormat, each.value) for each in own if each.field == "format"]
    is_file = file.kind == "file"
    return replace(
        terms,
        masks=terms.masks + tuple(each.value for each in own if each.field == "mask"),
        format=[terms.format, *formats][-1] if is_file else "text",
        normalize=tuple(each.value for each in own if each.field == "normalize" and is_file),
    )


def _matches(patterns: tuple[str, ...], path: str, label: str) -> bool:
    try:
        return _globs(patterns, label).first_match(path) is not None
    except OwedError as error:
        raise TermError(error.message) from None


@lru_cache(maxsize=256)
def _globs(patterns: tuple[str, ...], label: str) -> Globs:
    return Globs(patterns, label, anywhere=True)
