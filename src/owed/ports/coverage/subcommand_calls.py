"""Finds calls of subcommands that work, on the state that earlier calls leave, and then calls with flags."""

import re
import shlex
from collections.abc import Iterator, Sequence
from itertools import islice

from msgspec.structs import replace

from owed.ports.coverage.search import BATCH, Find, Search, works
from owed.ports.documented.flags import manual_of
from owed.ports.documented.subcommands import Subcommand, Words, called
from owed.ports.kinds.command.surface import MISUSE, counted_flags, point_of
from owed.ports.model import Capture, Program
from owed.ports.variation.probe import Flag, Probe, line_of, values_for

_FILE = "words.txt"
_EDIT = f"echo fig >> {_FILE}"
_OPERANDS: tuple[Words, ...] = (
    (),
    ("apple",),
    (_FILE,),
    (_FILE, "new.txt"),
    (".", "apple"),
    ("apple", _FILE),
)
_FIXED = {"NAME": "Tester", "EMAIL": "tester@example.invalid", "DATE": "2020-02-29T12:00:00Z"}
_LEADING = 24
_LONGEST_SETUP = 7
_TRIES_OF_A_FLAG = 4


def fixed_identity(original: Program) -> tuple[tuple[str, str], ...]:
    """The variables by which its manual lets an author be given, who would else be this user, now."""
    found = re.findall(
        r"([A-Z]+_(?:AUTHOR|COMMITTER)_(NAME|EMAIL|DATE))\b", manual_of(original).replace(r"\fB", " ")
    )
    return tuple(sorted({(name, _FIXED[part]) for name, part in found}))


def _making(names: Sequence[str]) -> str:
    files = shlex.join(names)
    return f"printf 'pear\\napple\\n' | tee {files} > /dev/null; touch -t 202002291200 {files}"


def _after(probe: Probe, *lines: str) -> Probe:
    return replace(probe, setup=replace(probe.setup, setup=(*probe.setup.setup, *lines)))


def call_subcommands(search: Search, empty: Probe, until: float) -> None:
    """A call becomes a line of `Setup:` if it makes a subcommand work that did not."""
    _call_examples(search, empty)
    state, missed = _after(empty, _making([_FILE])), set(search.missed())
    # Those that are covered already may still make the state that others need.
    leading = (
        list(search.commands[1 : _LEADING + 1]) if any(each.kind == "subcommand" for each in missed) else []
    )
    steps, pending = _call(search, state, leading, until)
    lines = _steps(search, steps)
    while pending and lines and len(state.setup.setup) < _LONGEST_SETUP:
        line = lines.pop(0)
        steps, still = _call(search, _after(state, line), pending, until * 0.7)
        if len(still) < len(pending):
            state, pending = _after(state, line), still
            lines = [*_steps(search, steps), *lines, *[_EDIT] * (_EDIT not in (*lines, line))]
    missed = set(search.missed())
    _call(
        search, state, [each for each in search.commands[_LEADING + 1 :] if point_of(each) in missed], until
    )


def _steps(search: Search, finds: Sequence[Find]) -> list[str]:
    """The calls that write something, and leave the sample file alone."""
    return [
        line_of(each.probe, search.original.name)
        for each in finds
        if each.seen.files and all(file.path != _FILE for file in each.seen.files)
    ]


def _call(
    search: Search, state: Probe, commands: Sequence[Subcommand], until: float
) -> tuple[list[Find], list[Subcommand]]:
    """A call that works for each command that has one, and the other commands."""
    found: dict[Subcommand, Find] = {}
    last: dict[Subcommand, Capture] = {}
    queues = {each: _shapes(each) for each in commands}
    while search.spent < until and queues:
        due = {each: shape for each, shapes in queues.items() if (shape := next(shapes, None)) is not None}
        probes = {replace(state, arguments=(*each.words, *shape)): each for each, shape in due.items()}
        waiting = iter(probes)
        while search.spent < until and (batch := list(islice(waiting, 2 * BATCH))):
            for find in search.offer(batch):
                command = probes[find.probe]
                if works(find.seen):
                    found[command] = find
                # The same short complaint about other operands is one about the state.
                elif (
                    find.seen == last.get(command) and find.seen.exit and not MISUSE.search(find.seen.stderr)
                ):
                    del due[command]
                last[command] = find.seen
        queues = {each: queues[each] for each in due if each not in found}
    return [found[each] for each in commands if each in found], [
        each for each in commands if each not in found
    ]


