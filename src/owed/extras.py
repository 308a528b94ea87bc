"""The libraries that only some commands need, and how to get them."""

import shlex
import sys
from importlib.util import find_spec

from owed.errors import OwedError

LIBRARIES = {"binary": ("capstone>=5.0.2,<6", "pyelftools>=0.33"), "mcp": ("mcp>=2.4,<3",)}


def missing_extra(extra: str, purpose: str) -> OwedError:
    """The command names the libraries and this very Python: `owed` in a registry may be someone else's."""
    python = sys.executable
    # Only uv is in the habit of making environments without pip.
    pip = (
        (python, "-m", "pip", "install") if find_spec("pip") else ("uv", "pip", "install", "--python", python)
    )
    command = shlex.join((*pip, *LIBRARIES[extra]))
    return OwedError("missing-extra", f"{purpose} needs the `{extra}` extra. Add it with: {command}")
