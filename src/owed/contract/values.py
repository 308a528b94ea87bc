"""The values of fields and front matter keys. Each reader returns the value or says what it wanted."""

import re
from typing import TypeVar, get_args

from msgspec import Struct

from owed.contract.keywords import tidy
from owed.contract.mistakes import LineError, did_you_mean, quote
from owed.errors import OwedError
from owed.evidence.levels import CaseKind
from owed.model.contract import Dimension, ProgramDimension, Signal

Choice = TypeVar("Choice", bound=str)

CASE_KINDS: tuple[CaseKind, ...] = get_args(CaseKind)
DIMENSIONS: tuple[Dimension, ...] = get_args(ProgramDimension)
_SIGNALS = ("INT", "TERM", "HUP", "QUIT", "KILL", "USR1", "USR2", "PIPE", "ALRM", "WINCH")
_SECONDS = {"ms": 0.001, "毫秒": 0.001, "": 1, "s": 1, "秒": 1, "m": 60, "min": 60, "分钟": 60, "h": 3600}
_QUOTES = {'"': '"', "'": "'", "`": "`", "“": "”", "‘": "’"}
_CHINESE = {
    "人工": "human",
    "自动": "auto",
    "标准": "standard",
    "优化": "optimize",
    "正向": "positive",
    "反向": "negative",
    "畸形": "malformed",
    "取消": "cancellation",
    "清理": "teardown",
    "是": "yes",
    "否": "no",
    "必需": "required",
    "报告": "report",
}
_FIRST_LINE = re.compile(r"([A-Z]+) +(/\S*)(?:[ \t]+HTTP/1\.1(?=\s*$))?[ \t]*(.*)")
_HEADER = re.compile(r"([-!#$%&'*+.^_`|~0-9A-Za-z]+):([^\x00-\x08\x0a-\x1f\x7f]*)")
_NOT_FOR_A_PATH = re.compile(r"[^!-~]")


def unticked(text: str) -> str:
    """Without the backticks that enclose the whole of it."""
    ticks = text[: len(text) - len(text.lstrip("`"))]
    inside = text[len(ticks) : -len(ticks)]
    return inside.strip() if ticks and inside and text.endswith(ticks) and ticks not in inside else text


def unquoted(text: str) -> str:
    """Without the quotes or backticks that enclose the whole of it: `"a" or "b"` stays as it is."""
    closing = _QUOTES.get(text[:1])
    if closing == "`":
        return unticked(text)
    if not closing or len(text) < 2 or not text.endswith(closing):
        return text
    inside, escaped = text[1:-1], "''" if closing == "'" else f"\\{closing}"
    return text if closing in inside.replace(escaped, "") else inside.replace(escaped, closing)


