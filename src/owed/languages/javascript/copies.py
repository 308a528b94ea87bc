"""Whether a test file leads to built output, or to an installed copy, that has fallen behind the sources."""

import json
import posixpath
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from owed.languages.files import is_test_side
from owed.languages.runners.builds import differs, is_older, outdated
from owed.languages.runners.common import from_json, text_or_empty
from owed.repo.tree import Tree

_OUTPUTS = ("dist", "build", "lib", "out")
_SCRIPT = re.compile(r"(?<!\.d)\.[cm]?[jt]sx?$")
_IMPORT = re.compile(r"""(?:\bfrom|\brequire\(|\bimport\(?)\s*["']([^"'\n]+)["']""")
_OUTPUT_PATH = re.compile(r"""["'`]((?:\.\.?/)*(?:{})/[\w./-]+\.[cm]?js)["'`]""".format("|".join(_OUTPUTS)))
_ALIASES = re.compile(r"(?:^|/)(?:vite|vitest|jest)\.[\w.]+$|(?:^|/)tsconfig[\w.]*\.json$")


def stale_code(tree: Tree, tests: Iterable[str]) -> Iterator[tuple[str, str]]:
    own = set(tree.files)
    manifests = [path for path in tree.files if posixpath.basename(path) == "package.json"]
    stale = dict(each for path in manifests for each in _stale_places(tree, own, path))
    for test in tests if stale else ():
        if reason := next((stale[each] for each in _reached(tree, own, test) if each in stale), None):
            yield test, reason


def _stale_places(tree: Tree, own: set[str], manifest: str) -> Iterator[tuple[str, str]]:
    """By `./path`, or by the name under which they are imported."""
    folder = posixpath.dirname(manifest)
    fields = from_json(text_or_empty(tree.root / manifest), dict[str, object]) or {}
    name, entry = fields.get("name"), json.dumps(fields.get("exports") or fields.get("main"))
    prefix = posixpath.join(folder, "")
    scripts = [
        path
        for path in tree.files
        if path.startswith(prefix) and _SCRIPT.search(path) and not is_test_side(path)
    ]
    sources = [path for path in scripts if path.startswith(f"{prefix}src/")]
    for output in _OUTPUTS if sources and not tree.builds else ():
        built = [file for file in (tree.root / folder / output).rglob("*js") if file.is_file()]
        if not built or any(path.startswith(f"{prefix}{output}/") for path in own):
            continue
        # The newest, since a compiler leaves alone the files that it need not write again.
        newest = max(built, key=lambda file: file.stat().st_mtime_ns)
        if newer := next((path for path in sources if is_older(newest, tree.root / path)), None):
            reason = outdated(f"{prefix}{output}/", newer)
            yield f"./{prefix}{output}", reason
            if f"{output}/" in entry and "src/" not in entry:
                yield f"./{folder or '.'}/", reason
                if isinstance(name, str) and not _is_aliased(tree, name):
                    yield name, reason
    # A package with `exports` finds itself by its name.
    if not isinstance(name, str) or (not folder and "exports" in fields):
        return
    for copy in (f"{prefix}node_modules/{name}", f"node_modules/{name}"):
        place = tree.root / copy
        if not place.is_dir() or place.resolve() == tree.root / folder:
            continue
        edited = (path for path in scripts if differs(place / path.removeprefix(prefix), tree.root / path))
        if (path := next(edited, None)) and not _is_aliased(tree, name):
            fix = "link the package, or install it again in `build:`"
            yield name, f"the test imports {copy}, which differs from {path}: {fix}"


def _is_aliased(tree: Tree, name: str) -> bool:
    """The runner's settings may lead the name to the sources."""
    word = name.partition("/")[0]
    texts = (text_or_empty(tree.root / path) for path in tree.files if _ALIASES.search(path))
    mapped = text_or_empty(tree.root / "package.json").partition('"moduleNameMapper"')[2]
    return any(word in text for text in (mapped, *texts))


def _reached(tree: Tree, own: set[str], test: str) -> Iterator[str]:
    """What the test and its helpers import or start, and every folder above that."""
    files = [test]
    for file in files:
        text = text_or_empty(tree.root / file)
        for target in _IMPORT.findall(text):
            if not target.startswith("."):
                yield "/".join(target.split("/")[: 1 + target.startswith("@")])
                continue
            path = posixpath.normpath(posixpath.join(posixpath.dirname(file), target))
            yield f"./{path}/"
            yield from _with_parents(path)
            named = (
                path,
                *(path.removesuffix(".js") + end for end in (".js", ".ts", "/index.js", "/index.ts")),
            )
            files += [each for each in named if each in own and each not in files and is_test_side(each)]
        for target in _OUTPUT_PATH.findall(text):
            for start in Path(file).parents:
                if (tree.root / start / target).is_file():
                    yield from _with_parents(posixpath.normpath(start / target))


def _with_parents(path: str) -> Iterator[str]:
    return (f"./{each}" for each in (path, *Path(path).parents))
