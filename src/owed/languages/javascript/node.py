"""Node's own test runner."""

import json
import re

from owed import process
from owed.languages.javascript.running.launch import (
    Launch,
    Request,
    from_command,
    from_script,
    installed,
    options_in,
)
from owed.languages.javascript.running.session import Framework
from owed.languages.runners.protocol import START_UP_SECONDS

# What chooses tests, reports them or rewrites snapshots. Without dashes.
_DROPPED = (
    "test((name|skip)pattern|only|shard|rerunfailures|reporter.*|updatesnapshots)?|(experimental)?testcoverage.*"
    "|(experimental)?testisolation|watch.*|inspect.*|tsconfig"
)


def _launch(request: Request) -> Launch:
    start = from_command(request.command, request.folder) if request.command else _default(request)
    preload = json.dumps(str(request.probes / "node.cjs"), ensure_ascii=False)
    env = {**start.env, "OWED_PROBE": str(request.probes)}
    argv = [word for word in start.argv if word != "--test-update-snapshots"]
    return Launch([*argv, *_arguments(request)], env, f"--require {preload}")


def _arguments(request: Request) -> list[str]:
    """The files, as Node wants them: from version 21 it reads them as globs."""
    paths = [f"./{file.relative_to(request.folder)}" for file in request.files]
    escaped = [re.sub(r"[\[*?(]", r"[\g<0>]", path) for path in paths]
    if escaped == paths:
        return paths
    version = process.run(
        ["node", "--version"], cwd=request.folder, env=request.env, timeout=START_UP_SECONDS
    ).text
    return paths if re.match(r"v(1\d|20)\.", version) else escaped


def _default(request: Request) -> Launch:
    script = from_script(request, "--test", _DROPPED)
    program = max((at for at, word in enumerate(script.before) if word in ("node", "tsx")), default=0)
    options = [*options_in(script.before[program:], _DROPPED, request.folder), *script.options]
    typed = any(file.suffix.endswith(("ts", "tsx")) for file in request.files)
    has_loader = any(word.startswith(("--import", "-r", "--require")) or "loader" in word for word in options)
    loader = ["--import", "tsx"] if typed and not has_loader and installed(request.folder, "tsx") else []
    return Launch(["node", *loader, "--test", *options], script.env)


RUNNER = Framework("node", _launch, reports_end=False)
