"""The tests that Go source defines. An event counts only for one of these, since a test can print events."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from owed.languages.runners.matching import path_tails
from owed.languages.runners.reading import text_or_empty
from owed.repo.tree import Tree

_TOKEN = re.compile(
    r"""//[^\n]*|/\*.*?\*/|`[^`]*`|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"""
    r"|\bfunc\s+((?:Test|Fuzz|Example)(?![a-z])\w*)\s*\((?!\s*\w*\s*\*\w*\.?M\b)",
    re.DOTALL,
)
_MODULE = re.compile(r'^\s*module\s+\(?\s*"?([^\s"]+)', re.MULTILINE)
_CONSTRAINT = re.compile(r"^//(?:go:build| \+build) ", re.MULTILINE)
_OUTPUT = re.compile(r"//\s*(?:unordered )?output:", re.IGNORECASE)
_PLATFORM = re.compile(
    r"_(?:aix|android|darwin|dragonfly|freebsd|illumos|ios|js|linux|netbsd|openbsd|plan9|solaris|wasip1"
    r"|windows|zos|386|amd64|arm|arm64|loong64|mips(?:64)?(?:le)?|ppc64(?:le)?|riscv64|s390x|wasm)_test\.go$"
)


class Package(Struct, frozen=True):
    module: Path
    """The folder of its go.mod, or the code root when there is none."""
    folder: str
    """Relative to the code root."""
    import_path: str
    has_module: bool = True

    def test_id(self, name: str) -> str:
        if self.folder == "." and not self.has_module:
            # The folder's name is this checkout's alone, and a contract must not rest on it.
            return name
        return f"{self.import_path if self.folder == '.' else self.folder}::{name}"

    def is_in(self, wanted: str | None) -> bool:
        """Whether `Package:` names it: by folder, by the end of its import path, or with `/...` above it."""
        if wanted is None:
            return True
        name = os.path.normpath(wanted.removesuffix("..."))
        if wanted.endswith("..."):
            return name == "." or any(f"{own}/".startswith(f"{name}/") for own in self._names)
        if wanted.startswith("."):
            return name == self.folder
        return any(f"/{own}".endswith(f"/{name}") for own in self._names)

    @property
    def _names(self) -> tuple[str, str]:
        return self.folder, self.import_path


class Test(Struct, frozen=True):
    package: Package
    name: str
    file: str
    line: int
    is_conditional: bool
    """Go may rightly leave it out: it has a build constraint, or is an example with no output."""

    @property
    def id(self) -> str:
        return self.package.test_id(self.name)

    def spellings(self, name: str) -> Iterator[str]:
        """The ways to write this test or, as `name`, one of its subtests."""
        levels = name.split("/")
        paths = ["/".join(levels[: depth + 1]) for depth in range(len(levels))]
        for first in range(len(levels)):
            yield from ("/".join(levels[first : last + 1]) for last in range(first, len(levels)))
        folder = self.package.folder
        homes = {
            *path_tails(folder),
            *path_tails(self.package.import_path),
            *path_tails(self.file),
            f"./{folder}",
        }
        for home in homes - {".", "./."}:
            yield home
            yield from (f"{home}{joiner}{path}" for joiner in ("::", ".") for path in paths)
        yield from (str(parent) for parent in Path(folder).parents if parent.name)


def find_tests(tree: Tree) -> list[Test]:
    packages: dict[str, Package] = {}
    tests: list[Test] = []
    for file in tree.files:
        if not file.endswith("_test.go") or any(map(_is_ignored, file.split("/"))):
            continue
        folder = file.rpartition("/")[0] or "."
        if folder not in packages:
            packages[folder] = _package(tree.root, folder)
        text = text_or_empty(tree.root / file)
        constrained = bool(_PLATFORM.search(file) or _CONSTRAINT.search(text))
        line, seen = 1, 0
        for found in _TOKEN.finditer(text):
            if name := found[1]:
                line, seen = line + text.count("\n", seen, found.start()), found.start()
                silent = name.startswith("Example") and not _OUTPUT.search(text[seen:].partition("\n}")[0])
                tests.append(Test(packages[folder], name, file, line, constrained or silent))
    return tests


def _is_ignored(part: str) -> bool:
    return part in ("testdata", "vendor") or part.startswith(("_", "."))


def _package(root: Path, folder: str) -> Package:
    path = root / folder
    for module in (path, *path.parents):
        if found := _MODULE.search(text_or_empty(module / "go.mod")):
            return Package(module, folder, "/".join([found[1], *path.relative_to(module).parts]))
    return Package(root, folder, path.name, has_module=False)
