"""The definitions of a source tree by name. A file is parsed only once a question leads to it."""

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

from owed.compare.calls.sites import FileCalls
from owed.languages.syntax.calls import Locate, words_in
from owed.languages.syntax.model import Definition


class File(FileCalls):
    def __init__(self, path: str, text: str) -> None:
        super().__init__(path, text)
        self.harmless: set[tuple[str, ...]] = set()
        """Calls that were found to lead nowhere, in any function of this file that only calls the name."""

    @cached_property
    def by_name(self) -> dict[str, list[Definition]]:
        table: dict[str, list[Definition]] = {}
        for definition in self.definitions:
            table.setdefault(definition.names[-1], []).append(definition)
        return table

    def named(self, name: str) -> Sequence[Definition]:
        return self.by_name.get(name, ())

    def has_runnable(self, name: str) -> bool:
        if self.rules.possible_functions and not self.is_parsed:
            if name not in self._possible_functions:
                return False
            if name in self._sure_functions:
                return True
        return any(map(may_run, self.named(name)))

    def members(self, name: str) -> Iterator[tuple[str, ...]]:
        """The full names of those in a type or function, some twice. Stopping early may spare the parse."""
        if self.rules.possible_functions and not self.is_parsed:
            yield from ((owner, name) for owner in self._sure_functions.get(name, ()))
        yield from (each.names for each in self.named(name) if len(each.names) > 1)

    @cached_property
    def assigned_members(self) -> set[str]:
        return set(re.findall(r"\.([\w$#]++) = ", self.text))

    @cached_property
    def baseless(self) -> set[str]:
        """The classes that have no base."""
        return set(re.findall(r"class (?=([\w$]+)\s*(?:\{|:\s*\n))", self.text))

    @property
    def is_parsed(self) -> bool:
        return "definitions" in vars(self)

    @cached_property
    def _sure_functions(self) -> dict[str, list[str]]:
        return self.rules.sure_functions(self.text)

    @cached_property
    def _possible_functions(self) -> set[str]:
        return self.rules.possible_functions(self.text) if self.rules.possible_functions else set()


class Index:
    def __init__(self, files: Mapping[str, File], root_name: str, manifests: Mapping[str, str]) -> None:
        self.files = files
        self._root_name = root_name
        self._manifests = manifests
        self._locators: dict[str, Locate] = {}
        self._named: dict[tuple[str, str], list[Definition]] = {}
        self._declared: dict[tuple[str, str], list[Definition]] = {}
        # Freeing the syntax trees is a tenth of a search. A cycle leaves it to the collector, or the exit.
        self._itself = self

    @cached_property
    def holders(self) -> dict[str, list[File]]:
        """The files that may define each word."""
        holders: dict[str, list[File]] = {}
        for file in self.files.values():
            for word in set(file.rules.may_define(file.text)):
                holders.setdefault(word, []).append(file)
        return holders

    def named(self, family: str, name: str) -> list[Definition]:
        if (family, name) not in self._named:
            files = self.holding(family, name)
            self._named[family, name] = [each for file in files for each in file.named(name)]
        return self._named[family, name]

    def has_member(self, family: str, name: str) -> bool:
        """Of some type in the tree. A field, too, may hold a function."""
        return any(any(file.members(name)) for file in self._cheapest(family, name))

    def has_runnable(self, family: str, name: str) -> bool:
        return any(file.has_runnable(name) for file in self._cheapest(family, name))

    def _cheapest(self, family: str, name: str) -> list[File]:
        """The files that are parsed already, and then the smallest."""
        files = self.holding(family, name)
        return sorted(files, key=lambda file: (not file.is_parsed, len(file.text)))

    def visible(self, file: File, name: str) -> Sequence[Definition]:
        """Those that a file can name with no import."""
        return self.named(file.family, name) if file.rules.scope == "global" else file.named(name)

    def in_package(self, family: str, folder: str, name: str) -> list[Definition]:
        files = (file for file in self.holding(family, name) if posixpath.dirname(file.path) == folder)
        return [each for file in files for each in file.named(name)]

    def holding(self, family: str, name: str) -> Iterator[File]:
        words = words_in(name)
        files = self.holders.get(words[0], ()) if words else ()
        return (file for file in files if family in ("", file.family))

    def declared(self, family: str, name: str) -> list[Definition]:
        """The functions of this name, with every prototype."""
        if (family, name) not in self._declared:
            files = (file for file in self.holders.get(name, ()) if file.family == family)
            self._declared[family, name] = [
                each
                for file in files
                for each in file.declarations
                if each.names[-1] == name and each.kind == "function"
            ]
        return self._declared[family, name]

    def locate(self, importer: File, module: str) -> str | None:
        """The file or folder that an import means, if it is here and is unambiguous."""
        family = importer.family
        if family not in self._locators:
            self._locators[family] = importer.rules.locator(self.files, self._root_name, self._manifests)
        return self._locators[family](importer.path, module)


def may_run(definition: Definition) -> bool:
    is_macro = definition.text.startswith("#") and re.search(r"\w\s*\(", definition.text) is not None
    return is_macro or definition.kind == "function"
