"""What the program really receives in a contract's cases, as noted by a script that stands in its place."""

import os
from collections.abc import Iterator

from msgspec.structs import replace

from owed.model.contract import Contract
from owed.ports.capture import capture_all
from owed.ports.cases import trials_of
from owed.ports.exploration import json_tree
from owed.ports.exploration.probe import Probe, line_of
from owed.ports.launcher import locate
from owed.ports.model import Capture, FileChange, Program, Trial
from owed.ports.sandbox import Sandbox
from owed.ports.shell import SHELL
from owed.ports.workspace import variables

_MOST_CALLS_OF_A_CASE = 8
_MOST_BYTES = 8192
_MOST_FILES = 24
# A line is one argument of the shell, and Linux allows 128 KiB for that. Variations need room to grow.
_LONGEST_LINE = 40_000
_NOTES = "$TMPDIR/.calls/"
_OF_THE_SHELL = frozenset({"PATH", "PWD", "OLDPWD", "SHLVL", "_", "HOME", "TMPDIR"})
_ELSEWHERE = ("<home>", "<tmpdir>", "<case>", "<code>", "<path>", "/dev/fd/")
# It goes on to run the original, because a later call in the line may be fed by this one.
# `command -p`, because the program may be called `cp` or `head`.
_NOTE_TAKER = f"""
skip=$1; shift; number=0
command -p mkdir -p "$TMPDIR/.calls"
until command -p mkdir "$TMPDIR/.calls/$number" 2>/dev/null; do
    number=$((number + 1))
    [ $number -lt {_MOST_CALLS_OF_A_CASE} ] || exec "$@"
done
notes=$TMPDIR/.calls/$number
(shift "$skip"; for word; do printf '%s\\0' "$word"; done) > "$notes/arguments"
command -p env -0 > "$notes/variables"
[ -f /dev/stdin ] && : > "$notes/redirected"
command -p head -c 1000000 > "$notes/stdin"
command -p cp -RL . "$notes/files" 2>/dev/null
command -p cat "$notes/stdin" | "$@"
"""


def seeds_of(contract: Contract, original: Program, *, sandboxed: bool) -> list[Probe]:
    """One for each start of the program. Cases with a signal or a terminal are left out."""
    trials = [
        (scenario.name, trial)
        for scenario in contract.scenarios
        for trial in trials_of(contract, scenario)
        if not trial.signal and not trial.terminal
    ]
    command = (locate(original), *original.argv[1:])
    note_taker = replace(original, argv=(SHELL, "-c", _NOTE_TAKER, "sh", str(len(command)), *command))
    runs = [(note_taker, trial) for _, trial in trials if not trial.is_service]
    sandbox = Sandbox(strict=True, shared=True) if sandboxed else None
    captures = iter(list(capture_all(runs, jobs=None, sandbox=sandbox)))
    seeds: dict[Probe, Probe] = {}
    for name, trial in trials:
        if trial.is_service:
            found = [Probe(requests=tuple(case.text for case in trial.cases), setup=replace(trial, cases=()))]
        else:
            found = list(_calls(next(captures), trial))
        for probe in found:
            if probe.requests or len(line_of(probe, original.name)) <= _LONGEST_LINE:
                seeds.setdefault(probe, replace(probe, scenario=name))
    return list(seeds.values())


def _calls(capture: Capture, trial: Trial) -> Iterator[Probe]:
    given = variables(trial)
    for number in range(_MOST_CALLS_OF_A_CASE):
        folder = f"{_NOTES}{number}/"
        notes = {
            each.path.removeprefix(folder): each for each in capture.files if each.path.startswith(folder)
        }
        if not notes.keys() >= {"arguments", "variables", "stdin", "files"}:
            continue
        arguments = _words(notes["arguments"].content)
        if any(place in word for word in arguments for place in _ELSEWHERE):
            continue
        pairs = (word.partition("=")[::2] for word in _words(notes["variables"].content))
        own = [
            (key, value)
            for key, value in pairs
            if key.isidentifier() and key not in _OF_THE_SHELL and given.get(key) != value
        ]
        yield Probe(
            arguments=arguments,
            stdin=_shortened(notes["stdin"].content),
            files=_files(notes, arguments),
            variables=tuple(sorted(own)),
            stdin_is_file="redirected" in notes,
            setup=replace(trial, cases=(), files=None),
        )


def _words(content: bytes) -> tuple[str, ...]:
    relative = content.replace(b"<cwd>", b".")
    return tuple(map(os.fsdecode, relative.split(b"\0")[:-1]))


def _files(notes: dict[str, FileChange], arguments: tuple[str, ...]) -> tuple[tuple[str, bytes], ...]:
    """All that fit, since a program may read a file that no argument names. The named ones always do."""
    seen = {path.removeprefix("files/"): each for path, each in notes.items() if path.startswith("files/")}
    parents = {path.rpartition("/")[0] for path in seen}
    kept: dict[str, bytes] = {}
    for path in sorted(
        seen, key=lambda path: (not _is_named(path, arguments), len(seen[path].content), path)
    ):
        content = _shortened(seen[path].content)
        full = len(kept) >= _MOST_FILES or sum(map(len, kept.values())) + len(content) > _MOST_BYTES
        if full and not _is_named(path, arguments):
            break
        if seen[path].kind == "file":
            kept[path] = content
        elif seen[path].kind == "folder" and path not in parents:
            kept[f"{path}/"] = b""
    return tuple(sorted(kept.items()))


def _is_named(path: str, arguments: tuple[str, ...]) -> bool:
    return any(word.endswith(path) for word in arguments)


def _shortened(content: bytes) -> bytes:
    """Still of its kind: JSON loses items, and text loses whole lines. Anything else stays whole."""
    if len(content) <= _MOST_BYTES:
        return content
    if values := json_tree.read(content):
        return json_tree.shortened(values, content, _MOST_BYTES)
    end = content.rfind(b"\n", 0, _MOST_BYTES)
    return content if end < 0 or b"\0" in content else content[: end + 1]
