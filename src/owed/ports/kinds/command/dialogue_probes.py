"""How a dialogue is varied and shrunk: one line that it sends at a time."""

from collections.abc import Iterable, Iterator, Sequence
from random import Random

from msgspec.structs import replace

from owed.model.contract import Action, Case
from owed.ports.variation.data import mutated, of_input
from owed.ports.variation.probe import Flag, Probe, smaller

_LONGEST_LINE = 1000


class DialogueProbe(Probe, frozen=True, kw_only=True):
    line: str
    actions: tuple[Action, ...]

    def cases(self, program: str) -> tuple[Case, ...]:
        return (Case("run", self.line, 0, actions=self.actions),)

    def title(self, program: str) -> Sequence[str]:
        return [program, *b" ".join(self._sent().values()).decode().split()]

    def size(self) -> int:
        return sum(len(action.text) + 1 for action in self.actions)

    def features(self) -> tuple[set[str], list[bytes]]:
        return {self.line}, [text + b"\n" for text in self._sent().values()]

    def edge_cases(self, flags: Sequence[Flag]) -> list[Iterator[Probe]]:
        return [self._sending(at, of_input(text)) for at, text in self._sent().items()]

    def mutated(self, flags: Sequence[Flag], random: Random) -> Probe:
        if not (sent := list(self._sent().items())):
            return self
        at, text = random.choice(sent)
        return next(self._sending(at, [mutated(text, random)]), self)

    def lookalike(self, seeds: Sequence[Probe], flags: Sequence[Flag], random: Random) -> Probe:
        """Most words of a dialogue are its commands, so only the digits change."""
        digits = bytes.maketrans(b"123456789", bytes(random.sample(b"123456789", 9)))
        changed = (
            (at, text.translate(digits))
            for at, text in self._sent().items()
            if text.translate(digits) != text
        )
        probe = self
        for at, text in reversed(list(changed)):
            probe = next(probe._sending(at, [text]), probe)
        return probe

    def shrunk(self) -> Iterator[Probe]:
        sent = self._sent()
        for at in reversed(sent):
            yield self._with(at, ())
        for at, text in sent.items():
            yield from self._sending(at, smaller(text))

    def _sent(self) -> dict[int, bytes]:
        return {at: action.text.encode() for at, action in enumerate(self.actions) if action.verb == "send"}

    def _sending(self, at: int, texts: Iterable[bytes]) -> Iterator["DialogueProbe"]:
        # A terminal takes control characters for keys, and cuts a long line.
        lines = (text.removesuffix(b"\n").decode(errors="surrogateescape") for text in texts)
        for line in lines:
            if line.isprintable() and len(line) <= _LONGEST_LINE:
                yield self._with(at, (Action("send", line, 0),))

    def _with(self, at: int, new: tuple[Action, ...]) -> "DialogueProbe":
        """What was awaited after that line may no longer come."""
        later = (action for action in self.actions[at + 1 :] if action.verb == "send")
        return replace(self, actions=(*self.actions[:at], *new, *later) or self.actions)
