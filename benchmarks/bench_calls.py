"""A call path in a tree of 100,000 lines, against parsing that tree."""

import subprocess
import sys
import sysconfig
from pathlib import Path

from harness import OWED, compare, write

_PARSE = """
from pathlib import Path
from ast_grep_py import SgRoot
for file in Path("tree").rglob("*.py"):
    SgRoot(file.read_text(), "python").root()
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
        compare(f"call path through {name}", command, parse, cwd=folder, bar=2, rounds=5)


def bench_call_path_in_real_code(folder: Path) -> None:
    """Each is over 100,000 lines. Neither path can be told from the text, so the whole search is made."""
    library, mypy = Path(sysconfig.get_path("stdlib")), Path(sysconfig.get_path("purelib"), "mypy")
    sources = [file for file in mypy.rglob("*.py") if "test" not in file.relative_to(mypy).parts]
    for name, top, files, start, goal in (
        ("the standard library", library, library.glob("*.py"), "pydoc.py::cli", "tokenize.py::tokenize"),
        ("mypy", mypy.parent, sources, "mypy/main.py::main", "mypy/fastparse.py::parse"),
    ):
        for file in files:
            write(folder / name / "tree" / file.relative_to(top), file.read_text())
        command = [OWED, "call-path", "tree", "--from", start, "--to", goal]
        answer = subprocess.run(command, cwd=folder / name, capture_output=True, text=True)
        if not answer.stdout.startswith("unknown"):
            raise SystemExit(f"{command} was meant to search and find nothing: {answer}")
        parse = [sys.executable, "-c", _PARSE]
        compare(f"call path in {name}", command, parse, cwd=folder / name, bar=2, rounds=5, status=1)
