"""Node's own test runner."""

import json
from functools import partial
from pathlib import Path

from owed.runners.javascript import inquiry
from owed.runners.javascript.launch import Launch, Request, Tool, from_command, from_script, installed

# What a test script needs in order to load the project's code at all.
_LOADING = (
    *("--import=", "--require=", "-r=", "--loader=", "--experimental-loader=", "--conditions=", "-C="),
    *("--env-file=", "--test-concurrency=", "--test-timeout=", "--test-force-exit", "--expose-gc"),
    *("--experimental-strip-types", "--experimental-transform-types", "--experimental-vm-modules"),
    *("--experimental-test-module-mocks", "--experimental-test-snapshots", "--enable-source-maps"),
)


def _launch(request: Request) -> Launch:
    start = from_command(request.command) if request.command else _default(request)
    preload = json.dumps(str(request.probes / "node.cjs"), ensure_ascii=False)
    env = {**start.env, "OWED_PROBE": str(request.probes)}
    return Launch(
        [*start.argv, *(_argument(file, request.folder) for file in request.files)],
        env,
        f"--require {preload}",
    )


def _argument(file: Path, folder: Path) -> str:
    # From version 21 Node reads these as globs, so the folders above the project are kept out.
    return f"./{file.relative_to(folder)}"


def _default(request: Request) -> Launch:
    script = from_script(request.package, "--test", _LOADING)
    typed = any(file.suffix.endswith(("ts", "tsx")) for file in request.files)
    has_loader = any(
        word.startswith(("--import", "-r", "--require")) or "loader" in word for word in script.argv
    )
    loader = ["--import", "tsx"] if typed and not has_loader and installed(request.folder, "tsx") else []
    return Launch(["node", *script.argv, *loader, "--test"], script.env)


_TOOL = Tool("node", _launch, reports_end=False)
detect = partial(inquiry.detect, _TOOL)
claims = partial(inquiry.claims, _TOOL)
run = partial(inquiry.run, _TOOL)
list_tests = partial(inquiry.list_tests, _TOOL)
