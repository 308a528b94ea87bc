"""The subcommands and flags that cases show. A flag is shown if its case does something else without it."""

import os
import re
import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from owed.model.coverage import Point
from owed.ports.documented.subcommands import Subcommand, Words, called, subcommands_of
from owed.ports.launcher import locate
from owed.ports.model import SHELL, Capture, Differ, Program, Run, Trial
from owed.ports.variation.probe import Flag, uses

MISUSE = re.compile(rb"(?i)usage|--help|invalid|unrecogni[sz]ed|unknown (?:option|flag|switch)|requires")
_ABOUT_ITSELF = frozenset({"--help", "--version"})
_MOST_TRIES = 24
_NOTES = "$TMPDIR/.call."
# Stands in for the program: it notes each call and its status, and gives one call other arguments.
_STAND_IN = """
notes=$TMPDIR/.call.$$
for word; do printf '%s\\0' "$word"; done > "$notes"
if [ "${OWED_INSTEAD+set}" ] && [ "$*" = "$OWED_CALL" ]; then eval "set -- $OWED_INSTEAD"; fi
unset OWED_CALL OWED_INSTEAD
PROGRAM "$@"
status=$?; printf %s $status >> "$notes"; exit $status
"""


def point_of(command: Subcommand, flag: Flag | None = None) -> Point:
    return Point(
        "flag" if flag else "subcommand",
        " ".join(command.words),
        0,
        ", ".join(flag.spellings) if flag else "",
    )


def counted_flags(command: Subcommand) -> list[Flag]:
    """A port words its help and its version itself."""
    return [flag for flag in command.flags if _ABOUT_ITSELF.isdisjoint(flag.spellings)]


def surface_points(commands: Sequence[Subcommand]) -> list[Point]:
    flags = (point_of(each, flag) for each in commands for flag in counted_flags(each))
    return [*map(point_of, commands[1:]), *flags]


def surface_of(
    original: Program, trials: Sequence[Trial], run: Run, differ: Differ
) -> tuple[list[Point], list[set[Point]]]:
    commands = subcommands_of(original, run)
    points = surface_points(commands)
    shown: list[set[Point]] = [set() for _ in trials]
    if not points:
        return points, shown
    script = _STAND_IN.replace("PROGRAM", shlex.join([locate(original), *original.argv[1:]]))
    stand_in = replace(original, argv=(SHELL, "-c", script, "sh"))
    whole = run(stand_in, trials)
    untried: dict[Point, list[tuple[int, Words, Words]]] = defaultdict(list)
    for number, seen in enumerate(whole):
        for words, status in _calls(seen):
            chain = called(words, commands)
            asks_for_help = "--help" in words or ("-h" in words and MISUSE.search(seen.stdout))
            if asks_for_help or (status and MISUSE.search(seen.stderr)):
                continue
            if status == 0:
                shown[number].update(point_of(command) for command, _ in chain[1:])
            for point, without in without_each_flag(words, chain):
                untried[point].append((number, words, without))
    # The calls with the fewest words come first, since one flag may hide another.
    queues = {
        point: sorted(own, key=lambda each: len(each[1]))[:_MOST_TRIES] for point, own in untried.items()
    }
    while due := {point: queue.pop(0) for point, queue in queues.items() if queue}:
        changed = [_instead(trials[number], words, without) for number, words, without in due.values()]
        for (point, (number, _, _)), seen in zip(due.items(), run(stand_in, changed), strict=True):
            if differ(number, _plain(whole[number]), _plain(seen)):
                shown[number].add(point)
                del queues[point]
    return points, shown


def _calls(seen: Capture) -> Iterator[tuple[Words, int]]:
    for file in seen.files:
        *words, status = file.content.replace(b"<cwd>", b".").split(b"\0")
        if file.path.startswith(_NOTES) and status.isdigit():
            yield tuple(map(os.fsdecode, words)), int(status)


def _plain(seen: Capture) -> Capture:
    files = tuple(file for file in seen.files if not file.path.startswith(_NOTES))
    return replace(seen, files=files)


def _instead(trial: Trial, words: Words, other: Words) -> Trial:
    return replace(
        trial, env=(*trial.env, ("OWED_CALL", " ".join(words)), ("OWED_INSTEAD", shlex.join(other)))
    )


def without_each_flag(words: Words, chain: Sequence[tuple[Subcommand, int]]) -> Iterator[tuple[Point, Words]]:
    ends = [*(start - 1 for _, start in chain[1:]), len(words)]
    for depth, ((_, start), end) in enumerate(zip(chain, ends, strict=True)):
        # A subcommand may also take the flags of those above it.
        owners = {flag: command for command, _ in chain[: depth + 1] for flag in command.flags}
        own = words[start:end]
        for flag, index, value in uses(own, owners):
            rest = [word for at, word in enumerate(own) if at != value]
            rest[index : index + 1] = _cluster_without(own[index], flag)
            yield point_of(owners[flag], flag), (*words[:start], *rest, *words[end:])


def _cluster_without(word: str, flag: Flag) -> list[str]:
    """What is left of a word such as `-la` or `-rn5`."""
    if word.startswith("--") or word.partition("=")[0] in flag.spellings:
        return []
    at = next(at for at, letter in enumerate(word) if at and f"-{letter}" in flag.spellings)
    rest = word[:at] + ("" if flag.value else word[at + 1 :])
    return [rest] if rest != "-" else []
