"""`Language`: what the checks ask of a language.

A language's folder has three modules, each imported only when it is needed: `__init__.py` with its `NAMES`,
`syntax.py` with its `GRAMMARS`, and `language.py` with its `LANGUAGE`. One with test runners also has
`toolchain.py` with its `TOOLCHAIN`. Every ability has a default that means "not in this language", so a new
ability is one more field here, and no language has to change.
"""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Literal

from msgspec import Struct

from owed.languages.files import is_test_side, role_of
from owed.languages.registry import all_names, any_language, folder_of, language_of, load
from owed.languages.syntax.calls import CallRules
from owed.languages.syntax.declared_tests import DeclaredTest
from owed.languages.syntax.model import Definition, Resolution, Span, spliced
from owed.languages.syntax.nodes import Node, never, nothing, parse
from owed.languages.syntax.references import Sources
from owed.languages.syntax.rigging import Rigging, Suspects
from owed.languages.syntax.source import Source
from owed.languages.syntax.stubs import Function
from owed.languages.versions import Revisions
from owed.model.contract import Scenario, Selector
from owed.repo.tree import Tree

Changes = Iterable[tuple[Span, str]]
IsUsed = Callable[[Node, Node], bool]
"""Whether a name in an import statement is used outside that statement."""


class Mutation(Struct, frozen=True, kw_only=True):
    """How to make a function wrong. The strings are kinds of node, with spaces between them."""

    functions: str
    stub: Callable[[Source, Definition, Node, Node], Function]
    """Given a function's node and that of its body."""
    operations: str
    literals: str
    assertion: str
    """A pattern for the start of one. `CHECKING` stands for any name that sounds like a check."""
    swallowing: str = ""
    """A pattern for the whole of a `try_statement` that drops a failed assertion."""
    needs_no_assertion: str = "(?!)"
    """A pattern for the start of a test that is there to find crashes, to measure or to show."""
    failing_statement: str = ""
    """One that fails a test. Put before its assertions, it shows whether any of them is reached."""
    methods_in_other_files: bool = False
    conditional_definitions: bool = False
    """Whether an indented definition may be in a branch of its module that is never taken."""
    lazy_imports: bool = False
    """Whether an import may be inside a function or a `try`, and a line of a string may look like one."""
    is_linked: bool = False
    """Whether a test uses code that it does not import, and only after a build."""
    has_implicit_check: Callable[[str], bool] = never
    """Whether a test's text has an expectation that is no assertion: in a comment, or of no warning."""


class Probes(Struct, frozen=True, kw_only=True):
    """How to make a function say which of its statements run, and hold its mutants behind a switch.

    The code that is added reads the variant's number from the file `variant` of a given folder, and appends
    a line to the file `hits` there for each probe and test: the probe's number, a tab, and the test's name,
    a part of that, or nothing.
    """

    blocks: str
    """The kinds of node whose named children are statements."""
    lone_statements: str = ""
    """As `kind.field`: the places where one statement may stand without a block."""
    mark: Callable[[Source, Node, int], Changes]
    """Makes a statement report a probe before it runs."""
    switch: Callable[[Source, Node, int, Mapping[int, str], str], tuple[Span, str] | None]
    """Given a function, its probe, its body in each variant, and the marked body. `None` if it cannot."""
    add_runtime: Callable[[Source, str, Path], Mapping[str, str]]
    """Given a file, its new text and the folder: the files to write."""
    values: str
    """The kinds of node that are a number or a whole string."""
    negation: str = "!({})"
    removable: str
    """A pattern for a statement without which the code still builds: a call, an update, a `raise`."""
    no_statement: str = ""
    inert: str
    """A pattern for the start of a call or statement in which no mutant can matter: logs, messages."""
    inert_kinds: str = ""
    """Kinds of node likewise, such as types."""
    stub: str
    """A pattern for the whole of a body that only says that it is not written yet."""


