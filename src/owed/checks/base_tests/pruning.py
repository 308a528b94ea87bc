"""Cuts approved test files down to the bound tests and what they use, so that the others need not build."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

from owed.languages.files import is_test_side, module_name
from owed.languages.protocol import Changes, language_for
from owed.languages.syntax.declared_tests import declared_tests
from owed.languages.syntax.model import Definition, spliced
from owed.languages.syntax.nodes import Node
from owed.languages.syntax.source import Source, span_at

# The runner calls these by itself.
_IMPLICIT = re.compile(r"_.*_|_|init|main|set[uU]p.*|tear[dD]own.*")
_WORD = re.compile(r"\w+")


def pruned(texts: Mapping[str, str], selectors: Sequence[str]) -> dict[str, str]:
    """`texts` holds every file of tests, since one may use the helpers of another."""
    kept = {path: _without_unbound_tests(path, text, selectors) for path, text in texts.items()}
    while True:
        uses = Counter(word for text in kept.values() for word in _WORD.findall(text))
        fewer = {path: _without_unused(path, text, uses, kept) for path, text in kept.items()}
        if fewer == kept:
            return kept
        kept = fewer


def _without_unbound_tests(path: str, text: str, selectors: Sequence[str]) -> str:
    unbound = (
        test
        for test in declared_tests(path, text)
        if not any(map(test.may_be_bound_by, selectors)) and not _is_called(test.name, text)
    )
    return spliced(text, ((test.span, language_for(path).empty_statement) for test in unbound))


def _is_called(name: str, text: str) -> bool:
    is_function = name.isidentifier() and name[:4].lower() == "test"
    return is_function and len(re.findall(rf"\b{re.escape(name)}\(", text)) > 1


def _without_unused(path: str, text: str, uses: Counter[str], texts: Mapping[str, str]) -> str:
    source, language = Source(path, text), language_for(path)
    tests = declared_tests(path, text)
    whole = is_test_side(path)

    def is_unused(definition: Definition) -> bool:
        name, span = definition.names[-1], definition.span
        return (
            language.is_removable(definition)
            and bool(whole or span_at(source.test_spans, span.start))
            and not any(test.span.start in span for test in tests)
            and not _IMPLICIT.fullmatch(name)
            and not name.startswith(("Test", "test"))
            and "autouse" not in definition.text
            and "name=" not in definition.text.partition("def ")[0]
            and uses[name] == _WORD.findall(definition.text).count(name)
        )

    changes = [
        (each.span, language.empty_statement if source.grammar.indented else "")
        for each in source.definitions
        if is_unused(each)
    ]
    if not changes and source.language:
        importers = (other for name, other in texts.items() if name != path and _may_import(other, path))
        imports = _unused_imports(source, "\n".join(importers))
        changes = [each for each in imports if whole or span_at(source.test_spans, each[0].start)]
    return spliced(text, changes)


def _may_import(other: str, path: str) -> bool:
    """A helper may import a name only to hand it on."""
    imports_it = rf"(?:from|use|import) [\w.:]*\b{re.escape(module_name(path))}\b"
    return bool(re.search(imports_it, other))


def _unused_imports(source: Source, importers: str) -> Changes:
    """`importers` is the text of the files that may take names from this one."""
    words = Counter(_WORD.findall(f"{source.text}\n{importers}"))

    def is_used(leaf: Node, statement: Node) -> bool:
        name = (_WORD.findall(leaf.text()) or ["_"])[-1]
        return name in ("_", "self") or words[name] > _WORD.findall(statement.text()).count(name)

    return language_for(source.path).unused_imports(source, is_used)
