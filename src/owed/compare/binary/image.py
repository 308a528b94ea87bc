"""A linked program as it would stand in memory: what is at an address, and what it is called.

Its ELF file is read all at once, so that damage shows here and nowhere later.
"""

import hashlib
import io
import struct
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Literal

from elftools.elf.elffile import ELFFile
from msgspec import Struct

from owed.errors import OwedError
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


_MACHINES: dict[str, Machine] = {"EM_X86_64": "x86-64", "EM_AARCH64": "aarch64"}
_KINDS: dict[int, Literal["function", "ifunc", "data"]] = {1: "data", 2: "function", 10: "ifunc"}
_WRITE, _ALLOC, _EXECUTE, _TLS = 0x1, 0x2, 0x4, 0x400
_RELATIVE, _IRELATIVE, _COPY = (8, 1027), (37, 1032), (5, 1024)
_ABSOLUTE, _THREAD_LOCAL = 0xFFF1, 6


def load(path: Path) -> Image:
    try:
        content = path.read_bytes()
    except OSError as error:
        raise OwedError(
            "unreadable-file", f"{path} cannot be read: {error.strerror}. Check the path."
        ) from error
    try:
        return _image(path, content)
    except OwedError:
        raise
    except Exception as error:  # pyelftools answers damage with errors of every type
        raise OwedError(
            "damaged-binary", f"{path} is a damaged ELF file ({error}). Build it or copy it again."
        ) from error


def _image(path: Path, content: bytes) -> Image:
    elf: Any = ELFFile(io.BytesIO(content))
    machine = _machine(path, elf)
    parts = list(elf.iter_sections())
    if not parts:
        raise OwedError(
            "stripped-binary", f"{path} is stripped of its section table. Use a build that is not stripped."
        )
    sections = [_section(part, content) for part in parts if part["sh_flags"] & (_ALLOC | _TLS) == _ALLOC]
    tables = {
        index: list(_symbols(part, parts, content))
        for index, part in enumerate(parts)
        if part["sh_type"] in ("SHT_SYMTAB", "SHT_DYNSYM")
    }
    entries = [entry for table in tables.values() for entry in table if entry[0]]
    symbols, by_name = _named(entries)
    return Image(
        path=path,
        sha256=hashlib.sha256(content).hexdigest(),
        machine=machine,
        fixed=elf["e_type"] == "ET_EXEC",
        stripped=not any(part["sh_type"] == "SHT_SYMTAB" for part in parts),
        sections=sections,
        symbols=symbols,
        by_name=by_name,
        imports=frozenset(name for name, _, start, _ in entries if start is None),
        pointers=_pointers(parts, tables, sections, content),
    )


def _machine(path: Path, elf: Any) -> Machine:
    if elf["e_machine"] not in _MACHINES or elf.elfclass != 64 or not elf.little_endian:
        name = str(elf["e_machine"]).removeprefix("EM_")
        order = "little" if elf.little_endian else "big"
        raise OwedError(
            "unsupported-binary",
            f"{path} is for {name} ({elf.elfclass}-bit, {order}-endian). "
            "Only 64-bit little-endian x86-64 and AArch64 are read: use such a build, or the source.",
        )
    if elf["e_type"] not in ("ET_EXEC", "ET_DYN"):
        raise OwedError(
            "unsupported-binary",
            f"{path} is not a linked program or shared library, so its calls have no targets. "
            "Link it first, for example with `cc -shared`.",
        )
    return _MACHINES[elf["e_machine"]]


def _bytes(part: Any, content: bytes) -> bytes:
    if part["sh_type"] == "SHT_NOBITS":
        return b""
    if part["sh_offset"] + part["sh_size"] > len(content):
        raise ValueError(f"section {part.name!r} goes past the end of the file")
    return content[part["sh_offset"] : part["sh_offset"] + part["sh_size"]]


def _section(part: Any, content: bytes) -> Section:
    flags = part["sh_flags"]
    constant = not flags & _WRITE or part.name.startswith((".data.rel.ro", ".got"))
    return Section(
        part.name, part["sh_addr"], part["sh_size"], _bytes(part, content), bool(flags & _EXECUTE), constant
    )


_Entry = tuple[str, int, int | None, int]
"""Name, type, address (None if it is defined elsewhere) and size."""


def _symbols(part: Any, parts: list[Any], content: bytes) -> Iterator[_Entry]:
    # Unpacked directly: pyelftools takes seconds over the tables of a large library.
    names = _bytes(parts[part["sh_link"]], content)
    for at, info, _, section, value, size in struct.iter_unpack("<IBBHQQ", _bytes(part, content)):
        name = names[at : names.index(0, at)].decode(errors="backslashreplace").partition("@")[0]
        if not name.isprintable():
            name = name.encode("unicode_escape").decode()
        yield name, 0 if section == _ABSOLUTE else info & 0xF, value if section else None, size


def _named(entries: list[_Entry]) -> tuple[list[Symbol], dict[str, list[Symbol]]]:
    at: dict[int, Symbol] = {}
    by_name: dict[str, list[Symbol]] = {}
    for name, kind, start, size in sorted(entries, key=_plainest):
        if start is None or kind not in _KINDS or (_KINDS[kind] == "data" and not size):
            continue
        symbol = at.setdefault(start, Symbol(name, start, size, _KINDS[kind]))
        if symbol.kind != "data" and symbol not in by_name.setdefault(name, []):
            by_name[name].append(symbol)
    return [at[start] for start in sorted(at)], by_name


def _plainest(entry: _Entry) -> tuple[bool, bool, bool, int, str]:
    name, kind, _, size = entry
    return _KINDS.get(kind) != "ifunc", not size, name.startswith("_"), len(name), name


def _pointers(
    parts: list[Any], tables: dict[int, list[_Entry]], sections: list[Section], content: bytes
) -> dict[int, Pointer]:
    pointers: dict[int, Pointer] = {}
    for part in parts:
        if part["sh_type"] == "SHT_RELR":
            for slot in (relocation["r_offset"] for relocation in part.iter_relocations()):
                held = b"".join(each.read(slot, 8) for each in sections if 0 <= slot - each.start < each.size)
                pointers[slot] = Pointer(address=int.from_bytes(held, "little"))
        elif part["sh_type"] == "SHT_RELA" and part["sh_flags"] & _ALLOC:
            for slot, kind, index, addend in struct.iter_unpack("<QIIq", _bytes(part, content)):
                if kind in _RELATIVE or kind in _IRELATIVE:
                    pointers[slot] = Pointer(address=addend, chosen_at_load=kind in _IRELATIVE)
                elif not index:
                    pointers[slot] = Pointer()
                elif kind not in _COPY:
                    name, symbol_type, start, _ = tables[part["sh_link"]][index]
                    here = None if start is None or symbol_type == _THREAD_LOCAL else start + addend
                    pointers[slot] = Pointer(name, here, addend)
    return pointers
