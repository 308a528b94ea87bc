"""A report that was saved inside the tree, as by `> shard-1.json`, is no change to the work."""

import os
import re
from collections.abc import Collection
from pathlib import Path

from owed.repo.tree import Tree
from owed.state.own_files import set_aside

_OPENING = re.compile(rb'\s*\{\s*"stage":\s*"shard",')
_STDOUT = 1


def set_reports_aside(tree: Tree, given: Collection[str] = ()) -> None:
    """`given` are known to be reports. A file that is as git has it is always part of the work."""
    known = {Path(name).resolve() for name in given}
    for path in tree.files:
        if path.endswith(".json") and path not in tree.blobs:
            file = tree.root / path
            if file.resolve() in known or _is_report(file):
                set_aside(tree.root, file)


def _is_report(file: Path) -> bool:
    try:
        with file.open("rb") as opened:
            return bool(_OPENING.match(opened.read(64))) or os.path.sameopenfile(opened.fileno(), _STDOUT)
    except OSError:
        return False
