"""What a Rust test's end means, in words and in the few lines that show it."""

import re

from owed.languages.runners.endings import ending, tail, timed_out
from owed.languages.runners.protocol import Record
from owed.languages.rust.cargo.command import Cargo
from owed.languages.rust.cargo.log import Entry
from owed.process import Finished

_PANIC = re.compile(r"^thread '.*?'.* panicked at (?:'.*', )?(.+?):(\d+):\d+:?$", re.MULTILINE)
_NOISE = re.compile(r"^(?:stack backtrace:|note: run with `RUST_BACKTRACE)", re.MULTILINE)
_CHATTER = ("warning: `--logfile`", "running ")

Place = tuple[str | None, int | None]


def logged_record(cargo: Cargo, name: str, entry: Entry, output: str, place: Place) -> Record:
    file, line = place
    if entry.outcome != "failed":
        ignored = f"the test is ignored: {entry.note}" if entry.note else "the test is ignored"
        reason = " ".join(ignored.split()) if entry.outcome == "skipped" else ""
        return Record(name=name, outcome=entry.outcome, reason=reason, file=file, line=line)
    shown = output
    if panics := list(_PANIC.finditer(output)):
        panic = panics[-1]
        shown = output[panic.end() :].strip() or panic[0]
        # A doc test panics at a line of generated code.
        if " (line " not in name and (own := cargo.place(panic[1])):
            file, line = own, int(panic[2])
    elif error := re.search(r"^(?:Error: |error\b)", output, re.MULTILINE):
        shown = output[error.start() :]
    lines = (entry.note or _NOISE.split(shown)[0]).strip().splitlines()
    return Record(
        name=name,
        outcome="failed",
        reason=lines[0] if lines else "the test failed",
        excerpt="\n".join(lines),
        output=output,
        file=file,
        line=line,
    )


def cut_short(
    name: str, subject: str, finished: Finished, limit: float, place: Place = (None, None)
) -> Record:
    """`subject` starts the sentence that says how the process ended."""
    stderr = finished.stderr.decode(errors="replace").splitlines()
    return Record(
        name=name,
        outcome="broken",
        reason=f"{subject} {timed_out(limit) if finished.timed_out else f'ended ({ending(finished)})'}",
        cause="timeout" if finished.timed_out else None,
        excerpt=tail("\n".join(line for line in stderr if not line.startswith(_CHATTER))),
        output=finished.text,
        file=place[0],
        line=place[1],
    )
