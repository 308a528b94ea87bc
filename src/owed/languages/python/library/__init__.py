"""Python libraries as a side of a port."""

import os
from pathlib import Path

_HERE = Path(__file__).parent


def command(target: str, root: Path, header: str | None) -> list[str]:
    from owed.languages.python.environments import find_environment

    environment = find_environment(root, os.environ)
    python = str(environment / "bin" / "python") if environment else "python3"
    return ["env", "PYTHONHASHSEED=0", python, "-B", str(_HERE / "driver.py"), f"--root={root}", target]


def noting(target: str, root: Path, log: str) -> dict[str, str]:
    """The variables under which a test suite notes its calls of the library in `log`."""
    path = os.pathsep.join(filter(None, (str(_HERE / "noting"), os.environ.get("PYTHONPATH"))))
    return {"PYTHONPATH": path, "OWED_LIBRARY": target, "OWED_CALLS": log}
