"""Calls as `explore` varies and shrinks them. Only the arguments change, never the functions."""

import json
from collections.abc import Iterable, Iterator, Sequence
from random import Random
from typing import Any

from msgspec.structs import replace

from owed.contract.calls import Call, parse_call
from owed.model.contract import Case
from owed.ports.model import Program, Trial
from owed.ports.variation import values
from owed.ports.variation.arguments import Path, edited
from owed.ports.variation.probe import Flag, Probe

MISTYPED = "an argument of another type"
_MOST_SEEN = 40


class CallProbe(Probe, frozen=True, kw_only=True):
    calls: tuple[str, ...]
    types: tuple[tuple[str, ...], ...] = ()
    """For each argument, the types that the contract's calls give it and its parts."""
    seen: tuple[str, ...] = ()
    """Some values of the contract's calls, as JSON."""
    is_native: bool = False
    """Then a wrong length is no difference, but a read outside the buffer."""

    def cases(self, program: str) -> tuple[Case, ...]:
        return tuple(Case("call", text, 0) for text in self.calls)

    def title(self, program: str) -> Sequence[str]:
        return (parse_call(self.calls[-1]).name,)

    def size(self) -> int:
        return sum(map(len, self.calls))

    def features(self) -> tuple[set[str], list[bytes]]:
        given = self._given()
        own = {trait for _, value in values.places(given) for trait in values.traits(value)}
        if any(not _types(each) <= {*known} for each, known in zip(given, self.types, strict=False)):
            own.add(MISTYPED)
        # What is plain in a value of a library says little about the cause.
        return own, [b""]

    def edge_cases(self, flags: Sequence[Flag]) -> list[Iterator[Probe]]:
        return [self._changed(path, values.edges(value)) for path, value in self._places()]

    def mutated(self, flags: Sequence[Flag], random: Random) -> Probe:
        if not (places := self._places()):
            return self
        path, value = random.choice(places)
        other = values.mutated(value, [json.loads(each) for each in self.seen], random)
        return next(self._changed(path, [other]), self)

    def lookalike(self, seeds: Sequence[Probe], flags: Sequence[Flag], random: Random) -> Probe:
        if not (places := self._places()):
            return self
        path, value = random.choice(places)
        return next(self._changed(path, [values.lookalike(value, random)]), self)

    def shrunk(self) -> Iterator[Probe]:
        for path, value in self._places():
            smaller = self._changed(path, values.smaller(value))
            yield from (each for each in smaller if (each.size(), each.calls) < (self.size(), self.calls))

    def _given(self) -> list[Any]:
        """The arguments of all its calls."""
        return [each for text in self.calls for each in _values(parse_call(text))]

    def _places(self) -> list[tuple[Path, Any]]:
        given = self._given()
        lengths = set(map(values.length_of, given)) if self.is_native else set()
        return [
            (p, v) for p, v in values.places(given) if not (type(v) is int and len(p) == 1 and v in lengths)
        ]

    def _changed(self, path: Path, others: Iterable[Any]) -> Iterator["CallProbe"]:
        given = self._given()
        for value in others:
            new = edited(given, path, value)
            if self.is_native and not _fit_lengths(given, new):
                continue
            rest, calls = iter(new), []
            for call in map(parse_call, self.calls):
                args = None if call.args is None else [next(rest) for _ in call.args]
                calls.append(str(call._replace(args=args, named={key: next(rest) for key in call.named})))
            yield replace(self, calls=tuple(calls))


def _fit_lengths(old: list[Any], new: list[Any]) -> bool:
    """Keeps each length with its buffer. False if the call might reach outside one."""
    for at, (was, now) in enumerate(zip(old, new[:], strict=True)):
        if values.type_of(was) != values.type_of(now):
            return False
        if (length := values.length_of(was)) != values.length_of(now):
            tied = [place for place in range(at + 1, len(old)) if old[place] == length][:1]
            if tied:
                new[tied[0]] = values.length_of(now)
            elif not isinstance(was, str):
                return False
    return True


def _types(value: Any) -> set[str]:
    """Its own, and those of its parts, each with its depth."""
    return {f"{len(path)} {values.type_of(each)}" for path, each in values.places([value])}


def _values(call: Call) -> list[Any]:
    return [*(call.args or ()), *call.named.values()]


def seeds(trials: Sequence[Trial], original: Program) -> Iterator[list[Probe]]:
    chains = [[parse_call(case.text) for case in trial.cases] for trial in trials]
    types: dict[tuple[str, int], set[str]] = {}
    seen: dict[str, None] = {}
    for call in (chain[-1] for chain in chains):
        for at, value in enumerate(_values(call)):
            types.setdefault((call.name, at), set()).update(_types(value))
        seen |= {json.dumps(each): None for _, each in values.places(_values(call))}
    for number, (trial, chain) in enumerate(zip(trials, chains, strict=True)):
        slots = ((call.name, at) for call in chain for at in range(len(_values(call))))
        probe = CallProbe(
            calls=tuple(map(str, chain)),
            types=tuple(tuple(sorted(types.get(slot, ()))) for slot in slots),
            seen=tuple(Random(number).sample(list(seen), min(len(seen), _MOST_SEEN))),
            is_native=bool(original.library and original.library.language == "c"),
            setup=replace(trial, cases=()),
        )
        yield [probe]
