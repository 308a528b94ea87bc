"""How a call of a command is varied and shrunk: its inputs, flags and operands."""

import os
import re
from collections.abc import Iterator, Sequence
from random import Random
from typing import ClassVar, Literal

from msgspec import Struct
from msgspec.structs import replace

from owed.model.contract import Case
from owed.ports.kinds.command.shell_line import shell_line
from owed.ports.variation.data import Renamer, mutated, of_input, of_word, revealing
from owed.ports.variation.probe import MISSING_FILE, Flag, Probe, smaller, uses, values_for, without_parts

_FILE, _OTHER_FILE = "in.txt", "more.txt"
_PICKS = re.compile(r"\bkey|\bfields?'|\bcolumns?'|'-f',.* list", re.IGNORECASE)
_PLAIN_ARGUMENT = re.compile(r"(?![./])[\w ,:@!?'+=/.-]+|[\d\s.+*/()-]+")
_FILE_NAME = re.compile(r"[^/ ]*\.[A-Za-z]\w{0,4}|[sy]/.*/.*/\w*")


class CommandProbe(Probe, frozen=True, kw_only=True):
    takes_flags: ClassVar[bool] = True

    variables: tuple[tuple[str, str], ...] = ()
    """What the case's own line set, as in `LC_ALL=C sort`."""
    stdin_is_file: bool = False
    """As opposed to a pipe, which some programs treat differently."""

    def cases(self, program: str) -> tuple[Case, ...]:
        return (Case("run", shell_line(self, program, self.variables, stdin_is_file=self.stdin_is_file), 0),)

    def features(self) -> tuple[set[str], list[bytes]]:
        texts = [text for text in (self.stdin, *(content for _, content in self.files)) if text]
        return {f"argument {each}" for word in self.arguments for each in _of_word(word)}, texts

    def edge_cases(self, flags: Sequence[Flag]) -> list[Iterator[Probe]]:
        def each_of(slot: Slot) -> Iterator[Probe]:
            contents = of_word if slot.kind == "argument" else of_input
            return (slot.write(self, content) for content in contents(slot.read(self)))

        return [each_of(slot) for slot in slots_of(flags, self)]

    def misused(self, flags: Sequence[Flag]) -> Iterator[Probe]:
        words, present = self.arguments, dict(self.files)
        yield _with(self, "--no-such-option")
        named = [at for at, word in enumerate(words) if word in present]
        instead: tuple[str, ...]
        for at in named:
            for instead in ((MISSING_FILE,), (MISSING_FILE, words[at]), (".",), (words[at], words[at])):
                yield replace(self, arguments=(*words[:at], *instead, *words[at + 1 :]))
            for instead in ((), ("-",)):
                yield replace(
                    self, arguments=(*words[:at], *instead, *words[at + 1 :]), stdin=present[words[at]]
                )
        for more in ((MISSING_FILE,), ("-",), (".",), ("",), ("--",), ("-@",), ("--", "-@")):
            yield replace(self, arguments=(*words, *more))
        content = self.stdin or b"a b\n"
        for names in ((_FILE,), (_FILE, _OTHER_FILE), (_FILE, MISSING_FILE), (MISSING_FILE, _FILE), ("é b",)):
            made = {name: content.removesuffix(b"\n") if name == _FILE else content for name in names}
            made.pop(MISSING_FILE, None)
            yield replace(
                self, arguments=(*words, *names), stdin=b"", files=tuple({**made, **present}.items())
            )
        yield replace(self, arguments=())
        yield from (replace(self, arguments=(*words[:at], *words[at + 1 :])) for at in range(len(words)))
        for flag, _, place in uses(words, flags):
            if place is not None:
                for value in values_for(flag, self.files):
                    yield replace(self, arguments=(*words[:place], value, *words[place + 1 :]))

    def with_flag(self, flag: Flag, flags: Sequence[Flag]) -> Iterator[Probe]:
        """On data that brings it out, and then in its other spellings, repeated, and with odd values."""
        rich, values = _enriched(self), list(values_for(flag, self.files))
        likely: list[str | None] = [*values[: max(2, len(flag.choices))]] or [None]
        if flag.value == "optional":
            likely.insert(0, None)
        usual = _spelt(flag, flag.spellings[0], likely[0])
        yield from (_with(probe, *usual) for probe in rich[:2])
        yield _with(_without_flags(flags, rich[0]), *usual)
        for partner in _partners(flags, flag):
            beside = _spelt(partner, partner.spellings[0], next(iter(values_for(partner, self.files)), None))
            yield from (_with(probe, *usual, *beside) for probe in rich[2:3] + rich[:1])
        yield from (_with(probe, *usual) for probe in rich[2:])
        for value in likely[1:]:
            yield from (_with(probe, *_spelt(flag, flag.spellings[0], value)) for probe in rich[:3])
        for spelling in flag.spellings:
            yield from (_with(probe, *_spelt(flag, spelling, likely[-1], joined=True)) for probe in rich[:2])
        yield from (_with(rich[0], *_spelt(flag, flag.spellings[0], value)) for value in values)
        yield _with(rich[0], *usual, *_spelt(flag, flag.spellings[0], likely[-1]))
        yield replace(rich[0], arguments=(*self.arguments, flag.spellings[0]))
        yield _with(replace(self, stdin=b""), *usual)
        if not flag.value and flag.spellings[-1].startswith("--"):
            yield _with(self, f"{flag.spellings[-1]}=x")

    def mutated(self, flags: Sequence[Flag], random: Random) -> Probe:
        roll = random.random()
        if roll < 0.4 and flags:
            flag = random.choice(flags)
            values = values_for(flag, self.files)
            value = random.choice(values[: random.choice((2, 4, len(values)))]) if values else None
            words = _spelt(flag, random.choice(flag.spellings), value, joined=random.random() < 0.3)
            given = self.arguments
            if roll < 0.1 and not flag.value and re.fullmatch(r"-\w -\w", " ".join((words[0], *given[:1]))):
                return replace(self, arguments=(words[0] + given[0][1:], *given[1:]))
            return _with(self, *words)
        if roll < 0.55:
            return random.choice(_enriched(self))
        if roll < 0.58:
            return _without_flags(flags, self)
        slots = slots_of(flags, self)
        slot = slots[0] if random.random() < 0.6 else random.choice(slots)
        if slot.kind == "argument":
            return slot.write(self, random.choice(list(of_word(slot.read(self)))))
        return slot.write(self, mutated(slot.read(self), random))

    def lookalike(self, seeds: Sequence[Probe], flags: Sequence[Flag], random: Random) -> Probe:
        slots = _inputs_of(self)
        # Beside an input, an argument says what to do with it, and the words that it mentions must stay.
        renamer = Renamer(random, os.fsencode(" ".join(self.arguments)) if slots else b"")
        probe: Probe = self
        for slot in slots:
            probe = slot.write(probe, renamer.input(slot.read(self)))
        if not any(slot.kind == "stdin" or self.files[slot.index][0] in self.arguments for slot in slots):
            for slot in self._data_arguments(seeds, flags):
                folder, slash, last = slot.read(self).rpartition(b"/")
                stem, extension = re.split(rb"(?=\.[A-Za-z]|$)", last, maxsplit=1)
                probe = slot.write(probe, folder + slash + renamer.words(stem) + extension)
        return probe

    def _data_arguments(self, seeds: Sequence[Probe], flags: Sequence[Flag]) -> list["Slot"]:
        words = self.arguments
        known = {own for _, own, _ in uses(words, flags)}
        found = []
        for number, slot in enumerate(_operands_of(self, flags)):
            word, before = words[slot.index], words[slot.index - 1] if slot.index else ""
            if re.match(r"--?[A-Za-z][^=]*$", before) and slot.index - 1 not in known:
                continue
            # A sub-command leads other words, in this case or in another.
            if number < 2 and re.fullmatch(r"[a-z][a-z-]*", word):
                start = words[: slot.index + 1]
                sharing = [each for each in seeds if each.arguments[: len(start)] == start]
                if len(sharing) > 1 or (number == 0 and len(words) > len(start)):
                    continue
            is_made_up_path = word.startswith("/") and not os.path.lexists(word)
            if (is_made_up_path or _PLAIN_ARGUMENT.fullmatch(word)) and not _FILE_NAME.fullmatch(word):
                found.append(slot)
        return found

    def shrunk(self) -> Iterator[Probe]:
        words = self.arguments
        yield replace(self, stdin=b"", stdin_is_file=False)
        yield replace(
            self, files=tuple(file for file in self.files if any(file[0] in word for word in words))
        )
        for width in (len(words), 1, 2, 3):
            for at in range(len(words) - width + 1):
                yield replace(self, arguments=(*words[:at], *words[at + width :]))
        for files in without_parts(self.files):
            yield replace(self, files=tuple(files))
        for name, content in self.files:
            if name in words and not self.stdin:
                others = tuple(file for file in self.files if file[0] != name)
                yield replace(
                    self, arguments=tuple(w for w in words if w != name), files=others, stdin=content
                )
        yield replace(self, stdin_is_file=False)
        yield replace(self, variables=())
        for content in smaller(self.stdin):
            yield replace(self, stdin=content)
        for at, (name, whole) in enumerate(self.files):
            for content in smaller(whole):
                yield replace(self, files=(*self.files[:at], (name, content), *self.files[at + 1 :]))
        for at, word in enumerate(words):
            if word not in dict(self.files):
                for shorter in _shorter_words(word):
                    yield replace(self, arguments=(*words[:at], shorter, *words[at + 1 :]))


