"""Wrong versions of the code, which a good test must notice."""

from collections.abc import Iterable, Iterator, Sequence
from difflib import unified_diff
from typing import Literal

from msgspec import Struct

from owed.languages.protocol import language_named
from owed.languages.syntax.model import Edit, Span, spliced
from owed.languages.syntax.nodes import find, span_of
from owed.languages.syntax.references import Sources
from owed.languages.syntax.source import Source
from owed.languages.syntax.stubs import Function

Kind = Literal["constant", "raising", "mutant", "unloadable", "probe"]
_TURNS = 3
_PAIRS = "< <=,> >=,== !=,=== !==,+ -,* /,+= -=,*= /=,&& ||,and or,<< >>,true false,True False,.. ..="
_SWAPS = {
    **{a: b for pair in _PAIRS.split(",") for a, b in (pair.split(), pair.split()[::-1])},
    "//": "*",
    "%": "*",
    "is": "is not",
    "is not": "is",
    "in": "not in",
    "not in": "in",
}


class Alteration(Struct, frozen=True):
    kind: Kind
    edits: tuple[tuple[str, Edit], ...]
    """Each with the path of its file."""

    @property
    def paths(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(path for path, _ in self.edits))

    def text_of(self, path: str, sources: Sources) -> str:
        edits = sorted(edit for file, edit in self.edits if file == path)
        return spliced(sources[path].text, ((edit.span, edit.text) for edit in edits))

    def diff(self, sources: Sources) -> str:
        lines: list[str] = []
        for path in self.paths:
            old, new = sources[path].text.splitlines(), self.text_of(path, sources).splitlines()
            lines += unified_diff(old, new, f"a/{path}", f"b/{path}", n=1, lineterm="")
        return "\n".join(lines)


def constants(functions: Sequence[Function]) -> list[Alteration]:
    """In each, all the functions that can return a constant do."""
    able = [(each, edits) for each in functions if (edits := each.returning)]
    turns = range(min(_TURNS, max((len(edits) for _, edits in able), default=0)))
    return [_of("constant", ((each, edits[turn % len(edits)]) for each, edits in able)) for turn in turns]


def guesses(functions: Sequence[Function]) -> list[Alteration]:
    """One function at a time, since one guess that does not build spoils the rest."""
    return [_of("constant", [(each, guess)]) for each in functions for guess in each.guesses][:_TURNS]


def raising(functions: Sequence[Function]) -> list[Alteration]:
    return [_of("raising", ((each, each.raising) for each in functions))] if functions else []


def probe(functions: Iterable[Function]) -> Alteration:
    """Asks only whether they are run at all, so a test that fails on it has proven nothing."""
    return _of("probe", ((each, each.raising) for each in functions))


def unloadable(paths: Iterable[str], sources: Sources) -> Alteration:
    """No language reads these files any more, so whatever still passes does not use them."""
    ends = ((path, len(sources[path].text)) for path in paths)
    return Alteration("unloadable", tuple((path, Edit(Span(end, end), "\n)(\n")) for path, end in ends))


def mutants_in(source: Source, bodies: Sequence[Span]) -> Iterator[Edit]:
    """Small mistakes in these bodies: an operator, a bound."""
    if not (mutation := language_named(source.language).mutation):
        return
    operations, literals = mutation.operations.split(), mutation.literals.split()
    for node in find(source.root, operations + literals):
        if not any(span_of(node).start in body for body in bodies):
            continue
        operators = (each for each in node.children() if not each.is_named())
        for token in [node] if node.kind() in literals else operators:
            text = token.text()
            if text in _SWAPS:
                yield Edit(span_of(token), _SWAPS[text])
            elif text.isdecimal():
                yield Edit(span_of(token), str(int(text) + 1))


def _of(kind: Kind, edits: Iterable[tuple[Function, Edit]]) -> Alteration:
    return Alteration(kind, tuple((function.definition.path, edit) for function, edit in edits))
