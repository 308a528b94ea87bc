"""Finding a piece of code in a file: as whole words, however it is spaced, and not where it is only named."""

import re
from collections.abc import Iterator

from msgspec import Struct

from owed.languages.syntax.source import Source, span_at

_GAP = r"(?:\s|\\\r?\n|/\*[\s\S]*?\*/|(?://|#).*\n)"
_TOKEN = re.compile(r"\w+|\s+|::|->|[=!<>]=+|.")
_SPACED = {".", "(", ")", "[", "]", ",", "::", "->", "=", "==", "!=", "===", "!=="}
_NAME_OR_CALL = re.compile(r"[.@]?[^\W\d][\w$]*(?:(?:\.|::|->)\w+)*(?:\.|::|!)?(?:\(.*)?")
_COMMENT = re.compile(
    r"#\s|//|/\*|<!--|#?(?:TODO|FIXME|XXX|HACK|noqa|nolint|NOLINT|nosec)\b|@ts-|eslint-disable"
    r"|#?type:\s*ignore|pylint:|pragma: no"
)
_LONGEST_LINE = 200


class Hit(Struct, frozen=True):
    line: int
    content: str
    in_test: bool
    """In a test that stands among the code."""


class Pattern:
    """`name()` and `name(...)` mean a call with any arguments."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.is_comment = _COMMENT.match(text) is not None
        self.is_code = not self.is_comment and _NAME_OR_CALL.fullmatch(text) is not None
        sought = re.sub(r"(?<=[\w!])\((?:\.\.\.|\.\.|…)?\);?$", "(", text)
        self._words = [word.encode() for word in re.findall(r"\w+", sought)]
        self._regex = re.compile(_expression(_TOKEN.findall(sought)))
        self._sought = sought

    def may_be_in(self, content: bytes) -> bool:
        return all(map(content.__contains__, self._words))

    def hits(self, source: Source, *, in_sentences: bool) -> Iterator[Hit]:
        """One for each line. The file is parsed only if its text matches.

        A name in a string of several words is a mention, unless `in_sentences`. In a string of one word
        it is an import, an address or a look-up by name.
        """
        other = source.grammar.other_spelling(self._sought)
        regex = re.compile(f"{self._regex.pattern}|{other}") if other else self._regex
        position = 0
        while match := regex.search(source.text, position):
            at = match.start()
            position = at + 1
            if not self.is_comment and span_at(source.comment_spans, at):
                continue
            string = span_at(source.string_spans, at) if self.is_code and not in_sentences else None
            if string and len(source.text[string.start : string.end].split()) > len(self.text.split()):
                continue
            line = source.line_span(at)
            position = line.end + 1
            content = source.text[line.start : line.end].strip()
            if len(content) > _LONGEST_LINE:
                start = max(line.start, at - _LONGEST_LINE // 2)
                part = source.text[start : min(line.end, start + _LONGEST_LINE)]
                content = f"{part} [part of a line of {len(content)} characters]"
            yield Hit(source.line_at(at), content, span_at(source.test_spans, at) is not None)


def _expression(tokens: list[str]) -> str:
    first, last = tokens[0], tokens[-1]
    # The check on what precedes comes after the first token, so that `re` can scan for a literal.
    parts = [re.escape(first)]
    if first[0].isascii() and (first[0].isalnum() or first[0] == "_"):
        parts.append(rf"(?<!\w{re.escape(first)})")
    elif first.endswith("="):
        parts.append(rf"(?<![=!<>]{re.escape(first)})")
    for index, token in enumerate(tokens[1:], 1):
        before = tokens[index - 1]
        if token.isspace():
            between_words = before[-1].isalnum() and tokens[index + 1][0].isalnum()
            parts.append(_GAP + ("++" if between_words else "*+"))
            continue
        if not before.isspace() and (token in _SPACED or before in _SPACED):
            parts.append(_GAP + "*+")
        parts.append("['\"]" if token in "'\"" else re.escape(token))
        if token.endswith("=") and token != "=":
            parts.append("(?!=)")
    if last[-1].isascii() and last[-1].isalnum():
        parts.append(r"(?!\w)")
    elif last.endswith(("=", "!")):
        parts.append("(?!=)")
    return "".join(parts)
