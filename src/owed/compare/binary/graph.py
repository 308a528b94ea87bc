"""A binary's call graph. A function is decoded only when the search reaches it."""

from owed.compare.binary.body import Describer, read_body
from owed.compare.binary.image import Image, Symbol
from owed.compare.binary.instructions import Reference
from owed.compare.calls.search import Call, Calls, Unresolved
from owed.errors import OwedError
from owed.languages.c.language import is_plain_import


class BinaryGraph:
    def __init__(self, image: Image) -> None:
        self._image = image
        self._known: dict[str, Calls] = {}
        self._behind: dict[Reference, list[str]] = {}

    def find(self, name: str) -> list[str]:
        image = self._image
        if found := image.functions(name):
            return [image.unique_name(function) for function in found]
        if name in image.imports:
            return [self._imported(name)]
        if image.stripped:
            raise OwedError(
                "unknown-function",
                f"{image.path} is stripped, and neither exports nor imports {name}. "
                "Use a build that is not stripped.",
            )
        return []

    def calls(self, node: str) -> Calls:
        if node not in self._known:
            found = self._image.functions(node)
            self._known[node] = self._read(found[0]) if found else Calls()
        return self._known[node]

    def _imported(self, name: str) -> str:
        """A static function may share its name with one from a library."""
        return f"{name}@import" if name in self._image.by_name else name

    def _functions_behind(self, reference: Reference) -> list[str]:
        symbol = self._image.symbol_at(reference.address)
        if symbol and symbol.kind == "data":
            reference = Reference(symbol.start)
        if reference not in self._behind:
            describer = Describer(self._image, seeks_function=True)
            describer.describe(reference)
            self._behind[reference] = describer.functions
        return self._behind[reference]

    def _read(self, function: Symbol) -> Calls:
        image = self._image
        if function.kind == "ifunc":
            return Calls(unresolved=(Unresolved("code that is chosen at load time", f"{function.start:#x}"),))
        body = read_body(image, function)
        unresolved = list(body.unresolved)
        unresolved += [
            (at, f"the imported `{to.name}` may call back")
            for at, to in body.callees.items()
            if not (to.function or is_plain_import(to.name))
        ]
        for each in body.code:
            if each.why_unknown:
                unresolved.append((each.address, each.why_unknown))
            if each.address in body.callees:
                continue
            # A library that is handed a function may call it, out of our sight.
            unresolved += [
                (each.address, f"takes the address of {name}")
                for reference in each.data
                for name in self._functions_behind(reference)
            ]
        return Calls(
            tuple(
                Call(image.unique_name(to.function) if to.function else self._imported(to.name), f"{at:#x}")
                for at, to in body.callees.items()
            ),
            tuple(Unresolved(reason, f"{at:#x}") for at, reason in sorted(unresolved)),
        )
