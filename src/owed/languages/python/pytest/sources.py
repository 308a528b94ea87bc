"""Which selectors a file seems to define, read from its text: for files that cannot be imported."""

import re
from collections.abc import Iterable, Iterator

from owed.languages.python.pytest.naming import is_within, spelled
from owed.languages.runners.matching import Matcher
from owed.languages.runners.reading import text_or_empty
from owed.repo.tree import Tree

_DEFINITION = re.compile(r"^([ \t]*)(?:async[ \t]+)?(def|class)[ \t]+(\w+)", re.MULTILINE)


def is_test_file(path: str) -> bool:
    name = path.rpartition("/")[2]
    return name.endswith("_test.py") or (name.startswith("test") and name.endswith(".py"))


def seem_defined(tree: Tree, files: Iterable[str], selectors: Iterable[str], within: str = "") -> set[str]:
    names = (name for file in files for name in _definitions(tree, file) if is_within(name, within))
    spellings = {spelling for name in names for spelling in spelled(name)}
    # A class may inherit a test and a module may import one, so naming the holder is enough.
    heads = {selector: selector.partition("[")[0] for selector in selectors}
    holders = {selector: _holder(head, within) for selector, head in heads.items()}
    found = Matcher([*heads.values(), *holders.values()]).covering(spellings)
    return {selector for selector in heads if heads[selector] in found or holders[selector] in found}


def _holder(selector: str, within: str) -> str:
    return selector if "::" in within or "*" in selector else selector.rpartition("::")[0] or selector


def _definitions(tree: Tree, file: str) -> Iterator[str]:
    yield file
    enclosing: list[tuple[int, str]] = []
    for indent, kind, name in _DEFINITION.findall(text_or_empty(tree.root / file)):
        enclosing = [each for each in enclosing if each[0] < len(indent)]
        yield "::".join([file, *(outer for _, outer in enclosing), name])
        if kind == "class":
            enclosing.append((len(indent), name))
