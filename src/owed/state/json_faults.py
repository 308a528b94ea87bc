"""The slow way through JSON, for text that the fast decoder refused or may have misread."""

import json
import math
import re

from owed.errors import OwedError
from owed.state.decoding import read_number

_TOKEN = re.compile(r'("[^"\\]*(?:\\.[^"\\]*)*")(\s*:)?|[{}]|NaN|-?Infinity|-?[0-9][0-9.eE+-]*')
_COMMA = re.compile(r",\s*")
_HINTS = (
    (("//", "/*", "#"), "JSON has no comments: remove it"),
    (("'", "“", "”", "‘"), 'JSON takes straight double quotes (") only'),
    (("```",), "remove the Markdown fence around the JSON"),
    (("True", "False", "None"), "write true, false or null"),
)
_EXCERPT = 30


def decode_carefully(content: bytes, name: str) -> object:
    text = _text(content, name)
    try:
        return json.loads(
            text,
            object_pairs_hook=_object,
            parse_constant=read_number,
            parse_float=read_number,
            parse_int=_integer,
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
    if not content.strip():
        raise OwedError("invalid-json", f"{name} is empty. It should hold one JSON value.")
    if b"\0" in content:
        raise OwedError("invalid-json", f"{name} is binary, not JSON. If it is compressed, unpack it first.")
    try:
        return content.decode()
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        message = f"{name}:{line}: byte 0x{content[error.start]:02x} is not UTF-8. Save the file as UTF-8."
        raise OwedError("invalid-json", message) from error


def _object(pairs: list[tuple[str, object]]) -> dict[str, object]:
    members = dict(pairs)
    if len(members) != len(pairs):
        raise ValueError("a repeated key")
    return members


def _integer(spelling: str) -> int:
    read_number(spelling)
    return int(spelling)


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
