"""Node's packages. A copy gets a `node_modules` with its own workspace packages and caches."""

import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path

from msgspec import Struct

from owed.languages.runners.common import from_json, text_or_empty
from owed.languages.toolchain import Toolchain, Where
from owed.repo.relocation import Relocation, children
from owed.repo.tree import Tree

_CACHES = frozenset({".cache", ".tmp", ".vite", ".vite-temp", ".vitest"})


class _Manifest(Struct, frozen=True, rename="camel"):
    dependencies: dict[str, object] = {}
    peer_dependencies: dict[str, object] = {}


class NodeToolchain(Toolchain):
    folder = "javascript"
    suffixes = (".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx", "package.json")
    programs = ("node",)
    missing_package = (
        "(?:Cannot|Could not) find (?:module|package)",
        "Failed to (?:load url|resolve import)",
    )
    shared_variables = ("npm_config_cache",)
    lock_files = ("package-lock.json",)
    installs_in = ("node_modules",)
    found_by_name = r".*\.(?:test|spec|config)\.[cm]?[jt]sx?|\.(?:mocha|babel|npm|nvm)rc.*"

    def installed(self, root: Path, home: Path, programs: Mapping[str, Path]) -> Iterable[Path]:
        # Node looks in every folder above, and a workspace keeps its packages there.
        above = (each for folder in root.parents if (each := folder / "node_modules").is_dir())
        return (
            place for each in (root / "node_modules", *above) for place in (each, each / ".package-lock.json")
        )

    def stale_code(self, tree: Tree, tests: Iterable[str]) -> Iterable[tuple[str, str]]:
        from owed.languages.javascript.copies import stale_code

        return stale_code(tree, tests)

    def manages(self, folder: Path, where: Where) -> bool:
        return where != "own" and folder.name == "node_modules"

    def mirror(self, folder: Path, copy: Path, moved: Relocation) -> None:
        copy.mkdir()
        packages: dict[str, Path] = {}
        for entry in children(folder):
            if entry.name == ".bin":
                moved.programs(entry, copy / entry.name)
            elif entry.name.startswith("@") and entry.is_dir():
                (copy / entry.name).mkdir()
                packages.update((f"{entry.name}/{each.name}", each) for each in children(entry))
            elif entry.name not in _CACHES:
                packages[entry.name] = entry
        local = {name for name, place in packages.items() if _is_local(place, moved)}
        dependents = _dependents(packages, local)
        for name, place in packages.items():
            if name in local:
                (copy / name).symlink_to(moved.of(place.resolve()))
            elif place.is_file():
                shutil.copy2(place, copy / name)
            elif name in dependents and not place.is_symlink():
                # Node looks for dependencies from where a package really is, and would find the project's.
                shutil.copytree(place, copy / name, symlinks=True)
            else:
                (copy / name).symlink_to(place)


TOOLCHAIN = NodeToolchain()


def _is_local(package: Path, moved: Relocation) -> bool:
    if not package.is_symlink():
        return False
    real = package.resolve()
    return real.is_relative_to(moved.top) and "node_modules" not in real.relative_to(moved.top).parts


def _dependents(packages: dict[str, Path], local: set[str]) -> set[str]:
    """The installed packages that lead to a local one."""
    needs: dict[str, set[str]] = {}
    for name, place in packages.items() if local else ():
        if manifest := from_json(text_or_empty(place / "package.json"), _Manifest):
            needs[name] = {*manifest.dependencies, *manifest.peer_dependencies}
    found = set(local)
    while more := {name for name, needed in needs.items() if needed & found} - found:
        found |= more
    return found - local
