"""Runs as `sitecustomize` in the project's interpreters: what would be imported from the project comes from
its copy. It serves those that have no virtual environment to mirror, such as conda's and the system's.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# ruff: noqa: PTH118, PTH120, PTH123 - importing pathlib would slow every interpreter's start


def _start() -> None:
    here = os.path.dirname(__file__)
    with open(os.path.join(here, "places"), "rb") as file:
        project, copy = map(os.fsdecode, file.read().split(b"\0"))

    def moved(path: str) -> str:
        if not (path + "/").startswith(project + "/") or "/site-packages" in path[len(project) :]:
            return path
        return copy + path[len(project) :]

    class Finder:
        """Goes before an editable install's own finder, and corrects its answers."""

        def __init__(self, finders: list[Any]) -> None:
            self._finders = finders

        def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
            for finder in self._finders:
                spec = finder.find_spec(name, path, target)
                if spec and spec.origin and moved(spec.origin) != spec.origin:
                    from importlib.util import spec_from_file_location

                    return spec_from_file_location(name, moved(spec.origin))
            return None

    sys.path[:] = [path if path.startswith(sys.base_prefix + "/lib") else moved(path) for path in sys.path]
    for at, finder in reversed(list(enumerate(sys.meta_path))):
        if "editable" in str(getattr(finder, "__module__", "")):
            sys.meta_path.insert(at, Finder([finder]))
    _hand_over(here)


def _hand_over(here: str) -> None:
    """To the `sitecustomize` that this one hides."""
    sys.path[:] = [path for path in sys.path if path != here]
    this = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError as error:
        sys.modules[__name__] = this
        if error.name != __name__:
            raise


if __name__ == "sitecustomize":
    _start()
