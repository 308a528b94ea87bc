"""Groups differences by cause, as told from their symptoms, and shrinks one case for each new cause."""

import re
import time
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import islice
from typing import Literal

from msgspec import Struct

from owed.model.contract import Dimension
from owed.ports.diffing.answers import cause_of
from owed.ports.exploration.probing import Attempt, Prober
from owed.ports.exploration.scope import Scope
from owed.ports.kinds.call.probes import MISTYPED
from owed.ports.model import Capture, Terms
from owed.ports.variation.probe import Flag, Probe, line_of, simpler, used_in

Kind = Literal["hang", "status", "accepts", "refuses", "spacing", "order", "content", "message", "mistyped"]

_TRAITS = {
    "blank line": rb"(?:^|\n)\n",
    "no final newline": rb"[^\n]\Z",
    "repeated line": rb"(?m)^(.{1,200})\n(?:.*\n){0,20}?\1$",
    "CR": rb"\r",
    "NUL": rb"\0",
    "control": rb"[\x01-\x08\x0b\x0c\x0e-\x1f\x7f]",
    "not ASCII": rb"[\x80-\xff]",
    "upper case": rb"[A-Z]",
    "tab": rb"\t",
    "space": rb" ",
    "backslash": rb"\\",
    "number": rb"\d",
    "long number": rb"\d{10}|\d[eE][-+]?\d",
    "punctuation": rb"[!-/:-@\[\]-`{-~]",
}
_LONG_LINE = 70
_QUOTED = re.compile(r"""(?<!\w)['"`‘].*['"`’]|\d+""")


class Symptom(Struct, frozen=True):
    dimension: Dimension
    kind: Kind
    detail: str = ""

    @property
    def stands_alone(self) -> bool:
        """Whether it names its cause, whatever the input was."""
        return self.kind in ("status", "accepts", "message", "mistyped") or (
            self.kind == "hang" and bool(self.detail)
        )


def symptom_of(attempt: Attempt) -> Symptom:
    """The most important one: a message says little where the output differs too."""
    changed = [each.dimension for each in attempt.comparison.changed]
    old, new = attempt.original, attempt.rebuild
    if (new.timed_out or new.trouble or changed[0] in new.cut) and not _is_mistyped(attempt):
        return Symptom(
            changed[0],
            "hang",
            "" if not old.is_call else new.trouble if new.stdout else attempt.probe.title("")[0],
        )
    if old.is_call:
        return _of_calls(attempt, changed[0])
    if "response" in changed:
        return _of_responses(old, new)
    # A status that is always wrong must not hide wrong output.
    if "exit" in changed and not ("stdout" in changed and old.stderr == new.stderr == b""):
        statuses = f"{old.exit} {new.signal or new.exit}"
        if old.exit == 0:
            return Symptom("exit", "refuses", f"{statuses} {_gist(new.stderr, attempt.probe)}")
        if new.exit == 0 and old.stderr and not new.stderr:
            return Symptom("exit", "accepts", _gist(old.stderr, attempt.probe))
        return Symptom("exit", "status", statuses)
    if "stdout" in changed:
        return Symptom("stdout", _kind(old.stdout, new.stdout), "failing" if old.exit and old.stderr else "")
    if changed == ["stderr"]:
        sides = f"{bool(old.exit)} {bool(old.stderr)} {bool(new.stderr)}"
        return Symptom("stderr", "message", sides)
    return Symptom(next(each for each in changed if each != "stderr"), "content")


@lru_cache(maxsize=64)
def traits_of(probe: Probe, flags: tuple[Flag, ...]) -> frozenset[Flag | str]:
    """The flags, and what is odd about the data. A cause's smallest case has only those that matter."""
    own, texts = probe.features()
    traits: set[Flag | str] = {*own, *used_in(probe.arguments, flags)}
    for text in texts:
        traits.update(name for name, pattern in _TRAITS.items() if re.search(pattern, text))
        if max(map(len, text.split(b"\n"))) > _LONG_LINE:
            traits.add("long line")
    return frozenset(traits if texts else {*traits, "no data"})


