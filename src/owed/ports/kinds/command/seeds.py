"""The calls that a case really makes, as noted by a script that stands in for the program."""

import os
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from owed.ports.kinds.command.probes import CommandProbe
from owed.ports.launcher import locate
from owed.ports.model import SHELL, Capture, FileChange, Program, Run, Trial
from owed.ports.variation import json_tree
from owed.ports.variation.probe import Probe, line_of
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


def calls_in(trials: Sequence[Trial], original: Program, run: Run) -> Iterator[list[Probe]]:
    command = (locate(original), *original.argv[1:])
    note_taker = replace(original, argv=(SHELL, "-c", _NOTE_TAKER, "sh", str(len(command)), *command))
    for trial, capture in zip(trials, run(note_taker, trials), strict=True):
        yield [each for each in _calls(capture, trial) if len(line_of(each, original.name)) <= _LONGEST_LINE]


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
            # Such as the folder for a measured original's counters.
            if "<case>" not in value
        ]
        yield CommandProbe(
            arguments=arguments,
            stdin=_shortened(notes["stdin"].content),
            files=_files(notes, arguments),
            variables=tuple(sorted(own)),
            stdin_is_file="redirected" in notes,
            setup=replace(trial, cases=(), files=None, file=None),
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
