"""The definitions of a source tree by name. A file is parsed only once a question leads to it."""

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

from owed.compare.calls import python_text
from owed.compare.calls.sites import FileCalls, words_in
from owed.languages.registry import suffix_of
from owed.languages.syntax.model import Definition

_FAMILIES = {"javascript": "script", "typescript": "script", "tsx": "script", "cpp": "c"}
# Every name that a file may define as a function or a type, and some more.
_MAY_DEFINE = {
    "python": (r"def[\s\\]+(\w+)", r"class[\s\\]+(\w+)"),
    "rust": (r"fn\s+(?:r#)?(\w+)", r"(?:struct|enum|macro_rules!)\s+(\w+)"),
}
# What follows a dot is never being defined in Go. Nor is a whole line of comment.
_GO_USES = re.compile(r"\.\w+|\n\t*//[^\n*]*")
_SCRIPT_ENDS = ("", ".ts", ".tsx", ".js", ".jsx", ".mjs", ".cjs", "/index.ts", "/index.js")


class File(FileCalls):
    def __init__(self, path: str, text: str) -> None:
        super().__init__(path, text)
        self.family = _FAMILIES.get(self.language or "", self.language or "")
        """Languages of one family call each other by name."""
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
        if self.language == "python" and not self.is_parsed:
            if name not in self._possible_functions:
                return False
            if name in self._sure_functions:
                return True
        return any(map(may_run, self.named(name)))

    def members(self, name: str) -> Iterator[tuple[str, ...]]:
        """The full names of those in a type or function, some twice. Stopping early may spare the parse."""
        if self.language == "python" and not self.is_parsed:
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
        return python_text.sure_functions(self.text)

    @cached_property
    def _possible_functions(self) -> set[str]:
        return python_text.possible_functions(self.text)


class Index:
    def __init__(self, files: Mapping[str, File], root_name: str, go_modules: Mapping[str, str]) -> None:
        self.files = files
        self._root_name = root_name
        self._go_modules = go_modules
        self._named: dict[tuple[str, str], list[Definition]] = {}
        self._declared: dict[tuple[str, str], list[Definition]] = {}
        # Freeing the syntax trees is a tenth of a search. A cycle leaves it to the collector, or the exit.
        self._itself = self

    @cached_property
    def holders(self) -> dict[str, list[File]]:
        """The files that may define each word."""
        holders: dict[str, list[File]] = {}
        for file in self.files.values():
            for word in _may_define(file):
                holders.setdefault(word, []).append(file)
        return holders

    def named(self, family: str, name: str) -> list[Definition]:
        if (family, name) not in self._named:
            self._named[family, name] = [
                each for file in self.holding(family, name) for each in file.named(name)
            ]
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

    def in_go_package(self, folder: str, name: str) -> list[Definition]:
        files = (file for file in self.holding("go", name) if posixpath.dirname(file.path) == folder)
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

    def module(self, importer: File, module: str) -> File | None:
        """The Python or JavaScript file that an import means, if it is here and there is no doubt."""
        folder = posixpath.dirname(importer.path)
        if importer.language != "python":
            base = posixpath.normpath(posixpath.join(folder, module))
            paths = [stem + end for stem in (base, base.removesuffix(".js")) for end in _SCRIPT_ENDS]
            found = (self.files[path] for path in paths if path in self.files)
            return next(found, None) if module.startswith(".") else None
        name = module.lstrip(".")
        if dots := len(module) - len(name):
            base = posixpath.normpath(posixpath.join(folder, *[".."] * (dots - 1), *name.split(".")))
            return self.files.get(posixpath.normpath(f"{base}/__init__.py")) or self.files.get(f"{base}.py")
        options = self._python_modules.get(name, [])
        if len(options) > 1:
            options = [file for file in options if posixpath.dirname(file.path) == folder]
        return options[0] if len(options) == 1 else None

    @cached_property
    def _python_modules(self) -> dict[str, list[File]]:
        """Any folder that is not itself a package may be on the import path."""
        modules: dict[str, list[File]] = {}
        for path, file in self.files.items():
            if suffix_of(path) == "py":
                parts = [self._root_name, *path.removesuffix(".py").split("/")]
                parts = parts[:-1] if parts[-1] == "__init__" else parts
                for start in range(len(parts)):
                    if not start or "/".join([*parts[1:start], "__init__.py"]) not in self.files:
                        modules.setdefault(".".join(parts[start:]), []).append(file)
        return modules

    def go_folder(self, package: str) -> str | None:
        for module, folder in sorted(self._go_modules.items(), reverse=True):
            if f"{package}/".startswith(f"{module}/"):
                return f"{folder}{package[len(module) :]}".strip("/")
        return None


def may_run(definition: Definition) -> bool:
    is_macro = definition.text.startswith("#") and re.search(r"\w\s*\(", definition.text) is not None
    return is_macro or definition.kind == "function"


def _may_define(file: File) -> set[str]:
    if file.family == "go":
        return set(words_in(_GO_USES.sub(" ", file.text)))
    if file.family not in _MAY_DEFINE:
        return set(words_in(file.text))
    words = {word for pattern in _MAY_DEFINE[file.family] for word in re.findall(pattern, file.text)}
    if file.language == "python":
        words.update(word for head in python_text.lambda_targets(file.text) for word in head[:1])
    return words
