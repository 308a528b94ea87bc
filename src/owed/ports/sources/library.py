"""Cases from a library's test suite: the calls that it makes of the exported functions."""

import json
import os
import sys
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from owed.contract.calls import Call, parse_call
from owed.errors import OwedError
from owed.languages.registry import library_module
from owed.model.contract import Case
from owed.phrases import one_line
from owed.ports.compare import compare
from owed.ports.kinds.call import captured_answer
from owed.ports.model import Capture, Program, Terms
from owed.ports.sources import Draft, Found, Lost, Replay
from owed.ports.sources.secrets import HOLDS_A_SECRET, holds_secret, secret_values
from owed.process.child import run_in_foreground

_LONGEST_CALL = 100_000
_NOT_DATA = "an argument is no plain data, such as an object or a function"
_DIFFERS = "the original did something else when it was called alone"


def from_library_suite(
    command: Sequence[str], original: Program, public: bytes, rules: Mapping[str, str], replay: Replay
) -> Found:
    """`rules` has the id of each rule, by its name."""
    status, notes = _run(command, original)
    secrets, lost = secret_values(os.environ.items()), []
    usable: dict[str, list[dict[str, Any]]] = {}
    for note in notes:
        text = _written(note)
        if not text or len(text) > _LONGEST_CALL:
            lost.append(Lost("it is too long" if text else _NOT_DATA, f"{note['call']}(...)"))
        elif holds_secret(json.dumps(note).encode(), secrets, public):
            lost.append(Lost(HOLDS_A_SECRET))
        else:
            usable.setdefault(text, []).append(note)
    tried = [
        Draft(cases=(Case("call", text, 0),), rule=rules.get(own[0]["call"])) for text, own in usable.items()
    ]
    drafts, duplicates = [], 0
    for draft, own, seen in zip(tried, usable.values(), replay(tried), strict=True):
        if _did(own[0], seen):
            drafts.append(replace(draft, kind="negative" if seen.exit else "positive"))
            duplicates += len(own) - 1
        else:
            lost += [Lost(_DIFFERS, one_line(draft.cases[0].text))] * len(own)
    return Found(
        noun="call",
        seen=len(notes),
        duplicates=duplicates,
        drafts=tuple(drafts),
        lost=tuple(lost),
        status=status,
    )


def _run(command: Sequence[str], original: Program) -> tuple[int, list[dict[str, Any]]]:
    library = original.library
    noting = library and library.target and getattr(library_module(library.language), "noting", None)
    if not (library and noting):
        raise OwedError(
            "nothing-captured", "calls of this kind of library cannot be captured. Write them by hand."
        )
    with tempfile.NamedTemporaryFile(prefix="owed-calls-") as log:
        env = {**os.environ, **noting(library.target, Path(original.root or ""), log.name)}
        status = run_in_foreground(command, env=env, stdout=sys.stderr.fileno())
        notes = []
        for line in log:
            # A process that was killed may have left half a line.
            with suppress(ValueError):
                notes.append(json.loads(line))
    if not notes:
        raise OwedError(
            "nothing-captured",
            f"the suite exited {status}, and no call of an export of `{library.target}` was seen. Let "
            "`original:` name what the tests import. Calls under Jest or Vitest cannot be followed.",
        )
    # Tests run in any order, and the contract should not depend on it.
    return status, sorted(notes, key=lambda note: (note["call"], json.dumps(note)))


def _written(note: dict[str, Any]) -> str | None:
    if "args" not in note:
        return None
    try:
        parse_call(text := str(Call(note["call"], note["args"], note.get("named", {}), None)))
    except ValueError:
        return None
    return text


def _did(note: dict[str, Any], seen: Capture) -> bool:
    """In the suite, an object is left closed and a promise is not awaited, so those show nothing."""
    noted = captured_answer({key: note[key] for key in ("returns", "raises") if key in note})
    return (
        b'"$":"object"' in noted.stdout
        or compare(noted, seen, Terms(dimensions=("result",))).status != "changed"
    )
