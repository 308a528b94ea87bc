"""Shared libraries, through the C ABI, as a side of a port."""

import sys
from pathlib import Path

from owed.errors import OwedError


def command(target: str, root: Path, header: str | None) -> list[str]:
    if not header:
        raise OwedError(
            "bad-command", f"`c:{target}` needs its types. Add `header: PATH` to the front matter."
        )
    packages = [str(Path(__file__).parents[4]), *(entry for entry in sys.path if entry.endswith("-packages"))]
    start = (
        f"import sys; sys.path += {packages!a}; from owed.languages.c.library.driver import serve; serve()"
    )
    return [sys.executable, "-IS", "-c", start, f"--header={root / header}", target]