def behaviour(attempt: Attempt) -> object:
    """Equal for two inputs on which the original did much the same."""
    seen = attempt.original
    return (
        seen.exit,
        _gist(seen.stderr, attempt.probe),
        _outline(seen.stdout),
        tuple((file.change, file.kind) for file in seen.files[:4]),
        tuple((answer.status, _outline(answer.body)) for answer in seen.responses[-1:]),
    )


def _of_calls(attempt: Attempt, dimension: Dimension) -> Symptom:
    if _is_mistyped(attempt):
        return Symptom(dimension, "mistyped", attempt.probe.title("")[0])
    cause = cause_of(dimension, attempt.original, attempt.rebuild, Terms())
    return Symptom(dimension, "message" if dimension == "message" else "content", cause)


def _is_mistyped(attempt: Attempt) -> bool:
    return attempt.original.is_call and MISTYPED in attempt.probe.features()[0]


def _of_responses(old: Capture, new: Capture) -> Symptom:
    pairs = list(zip(old.responses, new.responses, strict=False))
    for was, now in pairs:
        if was.status != now.status:
            return Symptom("response", "status", f"{was.status} {now.status}")
    for was, now in pairs:
        if was.body != now.body:
            is_error = (was.status or 0) >= 400
            return Symptom("response", "message" if is_error else _kind(was.body, now.body), str(was.status))
    names = {name for was, now in pairs for name, _ in set(was.headers) ^ set(now.headers)}
    return Symptom("response", "message", " ".join(sorted(names)))


def _kind(old: bytes, new: bytes) -> Kind:
    if old.translate(None, b" \t") == new.translate(None, b" \t"):
        return "spacing"
    return "order" if len(old) == len(new) and Counter(old) == Counter(new) else "content"


def _gist(message: bytes, probe: Probe) -> str:
    """Its first line, without what it quotes of the input."""
    line = _QUOTED.sub("", message[:300].partition(b"\n")[0].decode(errors="replace"))
    given = {part for word in probe.arguments for part in (word, *word.split("="))}
    return " ".join([word for word in re.split(r"[\s:]+", line) if word.isalpha() and word not in given][:6])


def _outline(output: bytes) -> object:
    classes = re.sub(rb"[a-z]+", b"a", re.sub(rb"[A-Z]+", b"A", re.sub(rb"\d+", b"0", output[:400])))
    return frozenset(min(byte, 0x80) for byte in classes), output.count(b"\n").bit_length()


_CANDIDATES_AT_ONCE = 4
_CANDIDATES = 240
_CANDIDATES_OF_A_HANG = 12
_LOOKS_AT_A_TRAIT = 3
_STEPS_TO_ISOLATE = 8
_PARTS = 40
_REPEATS = 4
# Shrinking leads a random original to inputs with few outcomes, on which it often agrees by chance.
_REPEATS_IF_UNSTABLE = 24
_EVERYDAY = {"number", "punctuation", "space"}
_OUTPUT_KINDS = ("spacing", "order", "content")
_WEIGHT = ("hang", "content", "order", "refuses", "accepts", "status", "spacing", "message", "mistyped")


class Difference(Struct, frozen=True, kw_only=True):
    """The smallest case found for one cause."""

    probe: Probe
    run: str
    """The shell line, or the requests, one to a line."""
    dimension: Dimension
    diff: str
    count: int
    """How many of the cases tried have this cause."""
    original: Capture
    rebuild: Capture
    summary: str
    similar: tuple[str, ...] = ()
    """Other small cases that the rebuild refuses in the same words."""


