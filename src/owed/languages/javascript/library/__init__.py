"""JavaScript libraries as a side of a port."""

import json
import os
from pathlib import Path

_HERE = Path(__file__).parent
# Node cannot move a descriptor, so a shell takes the protocol out of the library's reach.
_APART = 'exec "$@" 3<&0 4>&1 </dev/null >&2'


def command(target: str, root: Path, header: str | None) -> list[str]:
    return ["sh", "-c", _APART, "sh", "node", str(_HERE / "driver.cjs"), f"--root={root}", target]


def noting(target: str, root: Path, log: str) -> dict[str, str]:
    """The variables under which a test suite notes its calls of the library in `log`."""
    hook = json.dumps(str(_HERE / "noting.cjs"), ensure_ascii=False)
    options = f"{os.environ.get('NODE_OPTIONS', '')} --require {hook}"
    return {"NODE_OPTIONS": options, "OWED_LIBRARY": target, "OWED_ROOT": str(root), "OWED_CALLS": log}
