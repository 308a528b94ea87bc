"""Asks an original for its flags."""

import shlex

from owed.model.contract import Case
from owed.ports.capture import capture_all
from owed.ports.documented.flags import flags_in, manual_as_help, manual_of
from owed.ports.model import Program, Trial
from owed.ports.sandbox import Sandbox
from owed.ports.variation.probe import Flag

_HELP_SECONDS = 5.0


def documented_flags(original: Program, *, sandboxed: bool) -> tuple[Flag, ...]:
    found = flags_in(_answer(original, "--help", sandboxed=sandboxed))
    # To some programs `-h` means "halt".
    if not found and sandboxed and original.serve is None:
        found = flags_in(_answer(original, "-h", sandboxed=sandboxed))
    known = {spelling for flag in found for spelling in flag.spellings}
    return (
        *found,
        *(flag for flag in flags_in(manual_as_help(manual_of(original))) if known.isdisjoint(flag.spellings)),
    )


def _answer(original: Program, flag: str, *, sandboxed: bool) -> str:
    trial = Trial(cases=(Case("run", shlex.join([original.name, flag]), 0),), timeout=_HELP_SECONDS)
    sandbox = Sandbox(strict=True) if sandboxed else None
    (seen,) = capture_all([(original, trial)], jobs=1, sandbox=sandbox)
    return b"\n".join((seen.stdout[:200_000], seen.stderr[:200_000])).decode(errors="replace")
