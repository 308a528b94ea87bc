"""The body's first pass: comments go, and a fenced block becomes one item, so neither is read as grammar."""

import re
from collections.abc import Iterator, Sequence

from msgspec import Struct

from owed.contract import keywords
from owed.contract.mistakes import LineError
from owed.model.contract import LintAck, Unread

_FENCE = r'(`{3,}+)([^`]*)$|(~{3,}+)([^~]*)$|(""")(\w*)$'
_CONFLICT_MARKERS = ("<<<<<<<", ">>>>>>>", "|||||||")
# What is quoted is skipped, so that a contract can speak about comments.
_COMMENT_START = r'`[^`]*`|"[^"]*"|“[^“”]*”|(<!--)'
_COLOUR = r"\x1b\[[0-9;]*m"
_INVISIBLE = "\u200b\u2060\ufeff"


class Line(Struct, frozen=True):
    """`text` is stripped. For a fenced block it is the opening fence, and `block` holds the inside."""

    number: int
    text: str
    indent: int = 0
    block: tuple[str, ...] | None = None

    @property
    def last(self) -> int:
        return self.number if self.block is None else self.number + len(self.block) + 1

    @property
    def content(self) -> str:
        return "".join(f"{line}\n" for line in self.block or ())


def refuse_conflict(raw: str, number: int) -> None:
    if raw[:8].removesuffix(" ") in _CONFLICT_MARKERS:
        raise LineError(number, "this is a merge conflict marker. Resolve the conflict first.")


class Scanner:
    def __init__(self, acks: list[LintAck], unread: list[Unread]) -> None:
        self._acks = acks
        self._unread = unread

    def scan(self, raw_lines: Sequence[str], first: int) -> list[Line]:
        lines = []
        rest = enumerate(raw_lines, first)
        for number, raw in rest:
            refuse_conflict(raw, number)
            if "\x1b" in raw and not keywords.is_verbatim(raw.strip()):
                raw = re.sub(_COLOUR, "", raw)
            text = raw.strip()
            if text and text[0] in _INVISIBLE:
                text = re.sub(rf"^[\s{_INVISIBLE}]+", "", text)
            margin = raw[: raw.find(text)]
            indent = len(margin.expandtabs(4))
            if text[:3] in ("```", "~~~", '"""') and (fence := re.match(_FENCE, text)):
                mark = fence[1] or fence[3] or fence[5]
                lines.append(Line(number, text, indent, _fenced(mark, margin, number, rest)))
            elif "<!--" in text and not keywords.is_verbatim(text):
                lines.extend(self._without_comments(text, indent, number, rest))
            else:
                lines.append(Line(number, text, indent))
        return lines

    def note_scenarios(self, raw_lines: Sequence[str], first: int) -> None:
        """Keep a record of scenarios that are switched off."""
        for number, raw in enumerate(raw_lines, first):
            if keywords.keyword(raw.strip()) == "scenario":
                self._unread.append(Unread("scenario", raw.strip(), number))

    def _without_comments(
        self, text: str, indent: int, number: int, rest: Iterator[tuple[int, str]]
    ) -> Iterator[Line]:
        kept: list[str] = []
        start = position = 0
        while found := re.compile(_COMMENT_START).search(text, position):
            position = found.end()
            if not found.lastindex:
                continue
            kept.append(text[start : found.start()])
            end = text.find("-->", position)
            if end >= 0:
                self._comment([text[position:end]], number)
            else:
                if before := "".join(kept).strip():
                    yield Line(number, before, indent)
                kept = []
                inside, last, text = _comment_lines(text[position:], number, rest)
                self._comment(inside, number)
                number, end = last, text.find("-->")
            start = position = end + 3
        if remainder := ("".join(kept) + text[start:]).strip():
            yield Line(number, remainder, indent)

    def _comment(self, inside: list[str], number: int) -> None:
        self.note_scenarios(inside, number)
        text = keywords.tidy(" ".join(line.strip() for line in inside))
        if waiver := re.match(r"lint-ack\s*[:：]\s*([\w-]*)[\s—–:：-]*(.*)", text, re.IGNORECASE):
            if not waiver[1]:
                raise LineError(
                    number, "this waiver names no rule. Write `<!-- lint-ack: RULE — reason -->`."
                )
            self._acks.append(LintAck(waiver[1], waiver[2] or None))


def _comment_lines(first: str, opened: int, rest: Iterator[tuple[int, str]]) -> tuple[list[str], int, str]:
    """The inside of a comment of several lines, then the number and text of the line that ends it."""
    inside = [first]
    for number, raw in rest:
        refuse_conflict(raw, number)
        before, end, _ = raw.partition("-->")
        # The end of a later comment must not pass for this one's, and hide all that lies between.
        if "<!--" in before:
            break
        inside.append(before)
        if end:
            return inside, number, raw
    raise LineError(
        opened, "this comment is never closed. Add `-->`, or put `<!--` in backticks if it is text."
    )


def _fenced(mark: str, margin: str, opened: int, rest: Iterator[tuple[int, str]]) -> tuple[str, ...]:
    inside: list[str] = []
    has_scenario = False
    for number, raw in rest:
        text = raw.strip()
        if text.startswith(mark):
            if not text.strip(mark[0]):
                return tuple(inside)
            # A second opening fence after a scenario: the first one has swallowed that scenario.
            if has_scenario:
                break
        if margin:
            refuse_conflict(raw, number)
        has_scenario = has_scenario or keywords.keyword(text) == "scenario"
        blanks = len(raw) - len(raw.lstrip())
        inside.append(raw[min(blanks, len(margin)) :])
    raise LineError(opened, f"this fence is never closed. End the block with a line of {mark[:20]}.")
