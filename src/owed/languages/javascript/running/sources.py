"""Test files, their package and framework, and the selectors that mean their tests. Runs nothing.

A title that is guessed from the text only decides which files are loaded first. It never gives a pass.
"""

import posixpath
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from msgspec import Struct

from owed.languages.runners.common import from_json, text_or_empty
from owed.languages.runners.matching import Index, Matcher, spellings
from owed.languages.runners.protocol import Query
from owed.model.runners import runners_in
from owed.repo.tree import Tree

Titles = tuple[str, ...]

# A space is how `jest -t` and `vitest -t` spell a full name.
_JOINERS = (" > ", " › ", "::", " ")
_SEPARATOR = re.compile(r" [>›] |::")
_PLACEHOLDER = re.compile(r"%[psdifjoO#$]|\$\{[^}]*\}|\$[\w#]+(?:\.\w+)*")

_SCRIPT = re.compile(r"\.[cm]?[jt]sx?$")
_TEST_NAME = re.compile(r"(^|[/._-])(test|spec)\.[cm]?[jt]sx?$|(^|/)test-[^/]*$")
_TEST_FOLDER = re.compile(r"(^|/)(__tests__|tests?|specs?)/")
_NOT_TESTS = re.compile(r"(^|/)(node_modules|_*fixtures?_*)/|\.d\.[cm]?ts$|\.config\.\w+$")
_FRAMEWORKS = [name for name in runners_in("javascript") if name != "cucumber-js"]
# A framework is imported by its own name, but for these.
_MODULES = {"node": "node:test", "jest": "@jest/globals"}
_IMPORTED = {_MODULES.get(name, name): name for name in _FRAMEWORKS}
_IMPORT = re.compile(r"""(?:from|require\(|import\(?)\s*["']({})["']""".format("|".join(_IMPORTED)))
_CONFIG = re.compile(r"(?!node\.)(\w+)\.(?:config|workspace)\.\w+|\.(\w+)rc\.\w+")
_SCRIPT_CALL = re.compile(r"\b(?:npm|yarn|pnpm) (?:run |-s |--silent )*([\w:.-]+)(?: --(?!\S))?")
_STRING = r"""(?:"((?:[^"\\\n]|\\.)*)"|'((?:[^'\\\n]|\\.)*)'|`((?:[^`\\]|\\.)*)`)"""
_MODIFIERS = r"(?:\.(?:only|skip|todo|concurrent|fail\w*))*"
_CALL = rf"(?:(?<![\w.$])[xf]?(?:it|test|describe|suite)|\bt\.test){_MODIFIERS}\s*\("
_TITLE = re.compile(rf"(?:{_CALL}|[)`]\()\s*{_STRING}\s*[,)]")
_COMPUTED_TITLE = re.compile(rf"{_CALL}(?!\s*{_STRING}\s*[,)])")
_STATEMENT = re.compile(r"^\s*(?:await )?(?:it|test|describe|suite)(?:\.\w+)*\s*[(`]", re.MULTILINE)


def full_name(file: str, titles: Titles) -> str:
    return " > ".join((file, *titles))


def spell(file: str, titles: Titles) -> set[str]:
    folders = file.split("/")
    slashes = ["/"] * (len(folders) - 1)
    segments = [*folders, *titles]
    return {name for joiner in _JOINERS for name in spellings(segments, slashes + [joiner] * len(titles))}


def parts(selector: str) -> list[str]:
    return _SEPARATOR.split(selector)


def as_glob(template: str) -> str:
    """The title of an `each` table or a template string, with a star for each value."""
    return _PLACEHOLDER.sub("*", template)


def in_package(query: Query, file: str, package_name: str | None) -> bool:
    if query.package is None or query.package == package_name:
        return True
    folder = posixpath.normpath(query.package)
    return folder == "." or f"/{folder}/" in f"/{file}"


