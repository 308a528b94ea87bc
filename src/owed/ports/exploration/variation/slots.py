"""The places in a probe that hold data."""

import os
import re
from collections.abc import Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from owed.ports.exploration.flags import Flag, uses
from owed.ports.exploration.probe import Probe


class Slot(Struct, frozen=True):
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


def inputs_of(probe: Probe) -> list[Slot]:
    """Its stdin and the files that it names. With neither, any file, since it may find them itself."""
    files = [Slot("file", at) for at, (name, _) in enumerate(probe.files) if not name.endswith("/")]
    named = [
        slot for slot in files if any(names(word, probe.files[slot.index][0]) for word in probe.arguments)
    ]
    return ([Slot("stdin")] if probe.stdin else []) + named or files


def names(word: str, path: str) -> bool:
    """Whether an argument names that file, or a folder above it."""
    given = word.rpartition("=")[2].removeprefix("./").rstrip("/")
    return path == given or path.startswith(f"{given}/")


def operands_of(probe: Probe, flags: Sequence[Flag]) -> list[Slot]:
    """The arguments that are no flag, no flag's value, and none of its files."""
    words = probe.arguments
    taken = {at for _, own, value in uses(words, flags) for at in (own, value)}
    return [
        Slot("argument", at)
        for at, word in enumerate(words)
        if at not in taken
        and not re.match(r"-(?![\d.])", word)
        and not any(names(word, path) for path, _ in probe.files)
    ]
