"""Files that look like tests, settings or data, and that the product has begun to load."""

import posixpath
import re
from collections.abc import Collection, Iterator, Sequence

from owed.checks.base.versions import Versions, text_of

_PYTHON = re.compile(r"^\s*(?:from\s+([\w.]+)\s+)?import\s+(\([^)]*|[\w., *]+)", re.MULTILINE)
_RELATIVE = re.compile(
    r"""(?:\bfrom|\bimport|\brequire)[\s(]*["'](\.[^"']*)|(?:\binclude!\(|#\[path\s*=)\s*"([^"]+)"""
)
_GO = re.compile(r'^\s*(?:import[\s(]*)?(?:[\w.]+\s+)?"([\w./-]+)"', re.MULTILINE)
_ENDING = re.compile(r"(?:/__init__|/index)?\.\w+$")


def borrowed(versions: Versions, product: Sequence[str]) -> dict[str, str]:
    """The changed files that new imports lead to from `product`, each with a file that loads it."""
    found: dict[str, str] = {}
    others, waiting = set(versions.changed).difference(product), list(product)
    while waiting and others:
        path = waiting.pop()
        new = set(_loaded(path, text_of(versions.present(path))))
        if not any(_is_meant(other, path, new) for other in others):
            continue
        if path not in found:
            new.difference_update(_loaded(path, text_of(versions.approved(path))))
        # `import utils` means the product's own module, if it has one.
        rest = [each for each in versions.tree.files if each not in others]
        new = {name for name in new if not any(_is_meant(each, path, [name]) for each in rest)}
        for other in sorted(each for each in others if _is_meant(each, path, new)):
            others.remove(other)
            found[other] = path
            waiting.append(other)
    return found


def _loaded(path: str, text: str) -> Iterator[str]:
    """What a file imports, as paths without their endings."""
    if path.endswith(".py"):
        for package, names in _PYTHON.findall(text):
            modules = [package, *(f"{package}.{name}" for name in re.findall(r"[\w.]+", names))]
            yield from (module.strip(".").replace(".", "/") for module in modules)
    elif path.endswith(".go"):
        yield from _GO.findall(text)
    else:
        # What is compiled for tests only is not the product's.
        for script, rust in _RELATIVE.findall(re.sub(r"#\[cfg\(test\)\][^;]*;", "", text)):
            target = posixpath.normpath(posixpath.join(posixpath.dirname(path), script or rust))
            yield from (target, _ENDING.sub("", target))


def _is_meant(path: str, loader: str, names: Collection[str]) -> bool:
    if loader.endswith(".go"):
        is_built = path.endswith(".go") and not path.endswith("_test.go")
        return is_built and any(name.endswith(f"/{posixpath.dirname(path)}") for name in names)
    stem = _ENDING.sub("", path)
    if loader.endswith(".py"):
        return path.endswith(".py") and any(f"/{stem}".endswith(f"/{name}") for name in names)
    return stem in names
