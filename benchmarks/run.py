"""Runs every `bench_*` function of every `bench_*.py`, or those whose names hold one of the arguments."""

import sys
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

for file in sorted(Path(__file__).parent.glob("bench_*.py")):
    for name, benchmark in vars(import_module(file.stem)).items():
        if name.startswith("bench_") and any(word in f"{file.stem}.{name}" for word in sys.argv[1:] or [""]):
            with TemporaryDirectory() as folder:
                benchmark(Path(folder))
