"""A linked program as it would stand in memory: what is at an address, and what it is called."""

from bisect import bisect_right
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from msgspec import Struct

from owed.phrases import first_names

Machine = Literal["x86-64", "aarch64"]


class Section(Struct, frozen=True):
    name: str
    start: int
    size: int
    content: bytes
    executable: bool
    constant: bool

    def read(self, address: int, size: int) -> bytes:
        return self.content[address - self.start : address - self.start + size]


class Symbol(Struct, frozen=True):
    name: str
    start: int
    size: int
    kind: Literal["function", "ifunc", "data"]


class Pointer(Struct, frozen=True):
    """What the loader writes into a slot: the address of `name`, or `address` where that is in this file."""

    name: str = ""
    address: int | None = None
    addend: int = 0
    chosen_at_load: bool = False


class Image(Struct, frozen=True):
    path: Path
    sha256: str
    machine: Machine
    fixed: bool
    """Loaded at one address only, so a plain number in its code may be an address."""
    stripped: bool
    sections: list[Section]
    symbols: list[Symbol]
    """In address order, and one for each address: the plainest of its aliases."""
    by_name: dict[str, list[Symbol]]
    """Functions, under every alias."""
    imports: frozenset[str]
    pointers: dict[int, Pointer]

    def section_at(self, address: int) -> Section | None:
        return next((each for each in self.sections if 0 <= address - each.start < each.size), None)

    def symbol_at(self, address: int) -> Symbol | None:
        index = bisect_right(self.symbols, address, key=lambda symbol: symbol.start)
        if index and address - self.symbols[index - 1].start < max(self.symbols[index - 1].size, 1):
            return self.symbols[index - 1]
        return None

    def function_at(self, address: int) -> Symbol | None:
        symbol = self.symbol_at(address)
        return symbol if symbol and symbol.start == address and symbol.kind != "data" else None

    def functions(self, name: str) -> list[Symbol]:
        """Those that a name, an address or `name@address` may mean."""
        if name in self.by_name:
            return self.by_name[name]
        label, _, address = name.rpartition("@")
        try:
            found = self.function_at(int(address, 16)) if address.lower().startswith("0x") else None
        except ValueError:
            return []
        return [found] if found and (not label or found in self.by_name.get(label, ())) else []

    def unique_name(self, function: Symbol) -> str:
        shared = len(self.by_name[function.name]) > 1
        return f"{function.name}@{function.start:#x}" if shared else function.name

    def pointer_at(self, address: int) -> Pointer | None:
        if address in self.pointers or not self.fixed or address % 8:
            return self.pointers.get(address)
        section = self.section_at(address)
        value = int.from_bytes(section.read(address, 8), "little") if section else 0
        return Pointer(address=value) if value and self.section_at(value) else None


def listed(addresses: Iterable[int]) -> str:
    return first_names([f"{address:#x}" for address in sorted(set(addresses))], 8)
