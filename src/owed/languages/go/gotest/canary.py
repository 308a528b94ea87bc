"""A test that must fail, laid over each package with `-overlay`, so that no file is written there."""

import json
import re
import zlib
from collections.abc import Iterable, Sequence
from pathlib import Path

from msgspec import Struct

from owed.languages.go.gotest.sources import Test
from owed.languages.runners.protocol import Batch
from owed.languages.runners.reading import text_or_empty

_CLAUSE = re.compile(r"(?:\s|//[^\n]*|/\*.*?\*/)*+package\s+(\w+)", re.DOTALL)
# It fails in a run of its own inside a passing test: `TestMain` and leak checkers see the true status.
_SOURCE = """package {package}

import {host}Testing "testing"

func {host}(*{host}Testing.T) {{
	{host}Testing.RunTests(
		func(_, _ string) (bool, error) {{ return true, nil }},
		[]{host}Testing.InternalTest{{{{Name: "{name}", F: func(t *{host}Testing.T) {{ t.Fail() }}}}}},
	)
}}
"""


class Canary(Struct, frozen=True):
    name: str
    host: str
    flag: str


def obstacle(batch: Batch) -> str:
    if "-overlay" in f"{batch.command} {batch.tree.env.get('GOFLAGS')}":
        return "go takes one `-overlay`, and the project has its own"
    return ""


def plant(batch: Batch, packages: Iterable[Sequence[Test]], pattern: str) -> Canary | None:
    """`packages` holds the tests that are to run in each."""
    if not batch.wary or obstacle(batch):
        return None
    # The same names for the same tests, so that Go's build cache serves the next run.
    name, host = (f"TestCase{zlib.crc32(f'{role}{pattern}'.encode())}" for role in ("name", "host"))
    root, files = batch.tree.root, {}
    for number, tests in enumerate(packages):
        texts = (text_or_empty(root / file) for file in {test.file for test in tests})
        clauses = [found[1] for text in texts if (found := _CLAUSE.match(text))]
        if clauses:
            # Tests run by package and file name, and this one must come before any that may crash.
            source = batch.scratch / f"canary{number}.go"
            source.write_text(_SOURCE.format(package=min(clauses, key=len), name=name, host=host))
            files[str(Path(root, tests[0].file).with_name(f"0{host.lower()}_test.go"))] = str(source)
    overlay = batch.scratch / "overlay.json"
    overlay.write_text(json.dumps({"Replace": files}))
    return Canary(name, host, f"-overlay={overlay}")
