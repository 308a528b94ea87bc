"""Cargo's projects and targets, their source files, and the names by which selectors reach their tests."""

import os
import re
from collections.abc import Collection, Iterator
from functools import cache
from pathlib import Path

from msgspec import Struct

from owed.languages.runners.common import text_or_empty, with_lines
from owed.languages.runners.matching import Index, Matcher, grouped, path_tails, spellings
from owed.languages.runners.protocol import Batch, Query
from owed.repo.tree import Tree

MANIFEST = "Cargo.toml"
_FUNCTION = re.compile(r"\bfn\s+((?:r#)?\w+)")
_MODULE = re.compile(r'(?:#\[path\s*=\s*"([^"]+)"\]\s*(?:pub\S*\s+)?)?\bmod\s+(?:r#)?(\w+)\s*;')


class Target(Struct, frozen=True, kw_only=True):
    """A library, program or test file of one package."""

    package: str
    folder: str
    """The package's folder, relative to the code root, as `source` is."""
    kind: str
    name: str
    source: str
    harness: bool = True

    def test_id(self, test: str) -> str:
        return "::".join([*self._prefix, test])

    @property
    def _prefix(self) -> list[str]:
        return [self.package] if self.kind == "lib" else [self.package, self.name]

    @property
    def flags(self) -> list[str]:
        return ["--lib"] if self.kind == "lib" else [f"--{self.kind}={self.name}"]

    def is_in(self, package: str | None) -> bool:
        if package is None:
            return True
        name = package.partition("@")[0]
        return name.replace("-", "_") == self.package.replace("-", "_") or Path(package) == Path(self.folder)

    def spellings(self, test: str | None) -> Iterator[str]:
        inner = test.split("::") if test else []
        for prefix in {tuple(self._prefix), tuple(part.replace("-", "_") for part in self._prefix)}:
            yield from spellings([*prefix, *inner], ["::"] * (len(inner) + 1))
        if self.kind != "lib":
            for name in path_tails(self.source):
                yield name
                for segment in inner:
                    yield (name := f"{name}::{segment}")


def find_projects(tree: Tree) -> list[Path]:
    """The folders in which to start cargo: the root, else the topmost below it, else the nearest above."""
    if (tree.root / MANIFEST).is_file():
        return [tree.root]
    below = {(tree.root / path).parent for path in tree.files if path.endswith(f"/{MANIFEST}")}
    if below:
        return sorted(folder for folder in below if below.isdisjoint(folder.parents))
    for folder in (tree.root, *tree.root.parents):
        if (folder / MANIFEST).is_file():
            is_rust = folder == tree.root.parent or any(path.endswith(".rs") for path in tree.files)
            return [folder] if is_rust else []
        if (folder / ".git").exists():
            break
    return []


def bare_selector(selector: str) -> str:
    """A selector without the marks that Rust's own paths and cargo's filters allow around it."""
    return selector.removeprefix("crate::").removeprefix("::").removesuffix("::")


class Selection:
    """The batch's queries, ready to be matched against tests."""

    def __init__(self, batch: Batch) -> None:
        self._queries = Index((bare_selector(query.filter), query) for query in batch.timeouts)

    def covering(self, target: Target, test: str | None) -> list[Query]:
        """The queries that cover one test or, given none, the whole target."""
        return [
            query for query in self._queries.covering(target.spellings(test)) if target.is_in(query.package)
        ]

    @staticmethod
    def may_name(query: Query, words: Collection[str]) -> bool:
        """Whether the selector's last named segment is among the words of some source."""
        last = bare_selector(query.filter).removesuffix("::*").rpartition("::")[2].removeprefix("r#")
        return last in words or ("*" in last and bool(Matcher([last]).covering(words)))


class Sources:
    """Reads a target's files by following its `mod` lines. It guides evidence and never gives a pass."""

    def __init__(self, tree: Tree) -> None:
        self._root = tree.root
        self._files, self._functions = cache(self._read), cache(self._index)
        self.words = cache(lambda target: set(re.findall(r"\w+", "\n".join(self._files(target).values()))))

    def locate(self, target: Target, test: str) -> tuple[str | None, int | None]:
        """Where a test is defined, if only one place fits."""
        *modules, function = test.split("::")
        places = self._functions(target).get(function, [])
        if len(places) > 1:
            places = [
                (file, line) for file, line in places if Path(file.removesuffix("/mod.rs")).stem in modules
            ] or [place for place in places if place[0] == target.source]
        return places[0] if len(places) == 1 else (None, None)

    def _index(self, target: Target) -> dict[str, list[tuple[str, int]]]:
        files = self._files(target).items()
        return grouped(
            (found[1], (file, line)) for file, text in files for found, line in with_lines(_FUNCTION, text)
        )

    def _read(self, target: Target) -> dict[str, str]:
        files: dict[str, str] = {}
        waiting = [Path(target.source)]
        while waiting:
            path = waiting.pop()
            if (name := os.path.normpath(path)) in files:
                continue
            text = files[name] = text_or_empty(self._root / name)
            is_root = name == target.source or path.name == "mod.rs"
            folder = path.parent if is_root else path.with_suffix("")
            for written, module in _MODULE.findall(text):
                usual = [folder / f"{module}.rs", folder / module / "mod.rs"]
                waiting += [path.parent / written] if written else usual
        return files