class Recall(Struct, frozen=True, kw_only=True):
    """How to make a function note its calls, and make them again with other arguments.

    The added code reads `plan` in a given folder and appends JSON lines to `calls` there. A call's `key` is
    a JSON list that starts with its function's name, its test and `[positional, named]` arguments. Under a
    plan of `null` each call gives `{key, defaults, lines}`, of which only the key is required. Otherwise the
    plan maps keys to numbered lists of `[path, value]` edits to the arguments, and each gives
    `{key, number, outcome}`. The value `{"$take": indexes}` picks from a list.
    """

    wrap: Callable[[Source, Node, str], Changes]
    """Given a function and its name. No changes if it cannot."""
    add_runtime: Callable[[str, Path], str]
    """Given a file's new text and the folder."""
    is_private: Callable[[Definition], bool]
    seed_variable: str = "OWED_SEED"
    """It sets the order of sets, so that a second run shows what only follows from that order."""


class Skips(Struct, frozen=True, kw_only=True):
    """How a test waits for its code."""

    giving_up: str
    """A pattern for a statement that skips or fails whatever the code does."""
    call: str = "(?!)"
    """A pattern for the function that skips a test from inside."""
    awaited: str = "(?!)"
    """A pattern for a skip's reason or condition, with the module and the name that it lacks as groups."""
    without_marks: Callable[[str], str] = str
    """A file's text without the marks that skip its tests."""
    condition: str = "(?!)"
    """A pattern for code that asks about the platform or a package."""


class Commands(Struct, frozen=True, kw_only=True):
    """How a shell command starts code of the language. The strings are patterns."""

    interpreter: str
    variable: str
    """One that stands for the interpreter."""
    prefix: str
    """Words that only run the rest of the command."""
    files: Callable[[str], Iterable[str]] = nothing
    """The files that a word of a command runs, if it is not a path."""
    scripts: Callable[[Revisions, str], Iterable[str]] = nothing
    """The further commands that a word runs."""


class InlineTests(Struct, frozen=True, kw_only=True):
    """Tests that are written among the code. All of these take and give the texts of files."""

    restore: Callable[[str, str], str]
    """From the approved and the present text: the present code with the approved tests."""
    extract: Callable[[str], str]
    append: Callable[[str, str], str]


class Texts(Struct, frozen=True, eq=False):
    """One revision's files."""

    paths: Sequence[str]
    read: Callable[[str], str]


class FeatureTests(Struct, frozen=True):
    """How a Gherkin runner runs one `.feature` file."""

    selectors: Mapping[str, Sequence[str]]
    """By the name of a scenario."""
    runner: str | None = None
    """`None` if they are tests like any other."""


