"""`ctest` builds nothing, so it may run programs that have fallen behind their sources."""

import os
import re
from pathlib import Path

from owed.languages.runners.builds import is_older, outdated
from owed.languages.runners.common import text_or_empty
from owed.repo.tree import Tree


def stale_build(tree: Tree, command: str) -> str | None:
    """Of the build folder that the command names. Asked after the run, since the command may build."""
    words = re.split(r"""[\s;&|=()"']+""", command)
    builds = None in tree.builds or {"--build", "make", "ninja"}.intersection(words)
    if builds or tree.is_copy or "ctest" not in map(os.path.basename, words):
        return None
    folders = [tree.root / word for word in words if word]
    own = {str(tree.root / path) for path in tree.files}
    for folder in folders if any(map(_is_build, folders)) else [tree.root]:
        cache = text_or_empty(folder / "CMakeCache.txt") if _is_build(folder) else ""
        home = re.search(r"^CMAKE_HOME_DIRECTORY:\w+=(.*)", cache, re.MULTILINE)
        if not home:
            continue
        for built in folder.glob("**/CMakeFiles/*.dir/**/*.o"):
            for source in own.intersection(map(os.path.normpath, _sources(home[1], folder, built))):
                if is_older(built, Path(source)) and not _is_left_over(built):
                    return outdated(os.path.relpath(built, tree.root), os.path.relpath(source, tree.root))
    return None


def _is_build(folder: Path) -> bool:
    return os.path.isfile(folder / "CMakeCache.txt")  # noqa: PTH113 - a long word must not raise


def _sources(home: str, folder: Path, built: Path) -> list[str]:
    """The file that the object is named after, and its headers if the compiler's list was kept."""
    inside = re.sub(r"CMakeFiles/[^/]+\.dir/", "", str(built.relative_to(folder))).replace("__/", "../")
    listed = re.findall(r"(?:\\ |\S)+", text_or_empty(Path(f"{built}.d")))
    return [f"{home}/{inside.removesuffix('.o')}", *(each.replace("\\ ", " ") for each in listed)]


def _is_left_over(built: Path) -> bool:
    """No build would renew the object of a source or a target that has been taken out."""
    target = next(each for each in built.parents if each.parent.name == "CMakeFiles")
    top = next(each for each in target.parents if _is_build(each))
    is_listed = str(target) in text_or_empty(top / "CMakeFiles/TargetDirectories.txt")
    rules = text_or_empty(target / "build.make") or text_or_empty(top / "build.ninja")
    return not is_listed or str(built.relative_to(target.parent)) not in rules