class _Cause(Struct):
    attempt: Attempt
    symptom: Symptom
    traits: frozenset[Flag | str]
    count: int = 1

    def explains(self, symptom: Symptom, traits: frozenset[Flag | str]) -> bool:
        own = self.symptom
        if own.stands_alone:
            return own == symptom
        # What goes wrong with no data at all may go wrong with any.
        needed = self.traits - {"no data"} if own.kind == "refuses" or self._has_flag else self.traits
        if not needed <= traits:
            return False
        # Spacing that is always off must not hide wrong content, but wrong content takes many forms.
        is_wider = own.kind != "spacing" and bool(self.traits - _EVERYDAY)
        same_place = (own.dimension, own.detail) == (symptom.dimension, symptom.detail)
        return own == symptom or (is_wider and same_place and symptom.kind in _OUTPUT_KINDS)

    @property
    def _has_flag(self) -> bool:
        return any(isinstance(trait, Flag) for trait in self.traits)


class Causes:
    def __init__(self, prober: Prober, scope: Scope, name: str, *, narrow: bool, deadline: float) -> None:
        self._prober, self._scope, self._name = prober, scope, name
        self._narrow, self._deadline = narrow, deadline
        self._causes: list[_Cause] = []
        self._looks: Counter[Flag | str] = Counter()
        self.withdrawn = 0
        """Cases that differed, until the original was asked more often."""

    def __len__(self) -> int:
        return len(self._causes)

    def add(self, attempts: Sequence[Attempt]) -> None:
        for attempt in attempts:
            if not self._count(attempt):
                if self._prober.original_is_unstable and not self._holds(attempt):
                    self.withdrawn += 1
                    continue
                self._investigate(attempt)
            if not symptom_of(attempt).stands_alone and attempt.rebuild.is_whole:
                self._find_second_cause(attempt)

    def differences(self) -> tuple[Difference, ...]:
        if self._prober.original_is_unstable:
            stable = [cause for cause in self._causes if self._holds(cause.attempt)]
            self.withdrawn += sum(cause.count for cause in self._causes if cause not in stable)
            self._causes = stable
        ranked = sorted(self._causes, key=lambda cause: (_WEIGHT.index(cause.symptom.kind), -cause.count))
        families: dict[object, list[_Cause]] = {}
        for cause in ranked:
            # Twenty flags that the rebuild does not know are one thing to read.
            has_message = cause.symptom.kind == "refuses" and cause.attempt.rebuild.stderr
            family = "mistyped" if cause.symptom.kind == "mistyped" else id(cause)
            families.setdefault(cause.symptom if has_message else family, []).append(cause)
        return tuple(self._difference(*family) for family in families.values())

    def _count(self, attempt: Attempt) -> bool:
        """False if no cause explains it."""
        if known := self._cause_of(symptom_of(attempt), attempt.probe):
            known.count += 1
        return known is not None

    def _find_second_cause(self, attempt: Attempt) -> None:
        """An input with several traits may have a second cause, so each is tried without the known ones."""
        symptom = symptom_of(attempt)
        for trait in sorted(self._traits(attempt), key=str):
            is_known = any(trait in cause.traits for cause in self._causes)
            if is_known or self._looks[trait] >= _LOOKS_AT_A_TRAIT or time.monotonic() > self._deadline:
                continue
            self._looks[trait] += 1
            for tried in self._prober.try_on_both(self._isolated(attempt.probe, trait, symptom)):
                if tried.differs and not self._cause_of(symptom_of(tried), tried.probe):
                    self._investigate(tried)

    def _isolated(self, probe: Probe, trait: Flag | str, symptom: Symptom) -> list[Probe]:
        """Parts of the probe that have the trait, and that no cause would explain. Nothing is run."""
        known = {each for cause in self._causes for each in cause.traits}
        for _ in range(_STEPS_TO_ISOLATE):
            parts = {
                part: traits
                for part in islice(simpler(probe), _PARTS)
                if trait in (traits := traits_of(part, self._scope.flags))
                and "no data" not in traits
                and self._is_fair(part, probe)
            }
            clear = [part for part in parts if not self._cause_of(symptom, part)]
            if clear or not parts:
                return clear[:2]
            probe = min(parts, key=lambda part: len(parts[part] & known))
        return []

    def _cause_of(self, symptom: Symptom, probe: Probe) -> _Cause | None:
        traits = traits_of(probe, self._scope.flags)
        return next((cause for cause in self._causes if cause.explains(symptom, traits)), None)

    def _investigate(self, attempt: Attempt) -> None:
        if attempt.rebuild.timed_out:
            (attempt,) = self._prober.confirm([self._prober.retry_with_full_timeout(attempt)])
            if not attempt.differs:
                return
        small = self._shrunk(attempt)
        if small.rebuild.timed_out and small is not attempt:
            small = self._prober.retry_with_full_timeout(small)
            small = small if small.differs else attempt
        if self._count(small):
            return
        if not self._holds(small):
            if small is attempt or not self._holds(attempt):
                self.withdrawn += 1
                return
            small = attempt
        cause = _Cause(small, symptom_of(small), self._traits(small))
        lesser = [each for each in self._causes if cause.explains(each.symptom, each.traits)]
        cause.count += sum(each.count for each in lesser)
        self._causes = [*(each for each in self._causes if each not in lesser), cause]

    def _holds(self, attempt: Attempt) -> bool:
        times = _REPEATS_IF_UNSTABLE if self._prober.original_is_unstable else _REPEATS
        return all(self._prober.confirm([attempt], _REPEATS)[0].differs for _ in range(times // _REPEATS))

    def _shrunk(self, attempt: Attempt) -> Attempt:
        symptom, seen = symptom_of(attempt), {attempt.probe}
        budget = _CANDIDATES_OF_A_HANG if symptom.kind == "hang" else _CANDIDATES
        candidates = simpler(attempt.probe)
        while len(seen) < budget and time.monotonic() < self._deadline:
            fair = (each for each in candidates if each not in seen and self._is_fair(each, attempt.probe))
            fit = (each for each in fair if not self._cause_of(symptom, each))
            if not (probes := list(islice(fit, _CANDIDATES_AT_ONCE))):
                break
            for tried in self._prober.try_on_both(probes):
                seen.add(tried.probe)
                out_of_bounds = self._narrow and tried.original.exit != attempt.original.exit
                if tried.differs and not out_of_bounds and _is_alike(symptom_of(tried), symptom):
                    attempt, candidates = tried, simpler(tried.probe)
                    break
        return attempt

    def _is_fair(self, candidate: Probe, probe: Probe) -> bool:
        if self._narrow and (
            candidate.arguments != probe.arguments or not self._is_as_plain(candidate, probe)
        ):
            return False
        return self._scope.allows(candidate, used_in(candidate.arguments, self._scope.flags))

    @staticmethod
    def _is_as_plain(candidate: Probe, probe: Probe) -> bool:
        """The narrow form must not blame a port for a kind of input that no case has."""
        names = [[name for name, _ in each.files] for each in (candidate, probe)]
        return names[0] == names[1] and traits_of(candidate, ()) <= traits_of(probe, ())

    def _traits(self, attempt: Attempt) -> frozenset[Flag | str]:
        return traits_of(attempt.probe, self._scope.flags)

    def _difference(self, cause: _Cause, *similar: _Cause) -> Difference:
        attempt = cause.attempt
        changed = attempt.comparison.changed
        result = next(each for each in changed if each.dimension == cause.symptom.dimension)
        others = [
            line for each in changed if each is not result for line in (each.summary, each.diff) if line
        ]
        return Difference(
            probe=attempt.probe,
            run=line_of(attempt.probe, self._name),
            dimension=result.dimension,
            summary=result.summary,
            diff="\n".join([result.diff or result.summary, *others]),
            count=sum(each.count for each in (cause, *similar)),
            similar=tuple(line_of(each.attempt.probe, self._name) for each in similar),
            original=attempt.original,
            rebuild=attempt.rebuild,
        )


def _is_alike(found: Symptom, wanted: Symptom) -> bool:
    """A smaller case may show that wrong content is only wrong order, but may not have another cause."""
    if (found.kind, wanted.kind) == ("order", "content"):
        return (found.dimension, found.detail) == (wanted.dimension, wanted.detail)
    return found == wanted
