"""One shell command that does what a trial does, for a person to run."""

import shlex

from owed.contract.requests import parse_request
from owed.errors import OwedError
from owed.replay.launcher import locate, start_line
from owed.replay.model import Program, Trial
from owed.replay.shell import SHELL, script_for
from owed.replay.stage import variables

_PORT = 8765


def command_for(program: Program, trial: Trial) -> str:
    """It runs in a subshell and a new temporary folder, which stays to be looked at."""
    steps = [
        "umask 022",
        "d=$(mktemp -d)",
        'cd "$d"',
        "mkdir bin work home tmp",
        *_install(program),
        "cd work",
    ]
    if trial.files:
        steps.append(f"cp -RP {shlex.quote(f'{trial.files.absolute()}/.')} .")
        steps.append("find . -exec touch -h -d 2000-01-01T00:00:00Z {} +")
    fixed = variables(trial)
    path = shlex.quote(fixed.pop("PATH")) if "PATH" in fixed else '"$PATH"'
    settings = shlex.join(f"{name}={value}" for name, value in fixed.items())
    start = f'env -i PATH="$d/bin":{path} HOME="$d/home" TMPDIR="$d/tmp" {settings}'
    steps.append(_requests(start, program, trial) if trial.is_service else _run(start, program, trial))
    return f"({' && '.join(steps)}){_remarks(trial)}"


def _install(program: Program) -> list[str]:
    try:
        executable = locate(program)
    except OwedError:
        executable = program.argv[0]
    line = start_line(program, executable, '"${0%/*}/.."')
    link, script = shlex.quote(f"bin/{program.name}"), shlex.quote(f"./{program.name}")
    if len(program.argv) == 1 and line.startswith("PATH="):
        return [f"ln -s {shlex.quote(executable)} {link}"]
    target = [f"ln -s {shlex.quote(executable)} {script}"] if line.startswith("PATH=") else []
    return [*target, f"printf '#!/bin/sh\\n%s\\n' {shlex.quote(line)} >{link}", f"chmod +x {link}"]


def _run(start: str, program: Program, trial: Trial) -> str:
    script = shlex.quote(script_for(trial.cases[0].text, program.name))
    return f"{start} {SHELL} -c {script} sh{'' if trial.terminal else ' </dev/null'}"


def _requests(start: str, program: Program, trial: Trial) -> str:
    serve = shlex.quote(f"exec {shlex.quote(program.name)} {program.serve or ''}")
    calls = "; ".join(_curl(case.text) for case in trial.cases)
    return f"{{ {start} PORT={_PORT} {SHELL} -c {serve} </dev/null & {calls}; kill $!; }}"


def _curl(text: str) -> str:
    request = parse_request(text)
    words = ["curl", "-sig", "--path-as-is", "--noproxy", "*", "--retry", "5", "--retry-connrefused"]
    words += ["-I"] if request.method == "HEAD" else ["-X", request.method]
    words += [word for header in request.headers for word in ("-H", ": ".join(header))]
    words += ["--data-raw", request.body.decode(errors="surrogateescape")] if request.body else []
    return shlex.join([*words, f"http://127.0.0.1:{_PORT}{request.path}"])


def _remarks(trial: Trial) -> str:
    """What the person has to add."""
    remarks = []
    if trial.terminal:
        remarks.append("on a terminal of {}x{}".format(*trial.terminal))
    if signal := trial.signal:
        cue = repr(signal.after_text) if signal.after_text else f"{signal.after_seconds:g}s"
        remarks.append(f"send it {signal.name} after {cue}")
    return f"  # {'; '.join(remarks)}" if remarks else ""
