"""The languages. Each is a folder here, whose modules are imported when first needed."""

import re
from collections.abc import Mapping
from functools import cache
from importlib import import_module
from types import ModuleType

from msgspec import Struct

_FOLDERS = (
    "python",
    "rust",
    "go",
    "javascript",
    "java",
    "c",
    "generic",
)
TEST_HELPER = r"(?:^|/)(?:test[_-]?(?:utils?|helpers?|support|setup)|setup[_-]?tests?)"
"""The name of a helper of tests in any language, without its suffix."""
USER_CACHE = r"\$HOME/(?:\.cache|Library/Caches)"


class Names(Struct, frozen=True, kw_only=True):
    """What can be told of a language from names alone. A field that is one string is a regular expression."""

    suffixes: Mapping[str, str]
    """By the name of ast-grep's grammar, with spaces between them."""
    interpreters: Mapping[str, str] = {}
    """The grammar, by the program in a `#!` line."""
    manifests: tuple[str, ...] = ()
    """The files that make a folder a project."""
    build_files: str = ""
    """Code, whatever their suffix. In lower case."""
    installed: str = ""
    """Folders of other people's packages."""
    tests: str = ""
    test_support: str = ""
    """Helpers and data of tests, in any case."""
    runner_settings: str = ""
    loads_itself: str = ""
    """Files that a runner loads though no test asks for them."""
    tool_settings: str = ""
    """Code that configures a tool, and may rightly ask whether tests are running."""
    not_mutated: str = ""
    """Code that no test is expected to run."""
    package_file: str = ""
    """The file that is imported by its folder's name."""
    runner_variables: str = ""
    """What its test runners put into the environment."""
    inline_tests: bool = False
    """Whether any file of code may hold tests."""
    subtest: str = ""
    """The start of a test's name in which `/` leads to a subtest."""
    dependency_files: str = ""
    """A change to one may remove an installed package."""
    has_toolchain: bool = False
    """Whether its folder has a `toolchain.py` with a `TOOLCHAIN`."""
    has_meter: bool = False
    """Whether its folder has a `coverage.py` with a `METER`."""
    counter_variables: Mapping[str, str] = {}
    """Without them, a build for coverage complains or leaves files behind. `{}` is the counters' folder."""
    library: str = ""
    """What a contract puts before a library's name. Its folder then has a `library` with `command`."""
    driver: tuple[str, ...] = ()
    """Where the template of its driver goes, how that is built, and how it is started."""

    # Starting a program. The names of programs are without their versions.
    scripts: tuple[str, ...] = ()
    """Suffixes of the files that a command runs with no build."""
    entry_points: tuple[str, ...] = ()
    """The usual paths of a built program's main file."""
    script_runners: str = ""
    """Programs whose first argument is a script."""
    other_runners: str = ""
    """More programs that run code which is not their own."""
    needs_own_path: str = ""
    """The start of the names of programs that cannot be started through a link."""
    caches: str = ""
    """What its tools leave in a case. A group holds a tool's name, and exempts a port of that tool."""


@cache
def all_names() -> dict[str, Names]:
    """By folder."""
    return {folder: import_module(f"owed.languages.{folder}").NAMES for folder in _FOLDERS}


@cache
def _grammars() -> dict[str, str]:
    suffixes = (item for names in all_names().values() for item in names.suffixes.items())
    return {suffix: grammar for grammar, listed in suffixes for suffix in listed.split()}


def suffix_of(path: str) -> str:
    _, dot, suffix = path.rpartition("/")[2].rpartition(".")
    return suffix.lower() if dot else ""


def language_of(path: str, text: str = "") -> str | None:
    """The name of a file's grammar, by its suffix or else its `#!` line."""
    if suffix := suffix_of(path):
        return _grammars().get(suffix)
    known = {program: name for names in all_names().values() for program, name in names.interpreters.items()}
    interpreter = re.match(rf"#!.*?({'|'.join(known)})[\d.]*\s", text)
    return known[interpreter[1]] if interpreter else None


@cache
def folder_of(grammar: str | None) -> str:
    return next((folder for folder, names in all_names().items() if grammar in names.suffixes), "generic")


@cache
def load(folder: str, module: str) -> ModuleType:
    return import_module(f"owed.languages.{folder}.{module}")


def library_module(language: str) -> ModuleType:
    return load(next(folder for folder, names in all_names().items() if names.library == language), "library")


@cache
def any_language(field: str, flags: int = 0) -> re.Pattern[str]:
    """One pattern for a field of every language's `Names`."""
    return re.compile("|".join(filter(None, (getattr(each, field) for each in all_names().values()))), flags)