class Selection:
    """The queries that are put to one file."""

    def __init__(self, source: "Source", queries: Iterable[Query]) -> None:
        self.file, self._source = source.path, source
        self.queries = list(queries)
        selectors = [(query.filter.removeprefix("./"), query) for query in self.queries]
        self._plain = Index(selectors)
        self._tables = Index((as_glob(text), query) for text, query in selectors if source.has_table(text))

    def plan(self, settled: Iterable[Titles], searching: bool) -> dict[str, object]:
        """What `probes/journal.cjs` reads about this file."""
        return {
            "name": self.file,
            "selectors": list(self._plain.by_selector),
            "templates": list(self._tables.by_selector),
            "settled": list(settled),
            "load": self._source.is_test and (searching or self._source.may_define(self.queries)),
        }

    def covering(self, titles: Titles, *, each: bool = False) -> set[Query]:
        """The queries that mean this test, suite or (without titles) file."""
        names = spell(self.file, titles)
        return {*self._plain.covering(names), *(self._tables.covering(names) if each else ())}

    def below(self, titles: Titles) -> set[Query]:
        """The queries that spell their way through this test or suite to something inside it."""
        last = titles[-1] if titles else self.file.rpartition("/")[2]
        names = [name for name in spell(self.file, titles) if name.endswith(last)]
        starts = tuple(name + joiner for name in names for joiner in _JOINERS[:-1])
        return {query for query in self.queries if query.filter.removeprefix("./").startswith(starts)}


class Package(Struct, frozen=True):
    """A folder with a `package.json` or a runner's settings."""

    folder: str
    name: str | None = None
    test_script: str = ""
    frameworks: tuple[str, ...] = ()


@dataclass(eq=False)
class Source:
    """One test file. `home` is the package whose runner and settings apply to it."""

    root: Path
    path: str
    text: str
    home: Package
    package_name: str | None
    is_test: bool

    def select(self, queries: Iterable[Query]) -> Selection:
        return Selection(self, (query for query in queries if self._admits(query)))

    def has_table(self, selector: str) -> bool:
        templates = [part for part in parts(selector) if as_glob(part) != part]
        return bool(templates) and all(template in self.text for template in templates)

    def _admits(self, query: Query) -> bool:
        file = _file_named_by(query.filter)
        if file and not f"/{self.path}".endswith(f"/{file}") and file not in self._titles:
            return False
        return in_package(query, self.path, self.package_name)

    @cached_property
    def _titles(self) -> set[str]:
        return {re.sub(r"\\(.)", r"\1", "".join(found)) for found in _TITLE.findall(self.text)}

    @cached_property
    def computes_titles(self) -> bool:
        return bool(_COMPUTED_TITLE.search(self.text))

    def may_define(self, queries: Sequence[Query]) -> bool:
        """Generous, since a failing namesake in a file that is not loaded would go unseen."""
        admitted = [query for query in queries if self._admits(query)]
        if not admitted:
            return False
        quoted = (parts(query.filter)[-1] + quote for query in admitted for quote in "\"'`")
        return (
            self.computes_titles
            or any(map(self.text.__contains__, quoted))
            or bool(self.seems_to_define(admitted))
        )

    def seems_to_define(self, queries: Iterable[Query]) -> set[Query]:
        selection = self.select(queries)
        tables = Matcher(as_glob(title) for title in self._titles if as_glob(title) != title)
        found = selection.covering(()) | selection.below(())
        for query in selection.queries:
            last = parts(query.filter)[-1]
            words = last.split(" ")
            # Where spaces join the titles, the last one is some tail of the words.
            tails = [" ".join(words[first:]) for first in range(len(words))]
            named = not self._titles.isdisjoint(tails) or tables.covering(tails)
            if named or ("*" in last and Matcher(tails).covering(self._titles)):
                found.add(query)
        return found


@cache
def _file_named_by(selector: str) -> str | None:
    first = parts(selector.removeprefix("./"))[0]
    return first if _TEST_NAME.search(first) and {"*", " "}.isdisjoint(first) else None


