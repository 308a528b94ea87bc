"""Reads the JSON that a user hands in. Repeated keys and numbers that JSON cannot carry are refused."""

import json
import math
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from owed.errors import OwedError
from owed.evidence.canonical import MAX_DEPTH, nests_too_deep, read_number
from owed.state.decoding import decode
from owed.state.files import read_within

STANDARD_INPUT = "-"
MAX_BYTES = 512 * 2**20
_TOKEN = re.compile(r'("[^"\\]*(?:\\.[^"\\]*)*")(\s*:)?|[{}]|NaN|-?Infinity|-?[0-9][0-9.eE+-]*')
_COMMA = re.compile(r",\s*")
_HINTS = (
    (("//", "/*", "#"), "JSON has no comments: remove it"),
    (("'", "“", "”", "‘"), 'JSON takes straight double quotes (") only'),
    (("```",), "remove the Markdown fence around the JSON"),
    (("True", "False", "None"), "write true, false or null"),
)
_EXCERPT = 30


def name_of(source: str | Path) -> str:
    return "standard input" if source == STANDARD_INPUT else str(source)


def read_json(source: str | Path) -> object:
    """The value in a file, or for the string `-` on standard input."""
    return decode_json(_content(source), name_of(source))


@contextmanager
def naming(source: str | Path) -> Iterator[None]:
    """Adds the file to the errors of code that sees only the decoded value."""
    try:
        yield
    except OwedError as error:
        error.message = f"{name_of(source)}: {error.message}"
        raise


def _content(source: str | Path) -> bytes:
    try:
        if source != STANDARD_INPUT:
            with Path(source).open("rb") as file:
                content = read_within(file, MAX_BYTES)
        else:
            content = read_within(sys.stdin.buffer, MAX_BYTES) if sys.stdin else b""
    except OSError as error:
        if str(source).lstrip().startswith("{"):
            message = (
                "this is JSON, not the name of a file. Save it, or pipe it in and write `-` for the file."
            )
        else:
            message = f"cannot read {name_of(source)}: {error.strerror}. Name a JSON file, or `-` for a pipe."
        raise OwedError("unreadable-file", message) from error
    if content is None:
        message = f"{name_of(source)} is over {MAX_BYTES >> 20} MiB, the limit for JSON input. Split it."
        raise OwedError("input-too-large", message)
    return content


def decode_json(content: bytes, name: str) -> object:
    text = _text(content, name)
    if nests_too_deep(text.encode()):
        raise OwedError("invalid-json", f"{name} nests more than {MAX_DEPTH} lists and objects. Flatten it.")
    try:
        return json.loads(
            text, object_pairs_hook=_object, parse_constant=read_number, parse_float=read_number
        )
    except json.JSONDecodeError as error:
        # Python 3.13 points at a trailing comma, and earlier versions at the bracket after it.
        after_comma = _COMMA.match(text, error.pos) if "trailing comma" in error.msg else None
        position = after_comma.end() if after_comma else error.pos
        problem = _syntax_problem(text, position, error.msg)
    except RecursionError:
        position, problem = 0, "too many lists and objects are opened and never closed. Export it again"
    except ValueError:
        position, problem = _first_ambiguity(text)
    line, column = text.count("\n", 0, position) + 1, position - text.rfind("\n", 0, position)
    raise OwedError("invalid-json", f"{name}:{line}:{column}: {problem}.")


def _text(content: bytes, name: str) -> str:
    try:
        text = decode(content, "strict")
    except UnicodeDecodeError as error:
        if "\0" not in (text := decode(content)):
            line = decode(content[: error.start]).count("\n") + 1
            problem = f"byte 0x{content[error.start]:02x} is not {error.encoding.upper()}"
            raise OwedError("invalid-json", f"{name}:{line}: {problem}. Save the file as UTF-8.") from error
    if "\0" in text:
        raise OwedError("invalid-json", f"{name} is binary, not JSON. Unpack it, or save it as UTF-8.")
    if not text or text.isspace():
        raise OwedError("invalid-json", f"{name} is empty. It should hold one JSON value.")
    return text


def _object(pairs: list[tuple[str, object]]) -> dict[str, object]:
    members = dict(pairs)
    if len(members) != len(pairs):
        raise ValueError("a repeated key")
    return members


def _first_ambiguity(text: str) -> tuple[int, str]:
    """The decoder's hooks are not told where they are, so the place is found again here."""
    open_objects: list[set[str]] = []
    for token in _TOKEN.finditer(text):
        if token[0] == "{":
            open_objects.append(set())
        elif token[0] == "}":
            open_objects.pop()
        elif token[2]:
            if (key := json.loads(token[1])) in open_objects[-1]:
                return (
                    token.start(),
                    f"the key {token[1]} is in this object twice. Keep the one that is meant",
                )
            open_objects[-1].add(key)
        elif not token[1] and not math.isfinite(json.JSONDecoder(parse_int=float).raw_decode(token[0])[0]):
            shown = _excerpt(token[0])
            return token.start(), f"`{shown}` is no number that JSON can carry. Write null, or a string"
    raise AssertionError("the decoder refused something that is not there")


def _syntax_problem(text: str, position: int, complaint: str) -> str:
    rest = text[position:]
    if not rest.strip() or complaint.startswith("Unterminated"):
        return "the JSON ends too early. It was cut off, or a quote or bracket is not closed"
    found = f"not valid JSON at `{_excerpt(rest)}`"
    for starts, hint in _HINTS:
        if rest.startswith(starts):
            return f"{found}: {hint}"
    if rest.startswith(("]", "}")) and text[:position].rstrip().endswith(","):
        return f"{found}: remove the comma before it"
    if complaint == "Extra data":
        return f"{found}: more follows the first value. Give exactly one"
    return f"{found}: {complaint[0].lower()}{complaint[1:].removesuffix(' at')}"


def _excerpt(text: str) -> str:
    line = text[: _EXCERPT + 1].partition("\n")[0].rstrip()
    return (line if len(line) <= _EXCERPT else f"{line[:_EXCERPT]}...") or "the end of the line"
