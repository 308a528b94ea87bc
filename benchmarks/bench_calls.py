"""A call path in a tree of 100,000 lines, against parsing that tree."""

import sys
from pathlib import Path

from harness import OWED, compare, write

_PARSE = """
from pathlib import Path
from ast_grep_py import SgRoot
for file in Path("tree").glob("*.py"):
    SgRoot(file.read_text(), "python").root()
"""
_OUTLINE = """
from pathlib import Path
from owed.code.syntax.source import Source
for file in Path("tree").glob("*.py"):
    Source(file.name, file.read_text()).definitions
"""
_FILES, _FUNCTIONS = 200, 50


def _function(name: str, call: str) -> str:
    return (
        f"def {name}(items, limit):\n    total = 0\n    for item in items:\n        if item > limit:\n"
        f"            total += len(str(item))\n        else:\n            total -= item * 2\n"
        f"    return total + {call}\n\n\n"
    )


def bench_call_path(folder: Path) -> None:
    for file in range(_FILES):
        text = f"from m{file + 1} import f{file + 1}_0\n" if file + 1 < _FILES else ""
        for number in range(_FUNCTIONS):
            following = f"f{file}_{number + 1}" if number + 1 < _FUNCTIONS else f"f{file + 1}_0"
            text += _function(f"f{file}_{number}", f"{following}(items, limit)")
        write(folder / "tree" / f"m{file}.py", text)
    parse = [sys.executable, "-c", _PARSE]
    for name, start in (("a tenth of the functions", 180), ("every function", 0)):
        command = [OWED, "call-path", "tree", "--from", f"f{start}_0", "--to", "f199_49"]
        compare(f"call path through {name}", command, parse, cwd=folder, bar=2, rounds=2)
    outline = [sys.executable, "-c", _OUTLINE]
    compare("the same, against reading every definition", command, outline, cwd=folder, bar=None, rounds=2)
