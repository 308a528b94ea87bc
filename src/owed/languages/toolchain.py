"""`Toolchain`: what the gate asks of a language's tools. Every run loads them, so they import little."""

import os
import re
import shutil
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Literal

from owed.languages.registry import all_names, load
from owed.model.contract import Settings
from owed.repo.relocation import Relocation
from owed.repo.tree import Tree

Where = Literal["own", "ignored", "above"]
"""A folder holds some of the project's files, is ignored by git, or lies above the repository."""
# What a `test_command` or a build may use in any project.
_PROGRAMS = ("java", "cc", "sh")
# These differ between two terminals, or between a terminal and a hook, and say nothing about the project.
_SESSION = re.compile(
    r"_|(?:OLD)?PWD|SHLVL|COLUMNS|LINES|(?:COLOR)?TERM|(?:GPG_)?TTY|STY|WINDOW(?:ID)?|PS[0-4]|LS_?COLORS"
    r"|(?:GIT_)?(?:PAGER|EDITOR)|VISUAL|CLAUDECODE|AI_AGENT|SECURITYSESSIONID|VIRTUAL_ENV_PROMPT|PRE_COMMIT"
    r"|GIT_(?:AUTHOR_\w+|INDEX_FILE|PREFIX|EXEC_PATH|ASKPASS|DIR|WORK_TREE)|XDG_(?:SESSION_\w+|VTNR|SEAT)"
    r"|(?:I?TERM|TERMINAL|TMUX|ZELLIJ|KITTY|WEZTERM|ALACRITTY|GHOSTTY|KONSOLE|GNOME_TERMINAL|VTE|WT|SSH|DBUS"
    r"|VSCODE|CLAUDE|CODEX|CURSOR|STARSHIP|ATUIN|DIRENV|XPC)(?:_\w+)?"
)


class Toolchain:
    """A language's tools: what they install, and what a scratch copy needs for them."""

    folder = ""
    """Its folder in `languages`, by which `model.runners` names its runners."""
    suffixes: tuple[str, ...] = ()
    """Its runners are not even imported unless the project has such a file."""
    works_from_below = False
    """Whether they are still asked when no runner is found, since a manifest may lie above the code root."""
    programs: tuple[str, ...] = ()
    missing_package: tuple[str, ...] = ()
    """What its errors say just before the name of a package that is not installed."""
    shared_variables: tuple[str, ...] = ()
    """These name downloads and caches that go by content, which a copy shares with the project."""
    caches: tuple[str, ...] = ()
    """Names that are left out of a copy."""
    lock_files: tuple[str, ...] = ()
    """Builds rewrite these, so those of a workspace above the repository are copied, not linked."""
    files_with_paths: tuple[str, ...] = ()
    """Ignored files in which the project's path is replaced by the copy's."""
    cached_by_second: tuple[str, ...] = ()
    """Suffixes of sources that count as unchanged if they have the same size and the same whole second."""

    installs_in: tuple[str, ...] = ()
    """Names of the folders, inside a project, that hold installed packages."""
    found_by_name = "(?!)"
    """A pattern for the files that its tools load because of their name, even if git ignores them."""

    def installed(self, root: Path, home: Path, programs: Mapping[str, Path]) -> Iterable[Path]:
        """The places that change when a package is installed. `programs` are those on `PATH`."""
        return ()

    def manages(self, folder: Path, where: Where) -> bool:
        """Whether the folder holds its packages or builds, so that `mirror` replaces plain copying."""
        return False

    def mirror(self, folder: Path, copy: Path, moved: Relocation) -> None:
        """By default the copy goes without the folder."""

    def set_up_copy(
        self, tree: Tree, files: Iterable[str], moved: Relocation, scratch: Path
    ) -> AbstractContextManager[dict[str, str]]:
        """Lasts as long as the filled copy, and gives the variables to set. `files` are the repository's."""
        return nullcontext({})

    def prepare_command(self, tree: Tree, scratch: Path, env: dict[str, str]) -> None:
        """Edits the variables of a `test_command` that may be of any language."""

    def stale_code(self, tree: Tree, tests: Iterable[str]) -> Iterable[tuple[str, str]]:
        """The test files that run another copy of the project's code, or an old build of it, and why."""
        return ()

    def respell(self, classname: str, name: str, spellings: set[str], own_names: set[str]) -> set[str]:
        """The spellings of a test in a JUnit report, corrected if its class is one of this language's."""
        return spellings

    def future_entry_point(self, root: Path, paths: Sequence[str]) -> str | None:
        """Where an unwritten program will start, given the project's paths that its command names."""
        return None


@cache
def toolchains() -> tuple[Toolchain, ...]:
    folders = (folder for folder, names in all_names().items() if names.has_toolchain)
    return tuple(load(folder, "toolchain").TOOLCHAIN for folder in folders)


def environment_digest(root: Path, settings: Sequence[Settings]) -> str:
    """Of how a run that starts now would be set up: its variables, and which tools it would find."""
    variables = {name: value for name, value in os.environ.items() if not _SESSION.fullmatch(name)}
    # Git puts its own folder first for its hooks.
    path = (each for each in os.get_exec_path() if Path(each).name != "git-core" and os.path.isdir(each))  # noqa: PTH112
    variables["PATH"] = os.pathsep.join(dict.fromkeys(path))
    places = list(map(str, installation(root, settings)))
    return sha256(ascii((sorted(variables.items()), places)).encode()).hexdigest()


def installation(root: Path, settings: Sequence[Settings]) -> list[Path]:
    """The programs that a run may start, and the places that change when a package is installed."""
    names = [*_PROGRAMS, *(name for each in toolchains() for name in each.programs)]
    lines = {line for each in settings for line in (each.rebuild, each.test_command, each.build) if line}
    names += sorted(word for line in lines for word in _words(line)[:1] if "/" not in word)
    programs = {name: Path(found).absolute() for name in names if (found := shutil.which(name))}
    home = Path(os.environ.get("HOME", root))
    places = (place for each in toolchains() for place in each.installed(root, home, programs))
    return list(dict.fromkeys((*programs.values(), *places)))


def named_files(root: Path, settings: Sequence[Settings]) -> list[str]:
    """The programs that contracts name by path. They may be built, or lie outside the repository."""
    words: list[str] = []
    for each in settings:
        words += (*_words(each.rebuild or ""), *_words(each.test_command or "")[:1])
    return [word for word in words if "/" in word and not os.path.isdir(root / word)]  # noqa: PTH112


def _words(line: str) -> list[str]:
    return [word.strip("'\"") for word in line.split()]
