"""Running one case again: saved for `owed show --run`, or written as one shell command."""

import json
import shlex
from pathlib import Path

import msgspec
from msgspec.structs import replace

from owed.errors import OwedError
from owed.ports.capture import capture_all
from owed.ports.kinds import kind_of
from owed.ports.launcher import (
    is_plain_pipeline,
    locate,
    quoted,
    start_line,
    starts_by_link,
)
from owed.ports.model import SHELL, Capture, Program, Trial
from owed.ports.workspace import variables
from owed.state.outputs import Outputs, case_id, read_output

_FRESH = '"$(mktemp -d)"'


def keep_case(outputs: Outputs, program: Program, trial: Trial, evidence_id: str) -> str:
    """Saves the case for `rerun`, and returns the shell command that reproduces it."""
    command = command_for(program, trial)
    trial = replace(trial, files=trial.files and trial.files.absolute())
    # Unlike msgspec, `json` can write a name that is not UTF-8.
    saved = json.dumps(msgspec.to_builtins((program, trial), enc_hook=str), indent=2)
    outputs.keep_case(case_id(command), evidence_id, saved)
    return command


def rerun(start: Path, identifier: str) -> tuple[Trial, Capture]:
    try:
        saved = json.loads(read_output(start, identifier, cases_only=True))
        program, trial = msgspec.convert(saved, tuple[Program, Trial], dec_hook=lambda _, path: Path(path))
    except (ValueError, msgspec.ValidationError) as error:
        message = f"the saved case {identifier} in .owed/outputs is damaged: {error}. Run the gate again"
        raise OwedError("invalid-record", message) from None
    (capture,) = capture_all([(program, trial)], jobs=1)
    return trial, capture


def command_for(program: Program, trial: Trial) -> str:
    """It runs in a subshell and new temporary folders, which stay to be looked at."""
    try:
        executable = locate(program)
    except OwedError:
        executable = program.argv[0]
    line = start_line(program, executable, '"${0%/*}/real"')
    kind, by_link = kind_of(trial), starts_by_link(program, executable)
    steps = [*_remarks(trial), "umask 022"]
    fixed = variables(trial)
    path = shlex.quote(fixed.pop("PATH")) if "PATH" in fixed else '"$PATH"'
    if kind.is_shell_line and not (by_link or trial.setup) and _needs_no_launcher(trial.text, program.name):
        with_function = replace(trial.cases[0], text=f"{program.name}() {{ {line}; }}; {trial.text}")
        trial = replace(trial, cases=(with_function,))
    else:
        steps += [f"b={_FRESH}", *_install(program, executable, line, by_link=by_link)]
        path = f'"$b":{path}'
    steps.append(f"cd {_FRESH}")
    if trial.files:
        steps.append(f"cp -RP {shlex.quote(f'{trial.files.absolute()}/.')} .")
    if file := trial.file:
        name = shlex.quote(f"./{file.name}")
        steps += [
            f"mkdir -p {shlex.quote(f'./{Path(file.name).parent}')}",
            f"cp {shlex.quote(file.source)} {name}",
        ]
    if trial.files or trial.file:
        steps.append("find . -exec touch -hd 2000-01-01T00:00:00Z {} +")
    settings = shlex.join(f"{name}={value}" for name, value in fixed.items())
    start = f"env -i PATH={path} HOME={_FRESH} TMPDIR={_FRESH} {settings}"
    if trial.setup:
        steps += [f"h={_FRESH}", f"t={_FRESH}"]
        start = f'env -i PATH={path} HOME="$h" TMPDIR="$t" {settings}'
        steps += [f"{start} {SHELL} -ec {quoted(each)} </dev/null >/dev/null" for each in trial.setup]
    steps.append(kind.reproduce(program, trial, start))
    return f"({' && '.join(steps)})"


def _needs_no_launcher(line: str, name: str) -> bool:
    """Whether the shell itself starts every mention of the program, as opposed to `xargs` or `timeout`."""
    as_commands = sum(part.split()[:1] == [name] for part in line.split("|"))
    return is_plain_pipeline(line, name) and as_commands == line.count(name)


def _install(program: Program, executable: str, line: str, *, by_link: bool) -> list[str]:
    name, target = shlex.quote(program.name), shlex.quote(executable)
    if by_link and len(program.argv) == 1:
        return [f'ln -s {target} "$b"/{name}']
    link = ['mkdir "$b"/real', f'ln -s {target} "$b"/real/{name}'] if by_link else []
    return [*link, f"printf '#!/bin/sh\\n%s\\n' {quoted(line)} >\"$b\"/{name}", f'chmod +x "$b"/{name}']


def _remarks(trial: Trial) -> list[str]:
    """What the person has to add. Not a `#` comment, which an interactive zsh takes for a command."""
    remarks = []
    if trial.terminal:
        remarks.append("on a terminal of {}x{}".format(*trial.terminal))
    if trial.terminal or trial.is_service:
        remarks += [str(action) for case in trial.cases for action in case.actions]
    if trial.cookies:
        remarks.append("pass its cookies on")
    if signal := trial.signal:
        cue = f'"{signal.after_text}"' if signal.after_text else f"{signal.after_seconds:g}s"
        remarks.append(f"send it {signal.name} after {cue}")
    return [f": {quoted('; '.join(remarks))}"] if remarks else []