def find_sources(tree: Tree, framework: str, *, assume: bool, alone: bool, helpers: bool) -> list[Source]:
    """The framework's test files. With `assume`, also those that nothing ties to any framework.

    With `alone`, a package that also declares another framework is left to that one.
    With `helpers`, the files that may define tests without looking like test files are included.
    """
    packages = _packages(tree)
    found = []
    for path in tree.files:
        if not _SCRIPT.search(path) or _NOT_TESTS.search(path):
            continue
        text = text_or_empty(tree.root / path)
        modules = _IMPORT.findall(text) if any(name in text for name in _IMPORTED) else ()
        imported = [_IMPORTED[each] for each in modules]
        is_test = _is_test(path, text, imports_framework=bool(imported))
        if not (is_test or (helpers and (_is_placed(path) or _STATEMENT.search(text)))):
            continue
        above = [packages[folder] for folder in _folders_above(path) if folder in packages]
        declared = next((package.frameworks for package in above if package.frameworks), ())
        owners = (_runner_among(imported, declared),) if imported else declared
        is_owner = owners == (framework,) if alone else framework in owners
        if is_owner or (assume and not imported and (not owners or framework != "node")):
            fallback = above[0] if above else Package("")
            home = next((package for package in above if framework in package.frameworks), fallback)
            found.append(Source(tree.root, path, text, home, above[0].name if above else None, is_test))
    return found


def _runner_among(imported: Sequence[str], declared: Sequence[str]) -> str:
    """`node:test` loads under any runner, and editors import `describe` from it by mistake."""
    return next((each for each in imported if each != "node" and each in declared), imported[0])


def _is_test(path: str, text: str, *, imports_framework: bool) -> bool:
    if re.search(r"\.(test|spec)\.\w+$", path):
        return True
    placed = imports_framework or _is_placed(path)
    return bool(placed and (_STATEMENT.search(text) or (imports_framework and re.search(_CALL, text))))


def _is_placed(path: str) -> bool:
    return bool(_TEST_NAME.search(path) or _TEST_FOLDER.search(path))


def _folders_above(path: str) -> Iterable[str]:
    while path:
        path = posixpath.dirname(path)
        yield path


def _packages(tree: Tree) -> dict[str, Package]:
    configured: dict[str, set[str]] = {}
    for path in tree.files:
        folder, _, name = path.rpartition("/")
        if (config := _CONFIG.fullmatch(name)) and (framework := config[1] or config[2]) in _FRAMEWORKS:
            configured.setdefault(folder, set()).add(framework)
        elif name == "package.json":
            configured.setdefault(folder, set())
    return {folder: _package(tree, folder, tools) for folder, tools in configured.items()}


def _inlined(name: str, scripts: dict[str, object], depth: int = 3) -> str:
    """A script, with the text of those that it calls."""

    def text(call: re.Match[str]) -> str:
        return _inlined(call[1], scripts, depth - 1) if depth and call[1] in scripts else call[0]

    return _SCRIPT_CALL.sub(text, str(scripts[name]))


def _package(tree: Tree, folder: str, configured: set[str]) -> Package:
    # The runner will say what is wrong with one that cannot be read.
    manifest = from_json(text_or_empty(tree.root / folder / "package.json"), dict[str, object]) or {}

    def table(key: str) -> dict[str, object]:
        value = manifest.get(key)
        return value if isinstance(value, dict) else {}

    scripts = table("scripts")
    script = " && ".join(_inlined(key, scripts) for key in sorted(scripts) if key.split(":")[0] == "test")
    named = {*configured, *manifest, *table("dependencies"), *table("devDependencies"), *script.split()}
    named = named | {"node"} if "--test" in named else named - {"node"}
    name = manifest.get("name")
    frameworks = tuple(framework for framework in _FRAMEWORKS if framework in named)
    return Package(folder, name if isinstance(name, str) else None, script, frameworks)
