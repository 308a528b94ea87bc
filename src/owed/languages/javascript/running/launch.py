"""Works out how the project starts its runner."""

import re
import shlex
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from owed.errors import OwedError
from owed.languages.javascript.running.sources import Framework, Package
from owed.languages.runners.command_line import ASSIGNMENT, read_command


class Request(Struct, frozen=True):
    """Some files to run, from `folder`, with the probes that lie in `probes`."""

    folder: Path
    package: Package
    files: Sequence[Path]
    probes: Path
    command: str | None
    env: Mapping[str, str]


class Launch(Struct, frozen=True):
    argv: Sequence[str]
    env: Mapping[str, str]
    node_options: str = ""


class Tool(Struct, frozen=True):
    """All that differs between the three runners."""

    framework: Framework
    launch: Callable[[Request], Launch]
    reports_end: bool = True


def installed(folder: Path, path: str) -> Path | None:
    """A file in the `node_modules` that Node would look in."""
    places = (above / "node_modules" / path for above in (folder, *folder.parents))
    return next((place for place in places if place.exists()), None)


def package_program(request: Request, name: str, options: Collection[str]) -> Launch:
    """The contract's command, or else the installed program with those `options` that `npm test` gives it."""
    if request.command:
        return from_command(request.command, request.folder)
    program = installed(request.folder, f".bin/{name}")
    if not program:
        where = request.package.folder or "the code root"
        raise OwedError(
            "missing-tool",
            f"{name} is not in node_modules: install the dependencies of {where}, or set `test_command`",
        )
    script = from_script(request.package, name, options)
    modules = "--experimental-vm-modules"
    node_options = modules if modules in request.package.test_script else ""
    return Launch([str(program), *script.argv], script.env, node_options)


def from_command(line: str, root: Path) -> Launch:
    command = read_command(line, root)
    words = command.words
    # npm keeps for itself the options that come before `--`.
    return Launch([*words, "--"] if words[0] == "npm" and "--" not in words else words, command.env)


def from_script(package: Package, marker: str, options: Collection[str]) -> Launch:
    """The variables and the `options` of the first test script that has the word `marker`.

    An option that ends in `=` takes a value.
    """
    for command in re.split(r"&&|\|\||;", package.test_script):
        try:
            words = shlex.split(command)
        except ValueError:
            continue
        if not any(word.rpartition("/")[2].removesuffix(".js") == marker for word in words):
            continue
        kept = []
        for word, following in zip(words, [*words[1:], ""], strict=True):
            if f"{word}=" in options:
                kept += [word, following]
            elif word in options or f"{word.partition('=')[0]}=" in options:
                kept.append(word)
        settings = (word.partition("=") for word in words if ASSIGNMENT.match(word) and "$" not in word)
        return Launch(kept, {name: value for name, _, value in settings})
    return Launch([], {})
