"""One call, in a process of its own, so that it has a main thread and can be ended whole.

The call is held to the project, which is the working directory, and to the server's base.
"""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any

import msgspec

from owed import __version__, process
from owed.contract import places
from owed.contract.load import find_contracts, load_contract
from owed.errors import OwedError
from owed.model.names import evidence_path
from owed.process.tether import end_with
from owed.repo.tree import Tree
from owed.state.files import STATE_FOLDER
from owed.state.json_input import decode_json
from owed.tools.mcp.messages import Activity, Answer, Call, Refusal, encode
from owed.tools.table import TOOLS, Progress, Tool


def confine(tool: Tool, arguments: dict[str, Any]) -> None:
    for folder in (Path(STATE_FOLDER), *Path(STATE_FOLDER).glob("*")):
        _inside(str(folder))
    for written in _named(tool.paths, arguments):
        _inside(written)
        # A function is named as PATH::name.
        _inside(written.partition("::")[0].strip())
        # The other tools compare a link in a folder as a link. This one reads through it.
        if tool.name == "build_call_path" and Path(written).is_dir():
            for file in Tree(Path(written)).files:
                _inside(f"{written}/{file}")
    for spec in contracts_named(tool, arguments):
        _inside(str(spec))
        _inside(str(evidence_path(spec)))


def contracts_named(tool: Tool, arguments: dict[str, Any]) -> Iterator[Path]:
    if tool.contracts:
        named = list(_named((tool.contracts,), arguments))
        # `check` reads specs/ beside those that are named, and needs neither.
        reads_folder = Path("specs").is_dir() if tool.name == "check" else not named
        for written in named + ["specs"] * reads_folder:
            _inside(written)
            path = Path(written)
            yield from find_contracts(path) if path.is_dir() else [path]


def held_to_base(tool: Tool, arguments: dict[str, Any], base: str | None) -> dict[str, Any]:
    if base is not None and tool.name in ("check", "lifecycle"):
        if arguments.get("base") not in (None, base):
            raise OwedError("fixed-base", f"this server judges against `{base}`. Leave `base` out")
        return arguments | {"base": base}
    if base is not None and tool.name == "resolve_ai":
        for spec in contracts_named(tool, arguments):
            _asked_under(base, spec)
    return arguments


def _asked_under(base: str, spec: Path) -> None:
    """Decisions go through the gate that asked for them, which a command line may have set up."""
    from owed.app.resolve_ai import gate_that_asked

    asked = gate_that_asked(load_contract(spec), Path())
    if not asked or asked.allow_amendments or asked.base != base:
        message = f"this server judges against `{base}`. First call `lifecycle` with `ai_mode` caller"
        raise OwedError("fixed-base", message)


def _inside(written: str) -> None:
    if "\0" in written:
        raise OwedError("invalid-request", "a path holds a NUL. Remove it")
    if not Path(os.path.realpath(written)).is_relative_to(Path.cwd()):
        raise OwedError(
            "outside-project",
            f"{written} leads outside the project, {Path.cwd()}. Name a path inside it",
        )


def _named(places: tuple[str, ...], arguments: dict[str, Any]) -> Iterator[str]:
    for place in places:
        yield from _at(arguments, place.split("."))


def _at(value: object, keys: list[str]) -> Iterator[str]:
    """A value of the wrong shape is passed over: the tool refuses it."""
    if isinstance(value, list):
        for item in value:
            yield from _at(item, keys)
    elif keys and isinstance(value, dict):
        yield from _at(value.get(keys[0]), keys[1:])
    elif not keys and isinstance(value, str):
        yield value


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
