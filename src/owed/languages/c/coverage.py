"""Measures an original that gcc built with `--coverage`, through gcov."""

import os
import shutil
from pathlib import Path
from typing import Self

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from owed.errors import OwedError
from owed.languages.coverage import Meter, Reading, output_of
from owed.model.coverage import Point

# The header and the summary, which changes with any object's counts.
_BEFORE_COUNTS = 32
_MOST_REMEMBERED = 300
_remembered: dict[tuple[str, str, bytes], Reading] = {}


class _Branch(Struct):
    count: int
    throw: bool = False


class _Line(Struct):
    line_number: int
    count: int
    branches: list[_Branch] = []


class _Function(Struct):
    demangled_name: str
    start_line: int
    end_line: int
    execution_count: int


class _File(Struct):
    file: str
    lines: list[_Line]
    functions: list[_Function]


class _Object(Struct):
    files: list[_File]
    current_working_directory: str = ""


class GcovMeter(Meter, frozen=True, kw_only=True):
    def equipped(self) -> Self:
        if not (tool := shutil.which("gcov")):
            raise OwedError("missing-tool", "`gcov` is not on PATH. It comes with gcc: apt install gcc")
        return replace(self, tools=(tool,))

    def how_to_build(self) -> str:
        return (
            "Build it with gcc's coverage switch, and leave the .gcno files where they are: "
            "make clean && make CC='gcc --coverage' CXX='g++ --coverage'"
        )

    def read(self, counters: Path) -> Reading:
        found = {
            file: (self.source, str(file.relative_to(counters)), file.read_bytes()[_BEFORE_COUNTS:])
            for file in counters.rglob("*.gcda")
        }
        if len(_remembered) > _MOST_REMEMBERED:
            _remembered.clear()
        # Most objects count the same from one case to the next, and gcov costs more than the case.
        if fresh := [file for file, key in found.items() if key not in _remembered]:
            for file in fresh:
                notes = file.with_suffix(".gcno")
                notes.symlink_to(Path("/", notes.relative_to(counters)))
            argv = [*self.tools, "--branch-probabilities", "--json-format", "--stdout", *map(str, fresh)]
            objects = output_of(argv, counters, self.how_to_build()).splitlines()
            if len(objects) != len(fresh):
                raise OwedError("unreadable-counters", f"gcov left out an object. {self.how_to_build()}")
            for file, line in zip(fresh, objects, strict=True):
                _remembered[found[file]] = self._of_object(msgspec.json.decode(line, type=_Object))
        reading: Reading = {}
        for key in found.values():
            own = _remembered[key]
            # A header's code is in several objects.
            reading |= own | {point: True for point in own.keys() & reading.keys() if reading[point]}
        return reading

    def _of_object(self, counted: _Object) -> Reading:
        found: list[tuple[Point, int]] = []
        for file in counted.files:
            if not (name := self.file_at(os.path.join(counted.current_working_directory, file.file))):  # noqa: PTH118
                continue
            for each in file.functions:
                symbol = each.demangled_name.partition("(")[0]
                found.append(
                    (Point("function", name, each.start_line, symbol, each.end_line), each.execution_count)
                )
            for line in file.lines:
                found.append((Point("line", name, line.line_number), line.count))
                found += (
                    (Point("branch", name, line.line_number, f"branch {number}"), branch.count)
                    for number, branch in enumerate(line.branches)
                    if not branch.throw
                )
        return {point: False for point, _ in found} | {point: True for point, count in found if count}


METER = GcovMeter