class Language(Struct, frozen=True, kw_only=True):
    name: str
    """That of its folder."""
    titles: tuple[str, ...] = ()
    calls: CallRules | None = None
    rigging: Callable[[str, Node], Suspects] | None = None
    """Given a file's path and its root."""
    rigging_hint: str = ""
    """A file without a match of this pattern is not parsed."""
    is_runner_plugin: Callable[[Revisions, str], bool] = never
    """Such a file may rightly know the runner."""
    mutation: Mutation | None = None
    probes: Probes | None = None
    recall: Recall | None = None
    symbol_providers: Mapping[str, Callable[[Sources], Callable[[str], Resolution]]] = {}
    """What resolves a contract's `provider: reference`."""

    selector_of: Callable[[DeclaredTest], Selector] = lambda test: Selector(".".join(test.names))
    feature_tests: Callable[[Texts, str, Sequence[Scenario]], FeatureTests | None] = lambda _, __, ___: None

    # What a file loads.
    imported_modules: Callable[[str], Iterable[str]] | None = None
    is_imported: Callable[[str, Collection[str]], bool] = never
    """Whether a path is one of those modules."""
    included_files: Callable[[str], Iterable[str]] = nothing
    """The relative paths that a text loads. Asked of any file that has no `imported_modules`."""

    undeclared_packages: Callable[[Tree, Source], Mapping[str, int]] = lambda _, __: {}
    """Those that a file needs and no manifest declares, each with a line. None where a build refuses them."""

    # Putting the base's tests back.
    commands: Commands | None = None
    test_support: Callable[[Revisions], Iterable[str]] = nothing
    """The changed files that serve the tests, whatever their names."""
    shadows_runner: Callable[[Revisions, str], bool] = never
    mixed_settings: str = "(?!)"
    """A pattern for the files that hold the runner's settings among the code's."""
    restore_settings: Callable[[str, bytes | None, bytes | None], bytes | None] = lambda _, __, now: now
    """From such a file's path, approved and present content: the present one with the approved runner."""
    settings_folder: str = ""
    """Read by the runner also in the folders above the project."""
    disable_plugins: Callable[[Revisions], Iterable[tuple[str, bytes]]] = nothing
    """Edits that undo the runner's new plugins."""
    skips: Skips | None = None
    inline_tests: InlineTests | None = None
    doc_test_files: Callable[[Revisions, Sequence[str]], set[str] | None] = lambda _, __: None
    """The files that may hold these tests, if their names do not begin with their files."""
    restore_doc_tests: Callable[[str, str, str], str] | None = None
    """Given the path, the approved text and the present text."""
    package: str = "(?!)"
    """A pattern for a file that makes its folder a package, whose tests see only that package."""
    package_tests: str = "(?!)"
    """A pattern for those tests, from the package's folder."""
    declares: Callable[[str, str, tuple[str, ...]], bool] = never
    """Given a path, its text and the names after `path::` in a selector."""

    # Helping a test of the base that does not start.
    missing_error: str = "(?!)"
    """A pattern for the runner's words for a module, file or fixture that is not there."""
    relax: Callable[[Revisions, str, bytes | None, str], bytes | None] = lambda _, __, content, ___: content
    """Given any path, its restored content and the runner's output: a content that may let tests load."""
    empty_statement: str = ""
    is_removable: Callable[[Definition], bool] = lambda each: len(each.names) == 1 and each.kind == "function"
    """Whether a definition that nothing names can be left out."""
    unused_imports: Callable[[Source, IsUsed], Changes] = nothing


def language_named(grammar: str | None) -> Language:
    language: Language = load(folder_of(grammar), "language").LANGUAGE
    return language


def language_for(path: str) -> Language:
    return language_named(language_of(path))


def languages() -> list[Language]:
    return [load(folder, "language").LANGUAGE for folder in all_names()]


def is_unread(path: str) -> bool:
    """Whether it is code in which changed functions cannot be told or proven."""
    is_code = role_of(path) == "code" and not any_language("build_files").match(
        path.rpartition("/")[2].lower()
    )
    return is_code and not (language_for(path).probes or is_test_side(path))


def titles_with(ability: Literal["calls", "mutation"]) -> str:
    """For a message: the languages that have it."""
    *others, last = (title for each in languages() if getattr(each, ability) for title in each.titles)
    return f"{', '.join(others)} or {last}"


def rigging_in(path: str, text: str) -> list[Rigging]:
    """In the order of the text."""
    source = Source(path, text)
    language = language_named(source.language)
    if not (source.language and language.rigging and re.search(language.rigging_hint, text)):
        return []
    found = {Rigging.at(*each) for each in language.rigging(path, parse(text, source.language))}
    return sorted(found, key=lambda each: (each.line, each.essence))


def with_doc_tests(
    path: str, approved: str, present: str, mark: str, docs: Callable[[Source], Iterable[tuple[object, Span]]]
) -> str:
    """The present code, with the approved documentation of each symbol that had `mark` in it."""
    if mark not in approved:
        return present
    old = {symbol: approved[span.start : span.end] for symbol, span in docs(Source(path, approved))}
    now = docs(Source(path, present))
    return spliced(present, ((span, old[symbol]) for symbol, span in now if mark in old.get(symbol, "")))
