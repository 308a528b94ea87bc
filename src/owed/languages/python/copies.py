"""Whether pytest ran the project's sources, or a copy or a build of them that has fallen behind."""

import os
import posixpath
import re
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from owed.languages.python.environments import find_environment
from owed.languages.python.naming import is_within
from owed.languages.python.toolchain import SOURCE_FOLDERS, snapshots
from owed.languages.runners.builds import differs, is_older, outdated
from owed.repo.tree import Tree

_MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg")
# Names that any program has, and files that a build fills in.
_NOT_COPIES = re.compile(r"^(?:__main__|conftest|sitecustomize|_*version_*)\.py$")
_FIX = "install the project as editable (`pip install -e .`), or set `build:`"


def stale_code(tree: Tree, tests: Collection[str], modules: Mapping[str, str]) -> str | None:
    """`modules` are the files that the run of `tests` imported, by name."""
    own = set(tree.files)
    projects = {posixpath.dirname(path) for path in own if posixpath.basename(path) in _MANIFESTS}
    tested = {folder for folder in projects if any(is_within(test, folder) for test in tests)}
    installed = dict(_installed(tree, tested, modules))
    for copy, source in installed.items():
        # A build may fill in a file, so only a later edit counts.
        if differs(copy, source) and is_older(copy, source):
            return _another_copy(copy, source.relative_to(tree.root))
    for name, file in modules.items():
        copy, stem = Path(file), name.replace(".", "/")
        inside = file.removeprefix(f"{tree.root}/")
        if file.endswith(".so") and inside != file and not tree.builds:
            sources = (inside.partition(f"{stem}.")[0] + stem + suffix for suffix in (".pyx", ".c", ".cpp"))
            for path in sources:
                if path in own and is_older(copy, tree.root / path):
                    return outdated(inside, path)
        elif file.endswith(".py") and inside not in own and copy not in installed:
            path = f"{stem}/__init__.py" if copy.name == "__init__.py" else f"{stem}.py"
            if not _NOT_COPIES.search(copy.name) and file.endswith(f"/{path}"):
                for found in own.intersection(_sources(file, path, projects, tested)):
                    if differs(copy, tree.root / found):
                        return _another_copy(copy, found)
    return None


def _sources(file: str, path: str, projects: set[str], tested: set[str]) -> Iterator[str]:
    """Of a project that the tests do not belong to, a release may be used on purpose: a checkout is not."""
    for project in projects:
        for folder in SOURCE_FOLDERS:
            source = posixpath.join(project, folder, path)
            if project in tested or (project and file.endswith(f"/{source}")):
                yield source


def _installed(tree: Tree, tested: set[str], modules: Mapping[str, str]) -> Iterator[tuple[Path, Path]]:
    """Each file that was installed from the project and may have run, with its source."""
    sites = {"".join(file.partition("/site-packages/")[:2]) for file in modules.values()}
    if environment := find_environment(tree.root, tree.env):
        sites.update(f"{each}/" for each in environment.glob("lib/*/site-packages"))
    loaded = set(modules.values())
    for site in (Path(each) for each in sorted(sites) if each.endswith("/")):
        for origin, sources in snapshots(site, tree.root):
            is_tested = os.path.relpath(origin, tree.root) in {each or "." for each in tested}
            for path, source in sources.items():
                # Tests that never import their project may run its installed program.
                is_program = is_tested and path.partition("/")[0].removesuffix(".py") not in modules
                if str(site / path) in loaded or is_program:
                    yield site / path, source


def _another_copy(copy: Path, source: object) -> str:
    return f"the tests ran {copy}, which differs from {source}: {_FIX}"
