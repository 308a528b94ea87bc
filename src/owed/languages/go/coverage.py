"""Measures an original from `go build -cover`. Go counts blocks of statements, and no branches."""

import re
import shutil
from functools import cache
from pathlib import Path
from typing import Self

from msgspec.structs import replace

from owed import process
from owed.errors import OwedError
from owed.languages.coverage import Meter, Reading, output_of, source_of, with_functions
from owed.model.coverage import Point

_BLOCK = re.compile(r"(?m)^(.+):(\d+)\.(\d+),(\d+)\.(\d+) [1-9]\d* (\d+)$")
_CODE = re.compile(rb"[\s{}()]*(?!//)[^\s{}()]")


class GoMeter(Meter, frozen=True, kw_only=True):
    def equipped(self) -> Self:
        # `go tool` itself would cost thirty times what the tool does, for each case.
        go = shutil.which("go")
        found = go and process.run([go, "tool", "-n", "covdata"], cwd=Path(self.source), timeout=600)
        if not (found and found.ok):
            message = "measuring Go needs Go 1.20 or later on PATH, for `go tool covdata`. Install it."
            raise OwedError("missing-tool", message)
        return replace(self, tools=(found.stdout.decode().strip(),))

    def how_to_build(self) -> str:
        return f"Build it with Go's coverage switch: go build -C {self.source} -cover -o {self.executable} ."

    def read(self, counters: Path) -> Reading:
        if not any(counters.glob("covcounters.*")):
            return {}
        output_of([*self.tools, "textfmt", "-i=.", "-o=profile"], counters, self.how_to_build())
        reading: Reading = {}
        for path, *span, count in _BLOCK.findall((counters / "profile").read_text("utf-8")):
            for point in _lines(self.source, self.files, path, tuple(map(int, span))):
                reading[point] = count != "0" or reading.get(point, False)
        return with_functions(self.source, reading)


@cache
def _lines(source: str, files: tuple[str, ...], path: str, span: tuple[int, ...]) -> list[Point]:
    """Those on which the block has code. `path` starts with the package's import path."""
    if not (name := max((each for each in files if f"/{path}".endswith(f"/{each}")), key=len, default=None)):
        return []
    first, start, last, end = span
    lines = source_of(source, name).text.encode().split(b"\n")[first - 1 : last]
    if lines:
        lines[-1] = lines[-1][: end - 1]
        lines[0] = lines[0][start - 1 :]
    return [Point("line", name, number) for number, text in enumerate(lines, first) if _CODE.match(text)]


METER = GoMeter
