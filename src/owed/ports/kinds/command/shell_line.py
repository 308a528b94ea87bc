"""Writes the shell line that makes one call with its input and files, so that it needs no `Files:`."""

import os
import re
import shlex
from collections.abc import Iterator, Sequence

from owed.ports.variation.probe import Probe

_SHORTEST_RUN = 128
_LONGEST_UNIT = 48
_ESCAPES = {"%": "%%", "\\": "\\\\", "\n": "\\n", "\t": "\\t", "\r": "\\r"}
_TO_ESCAPE = re.compile(r"^-|[^ -~]|[%\\'`]")
_STDIN_FILE = '"$TMPDIR/stdin"'


def shell_line(probe: Probe, name: str, variables: Sequence[tuple[str, str]], *, stdin_is_file: bool) -> str:
    line = _Line(name)
    folders = dict.fromkeys(filter(None, (path.rpartition("/")[0] for path, _ in probe.files)))
    if folders:
        words = (line.word(f"./{each}" if each.startswith("-") else each) for each in folders)
        line.steps.append(f"{line.tool('mkdir')} -p {' '.join(words)}")
    for path, content in probe.files:
        if not path.endswith("/"):
            line.steps.append(f"{line.printing(content)} > {line.word(path)}")
    settings = [f"{key}={line.word(value)}" for key, value in variables]
    call = " ".join([*settings, shlex.quote(name), *map(line.word, probe.arguments)])
    if stdin_is_file:
        line.steps.append(f"{line.printing(probe.stdin)} > {_STDIN_FILE}")
        call = f"{call} < {_STDIN_FILE}"
    elif probe.stdin:
        # A writer that outlasts its reader may complain of the broken pipe, depending on who was quicker.
        quiet = " 2>/dev/null" if len(probe.stdin) > 4096 else ""
        call = f"{line.printing(probe.stdin)}{quiet} | {call}"
    return "; ".join([*line.steps, call])


class _Line:
    def __init__(self, program_name: str) -> None:
        self._program_name = program_name
        self.steps: list[str] = []

    def tool(self, name: str) -> str:
        """The system's, even when the program under test has that name."""
        return f"command -p {name}" if name == self._program_name else name

    def printing(self, content: bytes) -> str:
        printf, seq = self.tool("printf"), self.tool("seq")
        commands = [
            f"{printf} '{_format(unit)}'"
            if count == 1
            else f"{printf} '{_format(unit)}%.0s' $({seq} {count})"
            for unit, count in _runs(content)
        ]
        return commands[0] if len(commands) == 1 else f"{{ {'; '.join(commands)}; }}"

    def word(self, text: str) -> str:
        if text.isprintable() and len(text) < 2 * _SHORTEST_RUN:
            return shlex.quote(text)
        if not text.endswith("\n"):
            return f'"$({self.printing(os.fsencode(text))})"'
        # A substitution drops final newlines, unless something follows them.
        variable = f"w{len(self.steps)}"
        self.steps.append(f"{variable}=$({self.printing(os.fsencode(text) + b'.')})")
        return f'"${{{variable}%.}}"'


def _runs(content: bytes) -> Iterator[tuple[bytes, int]]:
    """Pieces, each with how often it repeats. Only a few places are looked at, since a run is long."""
    done = at = 0
    while at + _SHORTEST_RUN <= len(content):
        window = content[at : at + _SHORTEST_RUN]
        period = window.find(window[:-_LONGEST_UNIT], 1)
        if period < 0:
            at += _SHORTEST_RUN // 2
            continue
        while at > done and content[at - 1] == content[at - 1 + period]:
            at -= 1
        unit, count, step = content[at : at + period], 1, 1
        while step:
            fits = content.startswith(unit * step, at + count * period)
            count, step = (count + step, step * 2) if fits else (count, step // 2)
        if at > done:
            yield content[done:at], 1
        yield unit, count
        done = at = at + count * period
    if done < len(content) or not content:
        yield content[done:], 1


def _format(content: bytes) -> str:
    return _TO_ESCAPE.sub(_escape, content.decode(errors="surrogateescape"))


def _escape(found: re.Match[str]) -> str:
    character = found[0]
    if character.isalpha():
        return character
    raw = character.encode(errors="surrogateescape")
    return _ESCAPES.get(character) or "".join(f"\\{byte:03o}" for byte in raw)
