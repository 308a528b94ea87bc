"""Cheap descriptions of an attempt: what is odd about its input, and how the programs differ."""

import re
from collections import Counter
from functools import lru_cache
from typing import Literal

from msgspec import Struct

from owed.model.contract import Dimension
from owed.ports.exploration.probing import Attempt
from owed.ports.model import Capture
from owed.ports.variation.flags import Flag, used_in
from owed.ports.variation.probe import Probe

Kind = Literal["hang", "status", "accepts", "refuses", "spacing", "order", "content", "message"]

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
        return self.kind in ("status", "accepts", "message")


def symptom_of(attempt: Attempt) -> Symptom:
    """The most important one: a message says little where the output differs too."""
    changed = [each.dimension for each in attempt.comparison.changed]
    old, new = attempt.original, attempt.rebuild
    if new.timed_out or new.trouble or changed[0] in new.cut:
        return Symptom(changed[0], "hang")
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
