"""Measures an original that was built with `-C instrument-coverage`, through LLVM's tools."""

import os
import re
import shutil
from pathlib import Path
from typing import Self

from msgspec.structs import replace

from owed import process
from owed.errors import OwedError
from owed.languages.coverage import Meter, Reading, output_of, with_functions
from owed.model.coverage import Point

_GET_TOOLS = "Install those of the compiler's own LLVM: rustup component add llvm-tools"


class LlvmMeter(Meter, frozen=True, kw_only=True):
    def equipped(self) -> Self:
        """The compiler's own come first, since those of an older LLVM refuse its counters."""
        folders = os.get_exec_path()
        if rustc := shutil.which("rustc"):
            asked = process.run([rustc, "--print", "target-libdir"], cwd=Path(self.source), timeout=60)
            folders.insert(0, str(Path(os.fsdecode(asked.stdout.strip())).parent / "bin"))
        found = [shutil.which(name, path=os.pathsep.join(folders)) for name in ("llvm-profdata", "llvm-cov")]
        if not all(found):
            raise OwedError("missing-tool", f"`llvm-profdata` or `llvm-cov` is missing. {_GET_TOOLS}")
        return replace(self, tools=tuple(map(str, found)))

    def how_to_build(self) -> str:
        return "Build it with Rust's coverage switch: RUSTFLAGS='-C instrument-coverage' cargo build"

    def read(self, counters: Path) -> Reading:
        if not (raw := [file.name for file in counters.glob("*.profraw") if file.stat().st_size]):
            return {}
        merger, exporter = self.tools
        output_of([merger, "merge", "-sparse", "-o", "merged", *raw], counters, _GET_TOOLS)
        argv = [exporter, "export", "-format=lcov", "-instr-profile=merged", self.executable]
        reading: Reading = {}
        for record in os.fsdecode(output_of(argv, counters, _GET_TOOLS)).split("SF:")[1:]:
            if name := self.file_at(record.partition("\n")[0]):
                for line, count in re.findall(r"(?m)^DA:(\d+),(\d+)", record):
                    reading[Point("line", name, int(line))] = count != "0"
                for line, way, count in re.findall(r"(?m)^BRDA:(\d+),(.+),([\d-]+)$", record):
                    reading[Point("branch", name, int(line), f"branch {way}")] = count not in ("0", "-")
        return with_functions(self.source, reading)


METER = LlvmMeter
