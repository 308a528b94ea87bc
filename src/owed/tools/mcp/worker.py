"""One call, in a process of its own, so that it has a main thread and can be ended whole."""

import os
import signal
import sys
import threading
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

import msgspec

from owed import __version__, process
from owed.contract import places
from owed.errors import OwedError
from owed.process.tether import end_with
from owed.state.json_input import decode_json
from owed.tools.mcp.confinement import confine, contracts_named, held_to_base
from owed.tools.mcp.messages import Activity, Answer, Call, Refusal, encode
from owed.tools.table import TOOLS, Progress


def main() -> None:
    # Whatever else is printed here, or by a child, goes to the server's stderr.
    replies, lock = os.fdopen(os.dup(1), "wb"), threading.Lock()
    os.dup2(2, 1)

    def send(message: object) -> None:
        with lock, suppress(BrokenPipeError):
            replies.write(encode(message) + b"\n")
            replies.flush()

    places.take_here_as_root()
    line = sys.stdin.buffer.readline()
    signal.signal(signal.SIGTERM, _end)
    end_with(sys.stdin.fileno())
    outcome = _outcome(line, lambda text: send(Activity(text)))
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    send(outcome)


def _end(number: int, _frame: object) -> None:
    process.end_all()
    raise SystemExit(128 + number)


def _outcome(line: bytes, progress: Progress) -> Answer | Refusal:
    try:
        return _answer(msgspec.convert(decode_json(line, "the input"), Call), progress)
    except OwedError as error:
        return Refusal(error.code, error.message)
    except OSError as error:
        return Refusal("io", f"{f'{error.filename}: ' if error.filename else ''}{error.strerror or error}")
    except Exception as error:
        import traceback

        traceback.print_exc()
        message = f"a fault in owed {__version__}, so nothing was proven: {error!r}. Please report it."
        return Refusal("internal", message)


def _answer(call: Call, progress: Progress) -> Answer:
    tool = TOOLS[call.tool]
    confine(tool, call.arguments)
    if call.state_only and not tool.read_only:
        return Answer({}, _project_state(call))
    encoded = encode(tool.call(held_to_base(tool, call.arguments, call.base), progress))
    if call.state_only:
        return Answer({}, sha256(encoded).hexdigest())
    state = ""
    if len(encoded) > call.max_bytes:
        state = sha256(encoded).hexdigest() if tool.read_only else _project_state(call)
    return Answer(msgspec.json.decode(encoded), state)


def _project_state(call: Call) -> str:
    """Stands in for the answer of a tool that must not run again just to turn a page."""
    from owed.contract.load import load_contract
    from owed.model.names import evidence_path
    from owed.state.own_files import tree_fingerprint

    parts = [tree_fingerprint(places.open_tree(Path())).digest]
    for spec in contracts_named(TOOLS[call.tool], call.arguments):
        for contract in load_contract(spec).lineage:
            for file in (contract.path, evidence_path(contract.path)):
                parts.append(sha256(file.read_bytes()).hexdigest() if file.is_file() else "")
    return sha256(encode(parts)).hexdigest()


if __name__ == "__main__":
    main()
