"""A rebuild that somebody built before the gate ran, and whether its source has changed since."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from shutil import which

from owed.contract.corpus import folder_of as folder_of_corpus
from owed.languages.files import is_interpreter, is_test_side, role_of
from owed.languages.registry import all_names, folder_of, language_of
from owed.model.contract import Contract
from owed.ports.model import Program
from owed.repo.tree import Tree

_START_BYTES = 4096


def ignored_parts(tree: Tree, rebuild: Program) -> Iterator[Path]:
    """The files that git ignores among those that its command names, or a short shell script in it."""
    named = [Path(word) for word in rebuild.argv if word.startswith("/")]
    for script in tuple(named):
        if len(text := _start_of(script)) < _START_BYTES and re.match(r"#!.*sh\b", text):
            # `"$(dirname "$0")/bin/tool"` leaves the word `/bin/tool`.
            for word in re.findall(r"[\w./-]+", text):
                named += (Path(word), Path(os.path.normpath(f"{script.parent}/{word}")))
    for file in named:
        if file.is_relative_to(tree.root) and os.path.isfile(file):  # noqa: PTH113 - any word may come
            is_installed = "node_modules" in file.parts or (file.parent.parent / "pyvenv.cfg").exists()
            if file.relative_to(tree.root).as_posix() not in tree.files and not is_installed:
                yield file


def outdated(tree: Tree, contract: Contract, rebuild: Program) -> str | None:
    """Says which built file is older than which source file, if any is."""
    built = list(ignored_parts(tree, rebuild))
    first = which(rebuild.argv[0], path=rebuild.path)
    # With arguments, a program from elsewhere is a tool that starts the rebuild, such as `cargo run`.
    is_own = first and (len(rebuild.argv) == 1 or Path(first).is_relative_to(tree.root))
    if first and is_own and not is_interpreter(first) and "\0" in _start_of(Path(first)):
        built.append(Path(first))
    for file in built:
        name = file.relative_to(tree.root).as_posix() if file.is_relative_to(tree.root) else str(file)
        for source in _sources(tree, contract, file):
            # The dates of two committed files are those of the checkout.
            if name not in tree.blobs or source not in tree.blobs:
                with suppress(OSError):
                    if (tree.root / source).stat().st_mtime > file.stat().st_mtime:
                        return f"{name} is older than {source}"
    return None


def _sources(tree: Tree, contract: Contract, built: Path) -> list[str]:
    """A script is made from code of its own language, and any other program from compiled code."""
    others = [contract.path.parent / each.files for each in contract.scenarios if each.files]
    others += [folder_of_corpus(contract, glob) for each in contract.scenarios for glob in each.each]
    others += [tree.root / word for word in (contract.settings.original or "").split() if word[:2] == "./"]
    apart = tuple(f"{os.path.relpath(each.resolve(), tree.root)}/" for each in set(others))
    code = [
        path
        for path in tree.files
        if role_of(path) == "code" and not is_test_side(path) and not f"{path}/".startswith(apart)
    ]
    text = _start_of(built)
    if language := language_of(built.name, text):
        return [path for path in code if folder_of(language_of(path)) == folder_of(language)]
    if "\0" not in text:
        return []
    compiled = {folder for folder, names in all_names().items() if not names.interpreters}
    return [path for path in code if folder_of(language_of(path)) in compiled] or code


def _start_of(file: Path) -> str:
    with suppress(OSError, ValueError):
        if file.is_file():
            with file.open("rb") as opened:
                return opened.read(_START_BYTES).decode("latin-1")
    return ""