def _shapes(command: Subcommand) -> Iterator[Words]:
    yield from _OPERANDS[:3]
    # Such a flag often stands for what an editor would ask.
    asking = [flag for flag in command.flags if re.search(r"(?i)message|msg|^name$", flag.hint)]
    yield from ((flag.spellings[0], "apple") for flag in asking[:1])
    yield from _OPERANDS[3:]


def examples_in(text: str, name: str) -> list[Words]:
    lines = re.findall(rf"(?m)^\s+(?:\$ )?{re.escape(name)} ([\w .=-]+?)\s+#", text)
    return [tuple(line.split()) for line in lines]


def _call_examples(search: Search, empty: Probe) -> None:
    """Those of its help, each after those above it. The plain words of the first are taken for files."""
    if not (examples := examples_in(search.commands[0].help, search.original.name)):
        return
    start = called(examples[0], search.commands)[-1][1]
    names = [word for word in examples[0][start:] if word.isalnum()] or [_FILE]
    state = _after(empty, _making(names))
    for words in examples[:BATCH]:
        states = (_after(state, f"rm -f {shlex.join(names)}"), state)
        finds = search.offer(replace(each, arguments=words) for each in states)
        if any(each.probe.setup == state.setup and each.seen.succeeded and each.seen.files for each in finds):
            state = _after(state, shlex.join([search.original.name, *words]))


def split(probe: Probe, commands: Sequence[Subcommand]) -> tuple[Subcommand, Words, Probe]:
    """Its subcommand, the words up to that, and the probe with only the words behind them."""
    command, start = called(probe.arguments, commands)[-1]
    return command, probe.arguments[:start], replace(probe, arguments=probe.arguments[start:])


def call_with_flags(search: Search, probes: Sequence[Probe], until: float, most: int | None = None) -> None:
    """Each flag on a working call of its subcommand, until it shows its effect. `most` is for each."""
    bases = {
        command: (lead, rest)
        for each in reversed(probes)
        for command, lead, rest in [split(each, search.commands)]
    }

    def uses(command: Subcommand, flag: Flag) -> Iterator[Probe]:
        lead, rest = bases[command]
        values = dict.fromkeys((*values_for(flag, rest.files)[:1], "2"))
        for value in [(each,) for each in values] if flag.value == "required" else [()]:
            yield replace(rest, arguments=(*lead, flag.spellings[0], *value, *rest.arguments))
        for each in islice(dict.fromkeys(islice(rest.with_flag(flag, command.flags), 12)), _TRIES_OF_A_FLAG):
            # Data that the call did not have would only make the case longer.
            stdin = b"" if rest.setup.setup and not rest.stdin else each.stdin
            yield replace(each, arguments=(*lead, *each.arguments), stdin=stdin)

    ranked = [
        (rank, point_of(command, flag), uses(command, flag))
        for command in search.commands
        if command in bases
        for rank, flag in enumerate(counted_flags(command)[:most])
    ]
    queues = {point: queue for _, point, queue in sorted(ranked, key=lambda each: each[0])}
    for _ in range(_TRIES_OF_A_FLAG):
        missed = set(search.missed())
        due = (probe for point, queue in queues.items() if point in missed for probe in islice(queue, 1))
        while search.spent < until and (batch := list(islice(due, BATCH))):
            search.offer(batch)
