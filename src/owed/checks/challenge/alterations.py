"""One wrong version of the code, and how it is shown."""

from collections.abc import Iterable, Sequence
from difflib import unified_diff
from typing import Literal

from msgspec import Struct

from owed.languages.syntax.model import Edit, Span, spliced
from owed.languages.syntax.references import Sources
from owed.languages.syntax.stubs import Function

Kind = Literal["constant", "raising", "mutant", "unloadable", "probe"]
_TURNS = 3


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
        return "\n".join(
            line
            for path in self.paths
            for line in unified_diff(
                sources[path].text.splitlines(),
                self.text_of(path, sources).splitlines(),
                f"a/{path}",
                f"b/{path}",
                n=1,
                lineterm="",
            )
        )


def constants(functions: Sequence[Function]) -> list[Alteration]:
    """In each, all the functions that can return a constant do."""
    able = [each for each in functions if each.returning]
    turns = range(min(_TURNS, max((len(each.returning) for each in able), default=0)))
    return [
        _of("constant", ((each, each.returning[turn % len(each.returning)]) for each in able))
        for turn in turns
    ]


def guesses(functions: Sequence[Function]) -> list[Alteration]:
    """One function at a time, since one guess that does not build spoils the rest."""
    return [_of("constant", [(each, guess)]) for each in functions for guess in each.guesses][:_TURNS]


def raising(functions: Sequence[Function]) -> list[Alteration]:
    return [_of("raising", ((each, each.raising) for each in functions))] if functions else []


def probe(functions: Iterable[Function]) -> Alteration:
    """Asks only whether they are run at all, so that its crash earns a test nothing."""
    return _of("probe", ((each, each.raising) for each in functions))


def unloadable(paths: Iterable[str], sources: Sources) -> Alteration:
    """No language reads these files any more, so whatever still passes does not use them."""
    ends = ((path, len(sources[path].text)) for path in paths)
    return Alteration("unloadable", tuple((path, Edit(Span(end, end), "\n)(\n")) for path, end in ends))


def _of(kind: Kind, edits: Iterable[tuple[Function, Edit]]) -> Alteration:
    return Alteration(kind, tuple((function.definition.path, edit) for function, edit in edits))