class Slot(Struct, frozen=True):
    """A place in a probe that holds data."""

    kind: Literal["stdin", "file", "argument"]
    index: int = 0

    def read(self, probe: Probe) -> bytes:
        if self.kind == "stdin":
            return probe.stdin
        return probe.files[self.index][1] if self.kind == "file" else os.fsencode(probe.arguments[self.index])

    def write(self, probe: Probe, content: bytes) -> Probe:
        at, files, words = self.index, probe.files, probe.arguments
        if self.kind == "stdin":
            return replace(probe, stdin=content)
        if self.kind == "file":
            return replace(probe, files=(*files[:at], (files[at][0], content), *files[at + 1 :]))
        word = os.fsdecode(content.replace(b"\0", b""))
        # A guess must not become a flag, or a path that leads out of the case's folder.
        if word.startswith("/") and not words[at].startswith("/"):
            return probe
        if re.match(r"--?[A-Za-z]", word) or (".." in word.split("/") and ".." not in words[at]):
            return probe
        return replace(probe, arguments=(*words[:at], word, *words[at + 1 :]))


def _inputs_of(probe: Probe) -> list[Slot]:
    """Its stdin and the files that it names. With neither, any file, since it may find them itself."""
    files = [Slot("file", at) for at, (name, _) in enumerate(probe.files) if not name.endswith("/")]
    named = [
        slot for slot in files if any(_names(word, probe.files[slot.index][0]) for word in probe.arguments)
    ]
    return ([Slot("stdin")] if probe.stdin else []) + named or files


