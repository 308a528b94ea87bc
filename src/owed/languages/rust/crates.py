"""Resolving a Rust path, `crate_name::module::Item::method`, by following `mod` and `pub use`."""

import posixpath
import re
import tomllib
from collections.abc import Iterator

from msgspec import Struct

from owed.languages.rust.syntax import exports
from owed.languages.syntax.model import Definition, Resolution
from owed.languages.syntax.references import Sources, nearest, unreadable_mention
from owed.state.decoding import decode

_Path = tuple[str, ...]
_MOD = re.compile(r'(?:#\[path\s*=\s*"([^"]+)"\][^;{}]*?)?\bmod\s+(?:r#)?(\w+)\s*;')
_EXPORTED_MACRO = re.compile(r"(?:\s*(?:#\[|//).*\n)*?\s*#\[macro_export")


class _Crate(Struct):
    """Everything by its path from the crate's root."""

    files: dict[str, _Path] = {}
    items: dict[_Path, list[Definition]] = {}
    exports: dict[_Path, list[_Path]] = {}
    """What each `pub use` points at, as written. A glob is under the name `*`."""


class Crates:
    """The crates of a tree. One is read when a path first names it."""

    def __init__(self, sources: Sources) -> None:
        self._sources = sources
        self._roots: dict[str, list[str]] = {}
        self._read: dict[str, _Crate] = {}
        for path in sources.tree.files:
            if posixpath.basename(path) == "Cargo.toml":
                for name, root in self._targets(path):
                    self._roots.setdefault(name.replace("-", "_"), []).append(root)

    def resolve(self, reference: str) -> Resolution:
        first, *rest = (name.strip().removeprefix("r#") for name in reference.replace("-", "_").split("::"))
        crates = list(self._roots) if first == "crate" else [first] if first in self._roots else []
        if not crates:
            similar = tuple("::".join((name, *rest)) for name in nearest(first, self._roots))
            return Resolution("missing", reason=f"the project has no crate {first}", nearest=similar)
        if not rest:
            return Resolution("found")
        matches = [found for crate in crates for found in self._lookup(crate, tuple(rest), set())]
        if matches:
            return Resolution.among(list(dict.fromkeys(matches)))
        for path in (path for crate in crates for path in self._crate(crate).files):
            if unreadable := unreadable_mention(self._sources[path], rest[-1]):
                return unreadable
        known = ("::".join((first, *names)) for crate in crates for names in self._crate(crate).items)
        reason = f"{first} does not define {'::'.join(rest)}"
        return Resolution("missing", reason=reason, nearest=tuple(nearest(reference, known)))

    def _targets(self, manifest: str) -> Iterator[tuple[str, str]]:
        try:
            settings = tomllib.loads(decode(self._sources.tree.read(manifest)))
            package = settings["package"]["name"]
            library = settings.get("lib", {})
            targets = [
                (library.get("name", package), library.get("path", "src/lib.rs")),
                (package, "src/main.rs"),
                *((binary["name"], binary["path"]) for binary in settings.get("bin", ()) if "path" in binary),
            ]
            folder = posixpath.dirname(manifest)
            roots = [(str(name), posixpath.normpath(posixpath.join(folder, path))) for name, path in targets]
        except (tomllib.TOMLDecodeError, KeyError, TypeError, AttributeError):
            return  # A workspace's manifest, a template or a broken fixture: it names no crate.
        yield from (target for target in roots if target[1] in self._sources.paths)
        binaries = re.compile(re.escape(posixpath.join(folder, "src/bin/")) + r"([^/]+?)(?:/main)?\.rs")
        if folder_files := [path for path in self._sources.tree.files if "src/bin/" in path]:
            yield from ((match[1], match[0]) for match in map(binaries.fullmatch, folder_files) if match)

    def _crate(self, name: str) -> _Crate:
        if name not in self._read:
            self._read[name] = _Crate()
            for root in self._roots[name]:
                self._add(self._read[name], root, (), posixpath.dirname(root))
        return self._read[name]

    def _add(self, crate: _Crate, path: str, module: _Path, folder: str) -> None:
        """Take in a file, and those that it declares, which lie in `folder`."""
        if path in crate.files or path not in self._sources.paths:
            return
        crate.files[path] = module
        source = self._sources[path]
        for found in source.definitions:
            # An exported macro is named from the crate's root, wherever it is written.
            at_root = found.kind == "other" and _EXPORTED_MACRO.match(found.text)
            crate.items.setdefault(found.names[-1:] if at_root else module + found.names, []).append(found)
        for export in exports(source.root):
            crate.exports.setdefault((*module, *export.scope, export.name), []).append(export.target)
        # By text, so that a `mod` inside `cfg_if!` and its like is followed too.
        for match in _MOD.finditer(source.text):
            at = match.start(2)
            if source.is_comment_or_string(at):
                continue
            around = [found for found in source.definitions if found.body and at in found.body]
            names = (*(around[-1].names if around else ()), match[2])
            below = posixpath.join(folder, *names)
            if match[1]:
                base = posixpath.dirname(below if around else path)
                moved = posixpath.normpath(posixpath.join(base, match[1]))
                self._add(crate, moved, module + names, posixpath.dirname(moved))
            else:
                self._add(crate, f"{below}.rs", module + names, below)
                self._add(crate, f"{below}/mod.rs", module + names, below)

    def _lookup(self, name: str, names: _Path, seen: set[tuple[str, _Path]]) -> list[Definition]:
        # Exports may form a cycle, or one that lengthens the path at each turn.
        if (name, names) in seen or len(names) > 16:
            return []
        seen.add((name, names))
        crate = self._crate(name)
        if found := crate.items.get(names) or self._methods(crate, names):
            return found
        for index in range(len(names)):
            module = names[:index]
            named = [target + names[index + 1 :] for target in crate.exports.get(names[: index + 1], ())]
            globbed = [target + names[index:] for target in crate.exports.get((*module, "*"), ())]
            for target in named + globbed:
                if found := self._lookup(*self._absolute(name, module, target), seen):
                    return found
        return []

    @staticmethod
    def _methods(crate: _Crate, names: _Path) -> list[Definition]:
        """An `impl` may stand in another module than its type, if that has no type of the same name."""
        if not any(found.kind == "type" for found in crate.items.get(names[:-1], ())):
            return []
        return [
            found
            for path, definitions in crate.items.items()
            if path[-2:] == names[-2:] and path[:-1] not in crate.items
            for found in definitions
        ]

    def _absolute(self, name: str, module: _Path, target: _Path) -> tuple[str, _Path]:
        if target[:1] == ("crate",):
            return name, target[1:]
        if target and target[0] in self._roots and (*module, target[0]) not in self._crate(name).items:
            return target[0], target[1:]
        while target[:1] in (("self",), ("super",)):
            module, target = (module[:-1] if target[0] == "super" else module), target[1:]
        return name, module + target
