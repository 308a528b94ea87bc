"""Which definitions differ between two revisions of some files. Moving or reformatting one is no change."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from hashlib import sha256
from typing import Literal

from msgspec import Struct

from owed.compare.functions.comparison import comparison_record
from owed.compare.functions.source import dossier_from
from owed.evidence.records import Record
from owed.languages.syntax.model import Definition, Span
from owed.languages.syntax.source import Source, span_at
from owed.state.decoding import decode

WHOLE_FILE = "*"
_SPACING = re.compile(r"\s+")


class Difference(Struct, frozen=True):
    path: str
    symbol: str
    """`*` for what stands in no definition, or for a file whose definitions cannot be read."""
    line: int
    """At the base, for what was removed."""
    status: Literal["changed", "added", "removed", "unknown"]
    dimensions: tuple[str, ...] = ()
    record: Record | None = None


class _Unit(Struct, frozen=True):
    """A function; or a type, a value or a file, less the definitions inside it."""

    source: Source
    sha256: str
    text: str
    definition: Definition | None = None

    @property
    def function(self) -> Definition | None:
        found = self.definition
        return found if found and found.kind == "function" and found.body else None


_Units = dict[tuple[str, str], list[_Unit]]


def differences_between(
    before: Mapping[str, bytes], after: Mapping[str, bytes], renamed: Mapping[str, str]
) -> list[Difference]:
    """`renamed` gives the present path by the earlier one."""
    old = _units((renamed.get(path, path), content) for path, content in before.items())
    new = _units(after.items())
    _follow_moves(old, new)
    found = (_difference(*key, old.get(key, ()), new.get(key, ())) for key in old.keys() | new.keys())
    return sorted(filter(None, found), key=lambda each: (each.path, each.line, each.symbol))


def _units(files: Iterable[tuple[str, bytes]]) -> _Units:
    units: _Units = defaultdict(list)
    for path, content in files:
        source, digest = Source(path, decode(content)), sha256(content).hexdigest()
        if not source.has_outline:
            units[path, WHOLE_FILE].append(_Unit(source, digest, digest))
            continue
        for definition, text in _texts(source):
            if text:
                symbol = definition.symbol if definition else WHOLE_FILE
                units[path, symbol].append(_Unit(source, digest, text, definition))
    return dict(units)


def _texts(source: Source) -> Iterator[tuple[Definition | None, str]]:
    definitions = [each for each in source.definitions if not span_at(source.test_spans, each.span.start)]
    taken = sorted([*(each.span for each in definitions), *source.comment_spans, *source.test_spans])
    yield None, _own_text(source, Span(0, len(source.text)), taken)
    for each in definitions:
        if each.kind == "function" and each.body:
            yield each, each.text
        else:
            inside = [span for span in taken if each.span.start < span.start < each.span.end]
            yield each, _own_text(source, each.span, inside)


def _own_text(source: Source, whole: Span, taken: Sequence[Span]) -> str:
    """Without the spans that are `taken`, and without the spacing that means nothing."""
    text = source.text

    def spacing(gap: re.Match[str]) -> str:
        if span_at(source.string_spans, gap.start()):
            return gap[0]
        # Where indentation makes blocks, a line that leaves the margin has entered a block.
        enters = source.grammar.indented and "\n" in gap[0] and not gap[0].endswith("\n")
        return "\t" if enters and whole.end - whole.start == len(text) and gap.end() < gap.endpos else ""

    pieces, done = [], whole.start
    for span in (*taken, Span(whole.end, whole.end)):
        for gap in _SPACING.finditer(text, done, max(done, span.start)):
            pieces += [text[done : gap.start()], spacing(gap)]
            done = gap.end()
        pieces.append(text[done : span.start])
        done = max(done, span.end)
    return "".join(pieces)


def _follow_moves(old: _Units, new: _Units) -> None:
    """A name that left one file and came to one other is the same definition."""
    left, came = defaultdict(list), defaultdict(list)
    for path, symbol in old.keys() - new.keys():
        left[symbol].append(path)
    for path, symbol in new.keys() - old.keys():
        came[symbol].append(path)
    for symbol, paths in left.items():
        if symbol != WHOLE_FILE and len(paths) == len(came[symbol]) == 1:
            old[came[symbol][0], symbol] = old.pop((paths[0], symbol))


def _difference(path: str, symbol: str, old: Sequence[_Unit], new: Sequence[_Unit]) -> Difference | None:
    if not (old and new):
        return Difference(path, symbol, _line((new or old)[0]), "added" if new else "removed")
    if len(old) != len(new):
        return Difference(path, symbol, _line(new[0]), "changed", ("text",))
    doubtful = None
    for earlier, present in zip(old, new, strict=True):
        if earlier.text == present.text:
            continue
        if not (earlier.function and present.function):
            return Difference(path, symbol, _line(present), "changed", ("text",))
        record = comparison_record(
            dossier_from(earlier.source, earlier.function, earlier.sha256),
            dossier_from(present.source, present.function, present.sha256),
        )
        result = record.normalized_result
        if changed := tuple(
            each["dimension"] for each in result["dimensions"] if each["status"] == "changed"
        ):
            return Difference(path, symbol, _line(present), "changed", changed, record)
        if result["status"] != "unchanged":
            doubtful = Difference(path, symbol, _line(present), "unknown", (), record)
    return doubtful


def _line(unit: _Unit) -> int:
    return unit.definition.line if unit.definition else 1
