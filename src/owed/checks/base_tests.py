"""Puts the approved tests back around the new code, as edits to a scratch copy, and helps them to load."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from difflib import unified_diff

from owed.checks.base import Versions
from owed.languages.files import holds_tests, is_test_side, module_name, role_of
from owed.languages.generic.scripts import started_by
from owed.languages.protocol import Changes, Language, Skips, language_for, languages
from owed.languages.registry import any_language
from owed.languages.syntax.declared_tests import DeclaredTest, declared_tests
from owed.languages.syntax.model import Definition, Span, spliced
from owed.languages.syntax.nodes import Node
from owed.languages.syntax.source import Source, span_at
from owed.languages.versions import Edits, text_of
from owed.phrases import printable

_PROSE = re.compile(
    r'''""".*?"""|\'\'\'.*?\'\'\'|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|`[^`]*`|/\*.*?\*/|(?://|#)[^\n]*''',
    re.DOTALL,
)
_WAITING = re.compile(r"skip|todo|xfail|ignore|^x", re.IGNORECASE)


def overlay(versions: Versions, commands: Iterable[str], tests: Sequence[str], owners: set[str]) -> Edits:
    """Empty when nothing on the test side changed. `tests` are the names of those that passed."""
    started = started_by(versions, commands)
    known = languages()
    support = {path for language in known for path in language.test_support(versions)} | started.keys()
    documented = _doc_test_files(versions, tests)
    edits: Edits = {}
    for path in filter(_is_in_reach, versions.changed):
        present = versions.present(path)
        if (language := settings_language(path)) and not is_test_side(path):
            edits[path] = language.restore_settings(path, versions.approved(path), present)
        elif started.get(path) is False and not any(each.shadows_runner(versions, path) for each in known):
            continue  # The contract asks for this script, and nothing runs without it.
        elif (is_test_side(path) or path in support) and path not in owners:
            text = text_of(content := versions.approved(path))
            enabled = unskipped(path, text) if content else text
            edits[path] = content if enabled == text else enabled.encode()
        elif present is not None and (language_for(path).inline_tests or path in documented):
            edits[path] = _with_approved_inline_tests(versions, path, present, examples=path in documented)
    edits.update(edit for language in known for edit in language.disable_plugins(versions))
    return {path: content for path, content in edits.items() if content != versions.present(path)}


def settings_language(path: str) -> Language | None:
    """That of a file which holds the runner's settings among the code's."""
    return next((each for each in languages() if re.search(each.mixed_settings, path)), None)


def _is_in_reach(path: str) -> bool:
    """Outside the code root, a runner reads only what lies in the folders above it."""
    return not path.startswith("../") or any(
        "/" not in path.replace("../", "").removeprefix(each.settings_folder) for each in languages()
    )


def _doc_test_files(versions: Versions, tests: Sequence[str]) -> set[str]:
    for language in languages():
        if (files := language.doc_test_files(versions, tests)) is not None:
            return files
    return {name.partition("::")[0] for name in tests}


def _with_approved_inline_tests(
    versions: Versions, path: str, present: bytes, *, examples: bool
) -> bytes | None:
    former = next(
        (old for old, new in versions.renamed.items() if new == path and not is_test_side(old)), path
    )
    approved, language = versions.approved(former), language_for(path)
    if not (language.inline_tests or language.restore_doc_tests):
        return approved if approved and role_of(path) == "other" else present
    before, text = text_of(approved), text_of(present)
    if language.inline_tests and (restored := language.inline_tests.restore(before, text)) != text:
        text = unskipped(path, restored)
    if examples and language.restore_doc_tests:
        text = language.restore_doc_tests(path, before, text)
    return present if text == text_of(present) else text.encode()


def unskipped(path: str, text: str) -> str:
    """A test that waited for its code is made to run. A placeholder, which held nothing, is dropped."""
    language = language_for(path)
    if not (skips := language.skips):
        return text
    skipping = re.compile(rf"""[\s{{]*((?:{skips.call})\((?:"[^"\n]*"|'[^'\n]*')?\))""")
    spans = []
    for test in declared_tests(path, text):
        if _is_placeholder(test, skips):
            spans.append(test.span)
        elif first := skipping.match(test.body):
            start = test.span.start + test.text.rindex(test.body)
            spans.append(Span(start + first.start(1), start + first.end(1)))
    return skips.without_marks(spliced(text, ((span, language.empty_statement) for span in spans)))


def _is_placeholder(test: DeclaredTest, skips: Skips) -> bool:
    """It gives up or is skipped, and its body does nothing else."""
    body = re.sub(r"\b(?:pass|return)\b", "", _PROSE.sub("", test.body))
    head = _PROSE.sub("", test.text.replace("#[", "[").removesuffix(test.body)).replace(test.name, "")
    gives_up = re.search(skips.giving_up, body) or _WAITING.search(head)
    does_more = re.search(r"\w", re.sub(skips.giving_up, "", body))
    return bool(gives_up) and not does_more and "should_panic" not in head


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


_DATA = re.compile(r"testdata/|(?:^|/)_*(?:fixtures|data|ui|cases|snapshots)_*/")


def moved_packages(versions: Versions, edits: Edits) -> Edits:
    """The approved test side of each package that is gone, in the folder that took its place."""
    code = {posixpath.dirname(path) for path in versions.tree.files if _makes_a_package(path)}
    changed = list(filter(_makes_a_package, versions.changed))
    added = [path for path in changed if versions.approved(path) is None]
    moved: Edits = {}
    for path in changed:
        old, name = posixpath.split(path)
        same_name = [each for each in added if posixpath.basename(each) == name]
        successor = versions.renamed.get(path) or (same_name[0] if len(same_name) == 1 else None)
        if old in code or not successor:
            continue
        for file, content in edits.items():
            inside = posixpath.relpath(file, old or ".")
            is_own = any(
                re.search(each.package, path) and re.match(each.package_tests, inside) for each in languages()
            )
            if is_own and content is not None:
                moved |= {file: None, posixpath.join(posixpath.dirname(successor), inside): content}
    return moved


def _makes_a_package(path: str) -> bool:
    return any(re.search(each.package, path) for each in languages()) and not is_test_side(path)


def moved_inline_tests(versions: Versions, edits: Edits, selectors: Sequence[str], *, gone: bool) -> Edits:
    """Inline tests that left a file that is `gone`, or else one that remains, put back where they now are.

    Those of a file that remains must be tried there first: the new place may hold a decoy of the code.
    """
    sources = {
        path: inline
        for path in versions.changed
        if (inline := language_for(path).inline_tests) and not is_test_side(path)
    }
    homes = {
        test.name: path
        for path in sources
        for test in declared_tests(path, text_of(versions.present(path)))
        if any(map(test.may_be_bound_by, selectors))
    }
    moved: Edits = {}

    def now(path: str) -> str:
        return text_of({**edits, **moved}.get(path, versions.present(path)))

    for path, inline in sources.items():
        approved, here = unskipped(path, text_of(versions.approved(path))), versions.renamed.get(path, path)
        if gone != (versions.present(here) is None):
            continue
        staying = {test.name for test in declared_tests(here, text_of(versions.present(here)))}
        leaving = {test.name for test in declared_tests(path, approved) if test.name in homes} - staying
        for home in sorted({homes[name] for name in leaving}):
            names = [name for name in leaving if homes[name] == home]
            items = pruned({path: inline.extract(approved)}, names)[path]
            moved[home] = inline.append(now(home), items).encode()
        if leaving and not gone:
            others = [test.name for test in declared_tests(here, now(here)) if test.name not in leaving]
            moved[here] = pruned({here: now(here)}, others)[here].encode()
    return moved


def lacks_something(output: str) -> bool:
    """Whether a runner says that a module, a file or a fixture is not there."""
    return any(re.search(language.missing_error, output) for language in languages())


def relaxed(versions: Versions, strict: Edits, selectors: Sequence[str], output: str) -> Edits:
    """`output` is what the runner has printed so far for the tests that `selectors` name."""
    edits = {
        path: content
        for path, content in strict.items()
        if content is not None or not _is_asked_for(versions, path, output)
    }
    edits |= moved_inline_tests(versions, edits, selectors, gone=False)
    for language in languages():
        edits = {path: language.relax(versions, path, content, output) for path, content in edits.items()}
    edits = {path: content for path, content in edits.items() if content != versions.present(path)}
    tests = (path for path in {*versions.paths, *edits} if holds_tests(path) and not _DATA.search(path))
    texts = {path: text_of(now) for path in tests if (now := edits.get(path, versions.present(path)))}
    cut = pruned(texts, selectors)
    return edits | {path: text.encode() for path, text in cut.items() if text != texts[path]}


def _is_asked_for(versions: Versions, path: str, output: str) -> bool:
    """A new helper or data file that an approved test misses, unless it could stand in for the code."""
    stem = module_name(path)
    if not stem or any_language("loads_itself").search(path) or settings_language(path):
        return False
    named = re.compile(rf"\b{re.escape(stem)}\b")
    if not any(lacks_something(line) and named.search(line) for line in output.splitlines()):
        return False
    return not holds_tests(path) or not any(
        module_name(other) == stem for other in versions.paths if not is_test_side(other)
    )


_FILES_SHOWN = 3


def likely_causes(versions: Versions, edits: Edits, selector: str) -> tuple[tuple[str, ...], dict[str, str]]:
    """The files that differ, the likeliest first, and the diffs of the first few."""
    paths = _suspects(versions, edits, selector)
    diffs = {printable(path): "\n".join(_diff(versions, path, selector)) for path in paths[:_FILES_SHOWN]}
    return tuple(map(printable, paths)), diffs


def _suspects(versions: Versions, edits: Edits, selector: str) -> list[str]:
    """The files of the bound tests, then settings and helpers. Without the first, other tests' files too."""

    def rank(path: str) -> int:
        versions_of_it = (versions.approved(path), versions.present(path)) if holds_tests(path) else ()
        tests = [test for content in versions_of_it for test in declared_tests(path, text_of(content))]
        return 0 if any(test.may_be_bound_by(selector) for test in tests) else 2 if tests else 1

    ranks = {path: rank(path) for path in edits or filter(holds_tests, versions.changed)}
    last = 1 if 0 in ranks.values() else 2
    return sorted((path for path in ranks if ranks[path] <= last), key=ranks.__getitem__)


def _diff(versions: Versions, path: str, selector: str) -> Iterator[str]:
    """Of the bound tests if they were edited, and else of the whole file."""
    texts = [text_of(versions.approved(path)), text_of(versions.present(path))]
    if any("\0" in text for text in texts):
        yield f"{printable(path)} is binary, and differs"
        return
    if holds_tests(path):
        bound = [
            [test for test in declared_tests(path, text) if test.may_be_bound_by(selector)] for text in texts
        ]
        if all(bound) and [test.essence for test in bound[0]] != [test.essence for test in bound[1]]:
            texts = ["\n".join(test.text for test in tests) for tests in bound]
    names = (f"{printable(path)} ({when})" for when in ("approved", "now"))
    yield from unified_diff(
        texts[0].splitlines(), texts[1].splitlines(), next(names), next(names), n=2, lineterm=""
    )