class Value(Struct, frozen=True):
    """What stands after `label:` on a line."""

    label: str
    raw: str
    line: int

    def refuse(self, wanted: str) -> LineError:
        found = f"cannot be {quote(self.raw)}" if self.raw else "has no value"
        return LineError(self.line, f"`{self.label}:` {found}. {wanted}")

    def text(self) -> str:
        if text := unquoted(tidy(self.raw)).strip():
            return text
        raise self.refuse("Write its value on the same line, or remove the line.")

    def items(self) -> tuple[str, ...]:
        text = unticked(tidy(self.raw))
        if text.startswith("[") and text.endswith("]"):
            text = text[1:-1]
        pieces = text.replace("，", ",").replace("、", ",").split(",")
        return tuple(item for piece in pieces if (item := unquoted(piece.strip())))

    def choice(self, choices: tuple[Choice, ...]) -> Choice:
        word = unquoted(tidy(self.raw)).lower()
        for choice in choices:
            if choice.lower() == _CHINESE.get(word, word):
                return choice
        raise self.refuse(f"Write one of: {', '.join(choices)}.{did_you_mean(word, choices)}")

    def choices(self, choices: tuple[Choice, ...]) -> tuple[Choice, ...]:
        words = [word for item in self.items() for word in item.split()] or [""]
        return tuple(dict.fromkeys(Value(self.label, word, self.line).choice(choices) for word in words))

    def integer(self, lowest: int, highest: int) -> int:
        if re.fullmatch(r"\d{1,9}", text := self.text()) and lowest <= int(text) <= highest:
            return int(text)
        raise self.refuse(f"Write a whole number from {lowest} to {highest}.")

    def duration(self) -> float:
        if seconds := seconds_in(self.text()):
            return seconds
        raise self.refuse("Write a time above zero, such as `500ms`, `30s` or `2m`.")

    def tolerance(self) -> float:
        if re.fullmatch(r"\d*\.?\d+(?:[eE]-?\d{1,3})?", text := self.text()) and float(text) < 1:
            return float(text)
        raise self.refuse("Write a number below 1, such as `1e-9`.")

    def renamings(self) -> list[tuple[str, str]]:
        pairs = [
            re.fullmatch(r"([\w$.*]+) *(?:->|[=:]) *([\w$.*]+)", item.strip("{ }")) for item in self.items()
        ]
        if not pairs or not all(pairs):
            raise self.refuse("Write `old=new`, with commas between pairs. `*` stands for any name.")
        return [(pair[1], pair[2]) for pair in pairs if pair]

    def variable(self) -> tuple[str, str]:
        if found := re.fullmatch(r"([A-Za-z_][A-Za-z0-9_]*)=(.*)", unquoted(self.raw), re.DOTALL):
            return found[1], unquoted(found[2])
        raise self.refuse("Write `NAME=value`, one variable to a line.")

    def pattern(self) -> str:
        pattern = unticked(self.raw)
        if fault := mask_fault(pattern):
            raise self.refuse(f"It must be a regular expression: {fault}.")
        if not pattern:
            raise self.refuse("Write a regular expression, or remove the line.")
        return pattern

    def shell_line(self) -> str:
        if not (line := unticked(self.raw)) or line.startswith("```"):
            raise self.refuse("Write its value on the same line, or in a fenced block on the lines below.")
        return line

    def globs(self) -> tuple[str, ...]:
        """A comma parts two globs, unless there are braces."""
        text = self.text()
        return (text,) if "{" in text else self.items()

    def for_path(self, *, needs_ticks: bool) -> tuple["Value", str | None]:
        """Splits off a closing `in GLOB`. Where free text could end so, both parts need backticks."""
        form = r"(`.+`) +(?:in|于) +`([^`]+)`" if needs_ticks else r"(\S+) +(?:in|于) +(.+)"
        found = re.fullmatch(form, self.raw)
        return (Value(self.label, found[1], self.line), unquoted(found[2])) if found else (self, None)

    def terminal(self) -> tuple[int, int]:
        found = re.fullmatch(r"([1-9]\d{0,3}) ?[xX×] ?([1-9]\d{0,3})", self.text())
        if not found:
            raise self.refuse("Write columns and rows, such as `80x24`.")
        return int(found[1]), int(found[2])

    def signal(self) -> Signal:
        found = re.fullmatch(r"(?:SIG)?(\w+) +(?:after|等待) *+(.+)", self.text(), re.IGNORECASE)
        if found:
            name, moment = Value(self.label, found[1], self.line).choice(_SIGNALS), found[2]
            if (awaited := unquoted(moment)) and awaited != moment:
                return Signal(name, after_text=awaited)
            if (seconds := seconds_in(moment)) is not None:
                return Signal(name, after_seconds=seconds)
        raise self.refuse('Write it like `INT after "ready"` or `TERM after 200ms`.')


def seconds_in(text: str) -> float | None:
    found = re.fullmatch(r"(\d{1,7}(?:\.\d{1,9})?) ?(\D*)", text.lower())
    return float(found[1]) * _SECONDS[found[2]] if found and found[2] in _SECONDS else None


