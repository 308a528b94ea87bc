"""The functions that a refactor may have changed, each as it was and as it is."""

import re
from functools import cached_property

from msgspec import Struct

from owed.checks.change.context import Context
from owed.checks.change.definitions import changed_definitions
from owed.checks.change.literals import Value, literals_in
from owed.languages.protocol import language_for
from owed.languages.runners.matching import grouped
from owed.languages.syntax.model import Definition
from owed.languages.syntax.source import Source
from owed.languages.versions import text_of
from owed.ports.variation.arguments import Hints, computed_in

_NUMERIC = re.compile(r"(\w+)(?:: [^,=]*\b(?:int|float|number)\b|(?= [<>]))| [<>]=? (\w+)")


class Side(Struct, frozen=True, dict=True):
    source: Source
    definition: Definition

    @cached_property
    def parts(self) -> list[Definition]:
        """Itself, the functions and values beside it that it names, and those that they name."""
        found = [self.definition]
        for _ in range(2):
            named = {word for each in found for word in re.findall(r"[\w$]+", each.text)}
            beside = (each for each in self.source.definitions if each.kind != "type" and each not in found)
            found += [each for each in beside if each.names[-1] in named]
        return found

    @cached_property
    def code(self) -> str:
        return "\n".join(each.text for each in self.parts)

    def constants(self, unlike: str = "") -> set[Value]:
        """Those on the lines that `unlike` lacks."""
        source, left = self.source, _lines(self.code) - _lines(unlike)
        literals = literals_in(source, [each.span for each in self.parts])
        lines = ((each, source.line_span(each.span.start)) for each in literals)
        found = {each.value for each, line in lines if source.text[line.start : line.end].strip() in left}
        return {*found, *computed_in("\n".join(left))}


def _lines(code: str) -> set[str]:
    return {each.strip() for each in code.splitlines()}


class Function(Struct, frozen=True, kw_only=True):
    before: Side
    after: Side
    is_changed: bool
    """If not, it uses something that changed."""
    has_changed_caller: bool

    @property
    def is_private(self) -> bool:
        recall = language_for(self.after.source.path).recall
        return bool(recall and recall.is_private(self.after.definition))

    @property
    def hints(self) -> Hints:
        before, after = self.before, self.after
        return Hints(
            constants=before.constants() | after.constants(),
            altered=before.constants(after.code) | after.constants(before.code),
            numeric={name for names in _NUMERIC.findall(before.definition.text) for name in names},
        )


def functions_to_compare(context: Context) -> dict[str, Function]:
    """Those that both sides have, and that changed or name something that did."""
    versions, changed = context.versions, changed_definitions(context)
    sources = (Source(path, text_of(versions.approved(path))) for path in versions.changed)
    renamed = context.renames.names
    then = grouped(
        (tuple(renamed.get(name, name) for name in each.names), Side(one, each))
        for one in sources
        if one.text
        for each in one.definitions
        if each.body
    )
    own, words = {each.definition for each in changed}, {each.definition.names[-1] for each in changed}
    found = {}
    for source in dict.fromkeys(each.source for each in changed):
        for each in source.definitions:
            alike = then.get(each.names, [])
            alike = [side for side in alike if side.source.path == source.path] or alike
            is_touched = each in own or not words.isdisjoint(re.findall(r"[\w$]+", each.text))
            if each.kind == "function" and each.body and alike and is_touched:
                # Overloads come before what implements them, and a setter after its getter.
                name = re.compile(rf"(?<![\w$]){re.escape(each.names[-1])}(?![\w$])")
                found[f"{source.path}::{each.symbol}"] = Function(
                    before=alike[-1],
                    after=Side(source, each),
                    is_changed=each in own,
                    has_changed_caller=any(name.search(other.text) for other in own - {each}),
                )
    return found
