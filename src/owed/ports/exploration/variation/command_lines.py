"""Variations of a command: its inputs, its flags and its operands."""

import re
from collections.abc import Iterator, Sequence
from random import Random

from msgspec.structs import replace

from owed.ports.exploration.flags import MISSING_FILE, Flag, uses, values_for
from owed.ports.exploration.probe import Probe
from owed.ports.exploration.variation import edges
from owed.ports.exploration.variation.slots import Slot, inputs_of, operands_of

_FILE, _OTHER_FILE = "in.txt", "more.txt"
_PICKS = re.compile(r"\bkey|\bfields?'|\bcolumns?'|'-f',.* list", re.IGNORECASE)


class CommandLines:
    def __init__(self, flags: Sequence[Flag]) -> None:
        self._flags = flags

    def with_odd_data(self, seed: Probe) -> list[Iterator[Probe]]:
        def each_of(slot: Slot) -> Iterator[Probe]:
            contents = edges.of_word if slot.kind == "argument" else edges.of_input
            return (slot.write(seed, content) for content in contents(slot.read(seed)))

        return [each_of(slot) for slot in self._slots(seed)]

    def _slots(self, probe: Probe) -> list[Slot]:
        return [*inputs_of(probe)[:3], *operands_of(probe, self._flags)[-3:]] or [Slot("stdin")]

    def misused(self, seed: Probe) -> Iterator[Probe]:
        """Wrong command lines, and other ways to hand over the same input."""
        words, present = seed.arguments, dict(seed.files)
        yield _with(seed, "--no-such-option")
        named = [at for at, word in enumerate(words) if word in present]
        instead: tuple[str, ...]
        for at in named:
            for instead in ((MISSING_FILE,), (MISSING_FILE, words[at]), (".",), (words[at], words[at])):
                yield replace(seed, arguments=(*words[:at], *instead, *words[at + 1 :]))
            for instead in ((), ("-",)):
                yield replace(
                    seed, arguments=(*words[:at], *instead, *words[at + 1 :]), stdin=present[words[at]]
                )
        for more in ((MISSING_FILE,), ("-",), (".",), ("",), ("--",), ("-@",), ("--", "-@")):
            yield replace(seed, arguments=(*words, *more))
        content = seed.stdin or b"a b\n"
        for names in ((_FILE,), (_FILE, _OTHER_FILE), (_FILE, MISSING_FILE), (MISSING_FILE, _FILE), ("é b",)):
            made = {name: content.removesuffix(b"\n") if name == _FILE else content for name in names}
            made.pop(MISSING_FILE, None)
            yield replace(
                seed, arguments=(*words, *names), stdin=b"", files=tuple({**made, **present}.items())
            )
        yield replace(seed, arguments=())
        yield from (replace(seed, arguments=(*words[:at], *words[at + 1 :])) for at in range(len(words)))
        for flag, _, place in uses(words, self._flags):
            if place is not None:
                for value in values_for(flag, seed):
                    yield replace(seed, arguments=(*words[:place], value, *words[place + 1 :]))

    def with_flag(self, seed: Probe, flag: Flag) -> Iterator[Probe]:
        """On data that brings it out, and then in its other spellings, repeated, and with odd values."""
        rich, values = _enriched(seed), list(values_for(flag, seed))
        likely: list[str | None] = [*values[: max(2, len(flag.choices))]] or [None]
        if flag.value == "optional":
            likely.insert(0, None)
        usual = _spelt(flag, flag.spellings[0], likely[0])
        yield from (_with(probe, *usual) for probe in rich[:2])
        yield _with(self._without_flags(rich[0]), *usual)
        for partner in self._partners(flag):
            beside = _spelt(partner, partner.spellings[0], next(iter(values_for(partner, seed)), None))
            yield from (_with(probe, *usual, *beside) for probe in rich[2:3] + rich[:1])
        yield from (_with(probe, *usual) for probe in rich[2:])
        for value in likely[1:]:
            yield from (_with(probe, *_spelt(flag, flag.spellings[0], value)) for probe in rich[:3])
        for spelling in flag.spellings:
            yield from (_with(probe, *_spelt(flag, spelling, likely[-1], joined=True)) for probe in rich[:2])
        yield from (_with(rich[0], *_spelt(flag, flag.spellings[0], value)) for value in values)
        yield _with(rich[0], *usual, *_spelt(flag, flag.spellings[0], likely[-1]))
        yield replace(rich[0], arguments=(*seed.arguments, flag.spellings[0]))
        yield _with(replace(seed, stdin=b""), *usual)
        if not flag.value and flag.spellings[-1].startswith("--"):
            yield _with(seed, f"{flag.spellings[-1]}=x")

    def _partners(self, flag: Flag) -> list[Flag]:
        """Some flags matter only beside one that their description names, or one that picks a column."""
        mentioned = set(re.findall(r"--?[\w-]+", flag.description))
        named = [each for each in self._flags if not mentioned.isdisjoint(each.spellings)]
        picking = [
            each for each in self._flags if each.value and _PICKS.search(f"{each.spellings} {each.hint}")
        ]
        return [each for each in dict.fromkeys([*named[:2], *picking[:1]]) if each != flag]

    def mutated(self, probe: Probe, random: Random) -> Probe:
        """With one random change."""
        roll = random.random()
        if roll < 0.4 and self._flags:
            flag = random.choice(self._flags)
            values = values_for(flag, probe)
            value = random.choice(values[: random.choice((2, 4, len(values)))]) if values else None
            words = _spelt(flag, random.choice(flag.spellings), value, joined=random.random() < 0.3)
            given = probe.arguments
            if roll < 0.1 and not flag.value and re.fullmatch(r"-\w -\w", " ".join((words[0], *given[:1]))):
                return replace(probe, arguments=(words[0] + given[0][1:], *given[1:]))
            return _with(probe, *words)
        if roll < 0.55:
            return random.choice(_enriched(probe))
        if roll < 0.58:
            return self._without_flags(probe)
        slots = self._slots(probe)
        slot = slots[0] if random.random() < 0.6 else random.choice(slots)
        if slot.kind == "argument":
            return slot.write(probe, random.choice(list(edges.of_word(slot.read(probe)))))
        return slot.write(probe, edges.mutated(slot.read(probe), random))

    def _without_flags(self, probe: Probe) -> Probe:
        """Those that the case has may exclude or hide a new one."""
        taken = {at for _, own, value in uses(probe.arguments, self._flags) for at in (own, value)}
        return replace(
            probe, arguments=tuple(word for at, word in enumerate(probe.arguments) if at not in taken)
        )


def _with(probe: Probe, *words: str) -> Probe:
    return replace(probe, arguments=(*words, *probe.arguments))


def _enriched(probe: Probe) -> list[Probe]:
    if not (slots := inputs_of(probe)):
        return [probe, replace(probe, stdin=edges.revealing(b"a")[0])]
    return [slots[0].write(probe, content) for content in edges.revealing(slots[0].read(probe))]


def _spelt(flag: Flag, spelling: str, value: str | None, *, joined: bool = False) -> tuple[str, ...]:
    if value is None:
        return (spelling,)
    if re.fullmatch(r"\w+ \w+", flag.hint):
        return (spelling, "a", value)
    if flag.value == "optional" or (joined and value):
        return (f"{spelling}={value}" if len(spelling) > 2 else spelling + value,)
    return (spelling, value)
