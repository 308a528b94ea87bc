"""Cases from a test suite: it runs with a stand-in for the program on its `PATH`, which notes each call."""

import marshal
import os
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from owed.errors import OwedError
from owed.phrases import one_line, printable
from owed.ports.launcher import locate, starts_by_link
from owed.ports.model import Program
from owed.ports.sources import Draft, Found, Lost, Replay
from owed.ports.sources.calls import Call, Rewriter
from owed.ports.sources.secrets import HOLDS_A_SECRET, secret_values
from owed.process import stand_in
from owed.process.child import run_in_foreground

_NOT_FOLLOWED = "it was killed, still runs, or had a closed stream"
_DIFFERS = "the original did something else when it ran alone, so it needs more than could be seen"


def from_suite(command: Sequence[str], original: Program, public: bytes, replay: Replay) -> Found:
    homes = (original.root, Path.cwd(), Path.home(), tempfile.gettempdir(), "/tmp")
    roots = sorted(
        {form(each) for each in homes if each for form in (os.path.abspath, os.path.realpath)} - {"/"}
    )
    with tempfile.TemporaryDirectory(prefix="owed-calls-", ignore_cleanup_errors=True) as folder:
        notes = Path(folder).resolve()
        status = run_in_foreground(command, env=_install(notes, original, roots), stdout=sys.stderr.fileno())
        calls = [_read(path) for path in sorted((notes / "calls").iterdir())]
        if not calls:
            raise OwedError(
                "nothing-captured",
                f"the suite exited {status}, and never called `{original.name}` through PATH. "
                "If it names the program by a path, have it use $OWED_PROGRAM.",
            )
        secrets = secret_values(os.environ.items())
        rewriters = [
            Rewriter(each, original.name, roots, notes / "files", secrets, public) for each in calls if each
        ]
        lost = [Lost(_NOT_FOLLOWED)] * calls.count(None)
        lost += [_lost(each, each.obstacle) for each in rewriters if each.obstacle]
        usable = [each for each in rewriters if not each.obstacle]
        drafts, failed = _replayed(usable, replay)
    distinct = tuple(dict.fromkeys(drafts))
    return Found(
        noun="call",
        seen=len(calls),
        duplicates=len(drafts) - len(distinct),
        drafts=distinct,
        lost=(*lost, *failed),
        status=status,
    )


def _install(notes: Path, original: Program, roots: list[str]) -> dict[str, str]:
    """Gives the suite's environment."""
    executable, script = locate(original), notes / "bin" / original.name
    for part in ("bin", "calls", "files"):
        (notes / part).mkdir()
    (notes / "interpreter").symlink_to(os.path.realpath(sys.executable))
    home = str(Path(stand_in.__file__).parent)
    lines = (f"import sys; sys.path.append({home!a})", f"import stand_in; stand_in.main({str(notes)!a})")
    script.write_bytes(os.fsencode("\n".join([f"#!{notes}/interpreter -IS", *lines, ""])))
    script.chmod(0o755)
    if len(str(notes).split()) > 1 or not os.access(script, os.X_OK):
        message = (
            f"programs cannot run from {notes.parent}. Set TMPDIR to a folder with no space in its path."
        )
        raise OwedError("cannot-start", message)
    path = os.pathsep.join([str(script.parent), *os.get_exec_path()])
    env = {**os.environ, "PATH": path, "OWED_PROGRAM": str(script)}
    argv = [original.name if starts_by_link(original, executable) else executable, *original.argv[1:]]
    (notes / "plan").write_bytes(marshal.dumps((executable, argv, env, roots, stand_in.identity(0))))
    return env


def _read(note: Path) -> Call | None:
    try:
        return Call(**marshal.loads(note.read_bytes()))
    except (EOFError, ValueError):
        return None


def _replayed(calls: list[Rewriter], replay: Replay) -> tuple[list[Draft], list[Lost]]:
    """Each call in the plainest form in which the original does what it did in the suite."""
    probes = {call: probe for call in calls if (probe := call.probe())}
    for call, seen in zip(probes, replay(list(probes.values())), strict=True):
        call.note_reads(seen)
    kept: dict[Rewriter, Draft] = {}
    for level in range(3):
        drafts = {call: call.draft(level) for call in calls if call not in kept}
        for (call, draft), seen in zip(drafts.items(), replay(list(drafts.values())), strict=True):
            if call.did(seen):
                kept[call] = replace(draft, kind="negative" if seen.exit else "positive")
    faults = {call: call.fault_in(kept[call]) if call in kept else _DIFFERS for call in calls}
    return [kept[call] for call in calls if not faults[call]], [
        _lost(*each) for each in faults.items() if each[1]
    ]


def _lost(call: Rewriter, reason: str) -> Lost:
    return Lost(reason, "" if reason == HOLDS_A_SECRET else one_line(printable(call.as_called)))
