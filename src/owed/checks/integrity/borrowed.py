"""Files that look like tests, settings or data, and that the product has begun to load."""

import posixpath
import re
from collections.abc import Collection, Iterator, Sequence

from owed.checks.base.versions import Versions
from owed.languages.protocol import language_for, languages
from owed.languages.versions import text_of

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
    if modules := language_for(path).imported_modules:
        yield from modules(text)
        return
    # An included file may have any name, so its language is not known.
    for included in (each for language in languages() for each in language.included_files(text)):
        target = posixpath.normpath(posixpath.join(posixpath.dirname(path), included))
        yield from (target, _ENDING.sub("", target))


def _is_meant(path: str, loader: str, names: Collection[str]) -> bool:
    language = language_for(loader)
    return language.is_imported(path, names) if language.imported_modules else _ENDING.sub("", path) in names
