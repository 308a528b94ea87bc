"""Which tests pytest-bdd makes of a `.feature` file, or whether behave runs it."""

import ast
import posixpath
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path, PurePosixPath

from msgspec import Struct

from owed.contract import formats
from owed.contract.load import split_lines
from owed.contract.mistakes import LineError
from owed.languages.protocol import FeatureTests, Texts
from owed.languages.python.naming import is_within
from owed.languages.runners.features import by_place
from owed.model.contract import Scenario

_BASE = re.compile(r"""(?m)^bdd_features_base_dir\s*=\s*["']?([^"'\s]+)""")
_SETTINGS = ("pytest.ini", "pytest.toml", "pyproject.toml", "tox.ini", "setup.cfg")


class _Use(Struct, frozen=True):
    """A call of `scenarios`, or with a `title`, a test under `@scenario`."""

    module: str
    features: tuple[str, ...]
    title: str | None = None
    test: str = ""


def feature_tests(texts: Texts, path: str, scenarios: Sequence[Scenario]) -> FeatureTests | None:
    if not (uses := [each for each in _uses(texts) if path in each.features]):
        return by_place("behave", path, scenarios) if steps_home(texts, path) else None
    titles = Counter(each.title for each in scenarios)
    # Of two scenarios with one title, pytest-bdd runs only one.
    alone = (each for each in scenarios if titles[each.title] == 1)
    return FeatureTests({each.name: [*_tests(texts, uses, each.title)] for each in alone})


def _tests(texts: Texts, uses: Sequence[_Use], title: str) -> Iterator[str]:
    written = [each for each in uses if each.title == title]
    yield from (f"{each.module}::{each.test}" for each in written)
    name = _test_name(title)
    for module in {each.module for each in uses if each.title is None} - {each.module for each in written}:
        loaded = {path for each in _uses(texts) if each.module == module for path in each.features}
        # Titles that give one name are told apart by a number, so all of those must pass.
        alike = sum(_test_names(texts.read(path))[name] for path in loaded)
        alike += len(re.findall(rf"(?m)^def {name}\(", texts.read(module)))
        yield from (f"{module}::{name}" + f"_{number}" * bool(number) for number in range(alike))


def _test_name(title: str) -> str:
    return "test_" + re.sub(r"^\d+_*", "", re.sub(r"\W", "", title.replace(" ", "_"))).lower()


@lru_cache(maxsize=4096)
def _test_names(feature: str) -> Counter[str]:
    try:
        scenarios = formats.read("gherkin", split_lines(feature), Path("a.feature")).scenarios
    except LineError:
        return Counter()
    return Counter(_test_name(each.title) for each in scenarios)


@lru_cache(maxsize=2)
def _uses(texts: Texts) -> list[_Use]:
    features = [path for path in texts.paths if path.endswith(".feature")]
    bases = [
        posixpath.join(posixpath.dirname(path), base)
        for path in texts.paths
        if posixpath.basename(path) in _SETTINGS
        for base in _BASE.findall(texts.read(path))
    ]

    def meant(module: str, written: str) -> Iterator[str]:
        for folder in (*bases, *map(str, PurePosixPath(module).parents)):
            place = posixpath.normpath(f"{folder or '.'}/{written}")
            if found := [path for path in features if place == "." or is_within(path, place)]:
                yield from found
                return

    modules = (path for path in texts.paths if path.endswith(".py") and "test" in posixpath.basename(path))
    return [
        _Use(module, tuple(path for each in written for path in meant(module, each)), title, test)
        for module in modules
        if "pytest_bdd" in (text := texts.read(module))
        for written, title, test in _calls(text)
    ]


def _calls(text: str) -> Iterator[tuple[list[str], str | None, str]]:
    try:
        body = ast.parse(text).body
    except (SyntaxError, ValueError, RecursionError):
        return
    names: dict[str, str] = {}

    def value(node: ast.AST) -> str:
        """The strings of an expression, as the parts of a path."""
        if isinstance(node, ast.Constant | ast.Name):
            return str(node.value) if isinstance(node, ast.Constant) else names.get(node.id, "")
        return "/".join(filter(None, map(value, ast.iter_child_nodes(node))))

    def arguments(node: ast.AST, function: str) -> list[str]:
        if not isinstance(node, ast.Call) or ast.unparse(node.func).rpartition(".")[2] != function:
            return []
        given = {each.arg: value(each.value) for each in node.keywords}
        return [
            *map(value, node.args),
            *(given[key] for key in ("feature_name", "scenario_name") if key in given),
        ]

    for node in body:
        if isinstance(node, ast.Assign):
            names[ast.unparse(node.targets[0])] = value(node.value)
        elif isinstance(node, ast.Expr):
            yield [*filter(None, arguments(node.value, "scenarios"))], None, ""
        elif isinstance(node, ast.FunctionDef):
            found = (arguments(each, "scenario") for each in node.decorator_list)
            yield from (([each[0]], each[1], node.name) for each in found if len(each) > 1 and each[0])


def steps_home(texts: Texts, feature: str) -> str | None:
    """The nearest folder above it that has behave's `steps/`."""
    return next((str(each) for each in PurePosixPath(feature).parents if each in _homes(texts)), None)


@lru_cache(maxsize=2)
def _homes(texts: Texts) -> set[PurePosixPath]:
    steps = (path for path in texts.paths if path.endswith(".py") and "steps/" in path)
    # behave gives step files its decorators without an import.
    used = (path for path in steps if re.search(r"\bbehave\b|\(context\b", texts.read(path)))
    folders = (PurePosixPath(path).parent for path in used if "pytest_bdd" not in texts.read(path))
    return {each.parent for each in folders if each.name == "steps"}
