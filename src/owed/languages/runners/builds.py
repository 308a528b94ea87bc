"""Runs a project's build when its files may have changed, and tells output that has fallen behind them."""

import os
import re
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from owed import process
from owed.languages.files import role_of
from owed.languages.runners.common import broken, ending
from owed.languages.runners.protocol import BUILD_SECONDS
from owed.model.facts import Record
from owed.phrases import one_line
from owed.repo.tree import Tree

_NOT_OURS = re.compile(
    r"(?:^|/)(?:fixtures?|testdata|examples?|samples?|vendor|third[_-]party|extern\w*|deps)(?:/|$)"
)


def build(
    command: str, tree: Tree, *, package: str | None = None, env: Mapping[str, str] | None = None
) -> process.Finished:
    """The contract's `build:`, or what the package in the folder `package` runs before its tests."""
    env = env or tree.env
    if (last := tree.builds.get(package)) and last[0] == _state(command, tree, env):
        return last[1]
    folder = tree.root / (package or "")
    finished = process.run(["/bin/sh", "-c", command], cwd=folder, env=env, timeout=BUILD_SECONDS)
    tree.builds[package] = _state(command, tree, env), finished
    return finished


def build_failure(
    command: str, tree: Tree, *, package: str | None = None, env: Mapping[str, str] | None = None
) -> Record | None:
    """Builds, and gives the record that stands for every test if that fails."""
    try:
        finished = build(command, tree, package=package, env=env)
    except process.CannotStartError as error:
        return broken("the tests", error.message, cause="build")
    if finished.ok:
        return None
    how = "did not finish" if finished.timed_out else f"failed ({ending(finished)})"
    reason = f"the build `{one_line(command)}` {how}, so no test ran"
    return broken("the tests", reason, finished.text, "build")


def differs(copy: Path, source: Path) -> bool:
    """False if there is no copy."""
    try:
        return copy.read_bytes().splitlines() != source.read_bytes().splitlines()
    except OSError:
        return False


def is_older(output: Path, source: Path) -> bool:
    """By `ctime` too, since an installer may give its files an old date."""
    try:
        status = output.stat()
        return max(status.st_mtime_ns, status.st_ctime_ns) < source.stat().st_mtime_ns
    except OSError:
        return False


def drop_outdated(tree: Tree, outputs: Iterable[Path]) -> None:
    """A tool that goes by dates misses a file that arrived with an old one, so its outputs are removed."""
    dates = {file: file.stat().st_mtime_ns for file in outputs}
    built = max(dates.values(), default=0)
    stamps = (_stamp(f"{tree.root}/{path}") for path in tree.files if dates and role_of(path) == "code")
    if any(stamp and stamp[2] <= built < stamp[3] for stamp in stamps):
        for file in dates:
            file.unlink(missing_ok=True)


def top_folders(tree: Tree, manifests: Collection[str]) -> list[str]:
    """The outermost folders with one of these files, except samples and other people's code."""
    named = (path.rpartition("/") for path in tree.files if path.endswith(tuple(manifests)))
    folders = {folder for folder, _, name in named if name in manifests and not _NOT_OURS.search(folder)}
    return sorted(each for each in folders if nearest_folder(each, folders - {each}) is None)


def outdated(output: str, source: str) -> str:
    return f"the test uses {output}, which is older than {source}: build it again, or set `build:`"


def nearest_folder(path: str, folders: Collection[str]) -> str | None:
    return max((each for each in folders if not each or path.startswith(f"{each}/")), key=len, default=None)


def _state(command: str, tree: Tree, env: Mapping[str, str]) -> int:
    stamps = tuple((path, _stamp(f"{tree.root}/{path}")) for path in tree.files)
    return hash((command, frozenset(env.items()), stamps))


def _stamp(file: str) -> tuple[int, ...]:
    try:
        status = os.stat(file)  # noqa: PTH116 - a Path for each of many thousand files is slow
    except OSError:
        return ()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