def _names(word: str, path: str) -> bool:
    """Whether an argument names that file, or a folder above it."""
    given = word.rpartition("=")[2].removeprefix("./").rstrip("/")
    return path == given or path.startswith(f"{given}/")


def _operands_of(probe: Probe, flags: Sequence[Flag]) -> list[Slot]:
    """The arguments that are no flag, no flag's value, and none of its files."""
    words = probe.arguments
    taken = {at for _, own, value in uses(words, flags) for at in (own, value)}
    return [
        Slot("argument", at)
        for at, word in enumerate(words)
        if at not in taken
        and not re.match(r"-(?![\d.])", word)
        and not any(_names(word, path) for path, _ in probe.files)
    ]


def slots_of(flags: Sequence[Flag], probe: Probe) -> list[Slot]:
    return [*_inputs_of(probe)[:3], *_operands_of(probe, flags)[-3:]] or [Slot("stdin")]


def _partners(flags: Sequence[Flag], flag: Flag) -> list[Flag]:
    """Some flags matter only beside one that their description names, or one that picks a column."""
    mentioned = set(re.findall(r"--?[\w-]+", flag.description))
    named = [each for each in flags if not mentioned.isdisjoint(each.spellings)]
    picking = [each for each in flags if each.value and _PICKS.search(f"{each.spellings} {each.hint}")]
    return [each for each in dict.fromkeys([*named[:2], *picking[:1]]) if each != flag]


def _without_flags(flags: Sequence[Flag], probe: Probe) -> Probe:
    """Those that the case has may exclude or hide a new one."""
    taken = {at for _, own, value in uses(probe.arguments, flags) for at in (own, value)}
    return replace(probe, arguments=tuple(word for at, word in enumerate(probe.arguments) if at not in taken))


def _with(probe: Probe, *words: str) -> Probe:
    return replace(probe, arguments=(*words, *probe.arguments))


def _enriched(probe: Probe) -> list[Probe]:
    if not (slots := _inputs_of(probe)):
        return [probe, replace(probe, stdin=revealing(b"a")[0])]
    return [slots[0].write(probe, content) for content in revealing(slots[0].read(probe))]


def _spelt(flag: Flag, spelling: str, value: str | None, *, joined: bool = False) -> tuple[str, ...]:
    if value is None:
        return (spelling,)
    if re.fullmatch(r"\w+ \w+", flag.hint):
        return (spelling, "a", value)
    if flag.value == "optional" or (joined and value):
        return (f"{spelling}={value}" if len(spelling) > 2 else spelling + value,)
    return (spelling, value)


def _shorter_words(word: str) -> Iterator[str]:
    """A flag stays a flag, and an operand an operand, or one finding would turn into another."""
    if re.fullmatch(r"-[A-Za-z]{2,}", word):
        yield from (word[:at] + word[at + 1 :] for at in range(1, len(word)))
    elif len(word) > 24 and not word.startswith("-"):
        texts = map(os.fsdecode, smaller(os.fsencode(word)))
        yield from (text for text in texts if text and not text.startswith(("-", "/")))


def _of_word(word: str) -> list[str]:
    if not word.isascii():
        return ["not ASCII"]
    if re.search(r"\d{10}", word):
        return ["long number"]
    return [repr(word)] if word in ("", "-", "--") else []
