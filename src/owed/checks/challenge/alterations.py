"""The functions that can be made wrong, and the wrong versions of them that a good test must notice."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from difflib import unified_diff
from functools import cached_property
from typing import Literal

from msgspec import Struct

from owed.checks.base import Versions
from owed.checks.protocol import Job
from owed.languages.files import is_test_side, is_vendored, role_of
from owed.languages.protocol import language_for, language_named
from owed.languages.registry import any_language
from owed.languages.syntax.model import Edit, Span, spliced
from owed.languages.syntax.nodes import find, span_of
from owed.languages.syntax.references import Sources
from owed.languages.syntax.source import Source, span_at
from owed.languages.syntax.stubs import Function
from owed.model.claims import Owned
from owed.state.decoding import decode

_CONSTRUCTOR = re.compile(r"__(?:init|new|post_init)__|constructor")
_FACTORY = re.compile(r"new|default|New(?:[A-Z]\w*)?")
# A constant from one of these makes a value unequal to itself, or breaks the object and not its results.
_SPECIAL = re.compile(r"__(?:eq|ne|hash|[gs]etattr\w*|init_subclass|del)__|eq|ne|[eE]quals?|hash|drop|init")


def family_of(path: str) -> str | None:
    """The name of the language, for one that can be challenged."""
    language = language_for(path)
    return language.name if language.mutation else None


def name_of(function: Function) -> str:
    return function.definition.names[-1]


def is_constructor(function: Function) -> bool:
    return bool(_CONSTRUCTOR.fullmatch(name_of(function)))


def functions_in(source: Source) -> Iterator[Function]:
    """Those that are not tests."""
    if not (mutation := language_named(source.language).mutation):
        return
    nodes = find(source.root, mutation.functions.split())
    by_body = {span_of(body): (node, body) for node in nodes if (body := node.field("body"))}
    for found in source.definitions:
        if found.body in by_body and not span_at(source.test_spans, found.span.start):
            yield mutation.stub(source, found, *by_body[found.body])


def working(functions: Iterable[Function]) -> tuple[Function, ...]:
    """Without those that the others need to run at all, unless there are no others."""
    found = [each for each in functions if not _SPECIAL.fullmatch(name_of(each))]
    return tuple(
        [each for each in found if not (is_constructor(each) or _FACTORY.fullmatch(name_of(each)))] or found
    )


class Subjects:
    def __init__(self, job: Job) -> None:
        self._job = job
        self.sources = Sources(job.tree)
        self._functions: dict[str, tuple[Function, ...]] = {}

    @cached_property
    def paths(self) -> tuple[str, ...]:
        """The files of the project's own code."""
        return tuple(
            path
            for path in self._job.tree.files
            if family_of(path)
            and role_of(path) == "code"
            and not (is_test_side(path) or is_vendored(path) or any_language("not_mutated").search(path))
        )

    def of_owner(self, owner: Owned) -> tuple[Function, ...]:
        functions = self._all_in(owner.path)
        if exact := tuple(each for each in functions if each.definition.symbol == owner.symbol):
            return exact
        if owner.symbol == "*":
            return working(self._in(owner.path))
        # A type's methods may stand in other files of its package.
        folder = owner.path.rpartition("/")[0]
        spread = (mutation := language_for(owner.path).mutation) and mutation.methods_in_other_files
        beside = [path for path in self.paths if spread and path.rpartition("/")[0] == folder]
        for paths in ([owner.path], beside):
            members = (each for path in paths for each in self._in(path))
            if found := working(
                each for each in members if each.definition.symbol.startswith(f"{owner.symbol}::")
            ):
                return found
        return ()

    @cached_property
    def changed(self) -> tuple[Function, ...]:
        job = self._job
        touched = set(job.changes.paths if job.changes else ())
        versions = Versions(job) if job.base else None
        found: list[Function] = []
        for path in filter(touched.__contains__, self.paths):
            approved = Source(path, decode((versions and versions.approved(path)) or b""))
            before = {"".join(each.text.split()) for each in approved.definitions}
            found += (each for each in self._in(path) if "".join(each.definition.text.split()) not in before)
        return working(found)

    def named(self, words: Collection[str], family: str | None) -> tuple[Function, ...]:
        """Among methods of one name, those whose type is named too are preferred."""
        index = self._by_word
        found: list[Function] = []
        for word in sorted(words):
            alike = [each for each in index.get(word, ()) if family_of(each.definition.path) == family]
            methods = [each for each in alike if each.definition.names[:-1]]
            found += [each for each in alike if each not in methods]
            found += [each for each in methods if each.definition.names[-2] in words] or methods
        return tuple(dict.fromkeys(found))

    def is_conditional(self, function: Function) -> bool:
        """Whether it, or its class, stands in a branch of a module, which may never be taken."""
        path, outermost = function.definition.path, function.definition.names[:1]
        source = self.sources[path]
        starts = (each.span.start for each in source.definitions if each.names == outermost)
        mutation = language_for(path).mutation
        return bool(mutation and mutation.conditional_definitions) and all(
            at and source.text[at - 1] in " \t" for at in starts
        )

    @cached_property
    def assigned(self) -> frozenset[str]:
        """The names of the code's top-level values."""
        found = (each for path in self.paths for each in self.sources[path].definitions)
        return frozenset(each.names[0] for each in found if each.kind == "other" and len(each.names) == 1)

    def every(self, family: str | None) -> tuple[Function, ...]:
        paths = (path for path in self.paths if family in (None, family_of(path)))
        return tuple(each for path in paths for each in self._in(path))

    @cached_property
    def _by_word(self) -> dict[str, list[Function]]:
        """A constructor or an operator is called through the name of its type."""
        index: dict[str, list[Function]] = {}
        for function in self.every(None):
            *around, name = function.definition.names
            implied = around and (is_constructor(function) or name.startswith("__"))
            index.setdefault(around[-1] if implied else name, []).append(function)
        return index

    def _in(self, path: str) -> Iterable[Function]:
        """Those that stand in no other function."""
        end = 0
        for function in self._all_in(path):
            if function.definition.span.start >= end:
                end = function.definition.span.end
                yield function

    def _all_in(self, path: str) -> tuple[Function, ...]:
        if path not in self._functions:
            source = self.sources[path]
            # Text that was not UTF-8 cannot be written back as it was.
            is_lossless = self._job.tree.read(path).endswith(source.text.encode())
            self._functions[path] = tuple(functions_in(source)) if is_lossless else ()
        return self._functions[path]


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