class Fields:
    """The values written under one heading, by the English name of their field."""

    def __init__(self, repeatable: frozenset[str] = frozenset()) -> None:
        self._repeatable = repeatable
        self._values: dict[str, list[Value]] = {}

    def add(self, key: str, value: Value, advice: str = "Keep one of them.") -> None:
        earlier = self._values.setdefault(key, [])
        if earlier and key not in self._repeatable:
            # One name in each language is a translation.
            if value.raw == earlier[0].raw or (key == "name" and value.label != earlier[0].label):
                return
            raise LineError(
                value.line, f"`{value.label}:` is already given on line {earlier[0].line}. {advice}"
            )
        earlier.append(value)

    def get(self, key: str) -> Value | None:
        return self._values[key][0] if key in self._values else None

    def every(self, key: str) -> list[Value]:
        return self._values.get(key, [])

    def text(self, key: str) -> str | None:
        return self._values[key][0].text() if key in self._values else None

    def items(self, key: str) -> tuple[str, ...]:
        return tuple(item for value in self.every(key) for item in value.items())

    def choice(self, key: str, choices: tuple[Choice, ...]) -> Choice | None:
        found = {value.choice(choices): value for value in self.every(key)}
        if len(found) > 1:
            first, second, *_ = found.values()
            raise second.refuse(f"It is already given on line {first.line}. Keep one of them.")
        return next(iter(found), None)

    def choices(self, key: str, choices: tuple[Choice, ...]) -> tuple[Choice, ...] | None:
        return (
            tuple(dict.fromkeys(item for value in self.every(key) for item in value.choices(choices))) or None
        )

    def duration(self, key: str) -> float | None:
        return self._values[key][0].duration() if key in self._values else None

    def variables(self, key: str) -> tuple[tuple[str, str], ...]:
        variables: dict[str, str] = {}
        for value in self.every(key):
            name, content = value.variable()
            if name in variables:
                raise LineError(value.line, f"the variable {quote(name)} is set twice. Keep one of them.")
            variables[name] = content
        return tuple(variables.items())


def mask_fault(pattern: str) -> str | None:
    """Why it is no regular expression."""
    try:
        re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        return str(error) or type(error).__name__
    return None


class Request(Struct, frozen=True):
    method: str
    path: str
    """With its query. It always starts with `/`, and never chooses the host."""
    headers: tuple[tuple[str, str], ...]
    """As written, and a `Content-Type` for a body that has none."""
    body: bytes


def parse_request(text: str) -> Request:
    first, *lines = text.split("\n")
    if not (start := _FIRST_LINE.fullmatch(first)):
        raise _bad("Start with a method and a path, such as `GET /items`.")
    method, path, body = start.groups()
    gap = next((index for index, line in enumerate(lines) if not line.strip()), len(lines))
    headers = [_header(line) for line in lines[:gap]]
    if below := "\n".join(lines[gap + 1 :]):
        if body:
            raise _bad("It has a body after the path and another below. Keep one of them.")
        body = below
    if body and not any(name.lower() == "content-type" for name, _ in headers):
        is_json = body.lstrip().startswith(("{", "["))
        headers.append(("Content-Type", f"application/{'json' if is_json else 'x-www-form-urlencoded'}"))
    return Request(method, _NOT_FOR_A_PATH.sub(_escape, path), tuple(headers), _bytes(body))


def _header(line: str) -> tuple[str, str]:
    if not (header := _HEADER.fullmatch(line)):
        raise _bad(f"{line!r} is no header. Write `Name: value`, and put an empty line before a body.")
    return header[1], header[2].strip()


def _escape(character: re.Match[str]) -> str:
    return "".join(f"%{byte:02X}" for byte in _bytes(character[0]))


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def _bad(advice: str) -> OwedError:
    return OwedError("bad-request", advice)
