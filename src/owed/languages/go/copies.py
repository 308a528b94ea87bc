"""Whether a module's tests are built with another copy of one of the project's modules."""

import posixpath
import re
from collections.abc import Iterable, Iterator

from owed.languages.runners.builds import differs, nearest_folder
from owed.languages.runners.common import text_or_empty
from owed.repo.tree import Tree


def stale_code(tree: Tree, tests: Iterable[str]) -> Iterator[tuple[str, str]]:
    paths = (path for path in tree.files if posixpath.basename(path) == "go.mod")
    modules = {posixpath.dirname(path): text_or_empty(tree.root / path) for path in paths}
    if len(modules) < 2:
        return
    sources: dict[str | None, list[str]] = {}
    for path in tree.files:
        if path.endswith(".go") and not path.endswith("_test.go") and "/vendor/" not in f"/{path}":
            sources.setdefault(nearest_folder(path, modules), []).append(path)
    reasons = {home: next(_reasons(tree, home, modules, sources), None) for home in modules}
    for test in tests:
        if (home := nearest_folder(test, modules)) is not None and (reason := reasons[home]):
            yield test, reason


def _reasons(
    tree: Tree, home: str, modules: dict[str, str], sources: dict[str | None, list[str]]
) -> Iterator[str]:
    place = tree.root / home
    workspace = next((each for each in (place, *place.parents) if (each / "go.work").is_file()), None)
    is_workspace = tree.env.get("GOWORK", "on" if workspace else "off") != "off"
    for folder, text in modules.items():
        if folder == home or not (found := re.search(r'^module\s+"?([^\s"]+)', text, re.MULTILINE)):
            continue
        name = re.escape(found[1])
        if not re.search(rf"\s{name}\s+v\d(?!.*// indirect)", modules[home]):
            continue
        target = re.search(rf"\s{name}\s+(?:v\S+\s+)?=>\s*(\S+)", modules[home])
        if is_workspace or (target and (place / target[1]).resolve() == tree.root / folder):
            vendor = (workspace if is_workspace and workspace else place) / "vendor" / found[1]
            for path in sources.get(folder, ()):
                if differs(vendor / posixpath.relpath(path, folder or "."), tree.root / path):
                    yield f"the tests use an old copy of {path} in vendor/: run `go mod vendor`"
        # A module with code of its own may use a release of its neighbour on purpose.
        elif home not in sources:
            way = posixpath.relpath(folder or ".", home or ".")
            line = f"replace {found[1]} => {'' if way.startswith('..') else './'}{way}/"
            yield f"the tests are built with another copy of {found[1]}: put `{line}` in their go.mod"
