"""Cuts approved test files down to the bound tests and what they use, so that the others need not build."""

import posixpath
import re
from collections import Counter
from collections.abc import Mapping, Sequence

from owed.checks.base_tests.imports import unused_imports
from owed.checks.base_tests.waking import nothing_in
from owed.languages.syntax.declared_tests import declared_tests
from owed.languages.syntax.model import Definition
from owed.languages.syntax.source import Source, span_at
from owed.languages.syntax.splicing import spliced
from owed.languages.test_files import is_test_side

# The runner calls these by itself.
_IMPLICIT = re.compile(
    r"_.*_|_|init|main|TestMain|pytest.*|set[uU]p.*|tear[dD]own.*|collect_ignore.*|load_tests"
)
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
    return spliced(text, ((test.span, nothing_in(path)) for test in unbound))


def _is_called(name: str, text: str) -> bool:
    return (
        len(re.findall(rf"\b{re.escape(name)}\(", text)) > 1
        and name.isidentifier()
        and name[:4].lower() == "test"
    )


def _without_unused(path: str, text: str, uses: Counter[str], texts: Mapping[str, str]) -> str:
    source = Source(path, text)
    tests = declared_tests(path, text)
    whole = is_test_side(path)

    def is_spare(definition: Definition) -> bool:
        name, span = definition.names[-1], definition.span
        if source.language == "rust":
            if not definition.text.rpartition("]")[2].strip() or not re.search(
                rf"\bfn\s+{name}\b", definition.text
            ):
                return False
            if any(part[0].isupper() for part in definition.names[:-1]):
                return False
        elif len(definition.names) > 1 or (source.language != "python" and definition.kind != "function"):
            return False
        return (
            bool(whole or span_at(source.test_spans, span.start))
            and not any(span.start <= test.span.start < span.end for test in tests)
            and not _IMPLICIT.fullmatch(name)
            and not name.startswith(("Test", "test"))
            and "autouse" not in definition.text
            and "name=" not in definition.text.partition("def ")[0]
            and uses[name] == _WORD.findall(definition.text).count(name)
        )

    filler = "pass" if source.language == "python" else ""
    changes = [(each.span, filler) for each in source.definitions if is_spare(each)]
    if not changes and source.language:
        shared = "\n".join(
            other for name, other in texts.items() if name != path and _may_import(other, path)
        )
        imports = unused_imports(source, shared)
        changes = [each for each in imports if whole or span_at(source.test_spans, each[0].start)]
    return spliced(text, changes)


def _may_import(other: str, path: str) -> bool:
    """A helper may import a name only to hand it on."""
    imports_it = rf"(?:from|use|import) [\w.:]*\b{re.escape(module_name(path))}\b"
    return not path.endswith(".go") and bool(re.search(imports_it, other))


def module_name(path: str) -> str:
    return posixpath.basename(re.sub(r"/(?:__init__\.py|mod\.rs|index\.\w+)$", "", path)).partition(".")[0]
