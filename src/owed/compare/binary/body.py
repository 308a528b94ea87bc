"""One function's instructions: every way that control leaves it, and what the addresses in it hold.

An address is described in words that stay the same when it moves.
"""

import hashlib
import json
import re

from msgspec import Struct

from owed.compare.binary import aarch64, x86
from owed.compare.binary.image import Image, Pointer, Section, Symbol
from owed.compare.binary.instructions import Instruction, Reference, disassemble

_COLD = re.compile(r"\.cold(\.\d+)?$")
_STUB_BYTES = 24
_SERIAL = re.compile(r"\.\d+$")  # the compiler numbers static variables across the whole file
_TEXT = re.compile(r"[^\x00-\x06\x0e-\x1a\x1c-\x1f\x7f]*")
_DEEPEST = 8


class Callee(Struct, frozen=True):
    name: str
    function: Symbol | None = None
    """None if another file defines it."""


class Body(Struct, frozen=True):
    code: list[Instruction]
    """Without padding, which depends on where the function stands."""
    inner: dict[int, int]
    """By the address of a jump that stays inside: the index of the instruction that it goes to."""
    callees: dict[int, Callee]
    unresolved: list[tuple[int, str]]


def read_body(image: Image, function: Symbol) -> Body:
    pieces, unresolved = [function], []
    code: list[Instruction] = []
    index_of: dict[int, int] = {}
    for piece in pieces:
        decoded = _instructions(image, piece.start, piece.size)
        if not decoded or not _whole(image, piece):
            unresolved.append((piece.start, "code whose extent the file does not give"))
        first = len(code)
        for each in decoded:
            index_of[each.address] = len(code)
            if each.mnemonic != "nop":
                code.append(each)
            # The compiler moves unlikely branches out into `name.cold`. They are still this function.
            part = image.symbol_at(each.target) if each.target is not None else None
            if part and _COLD.search(part.name) and part not in pieces:
                pieces.append(part)
        if decoded and (len(code) == first or code[-1].flow in ("next", "branch")):
            unresolved.append((decoded[-1].address, "code that runs on past the function's end"))
    inner, callees = {}, {}
    for each in code:
        if each.flow in ("jump", "branch") and each.target is not None and each.target in index_of:
            inner[each.address] = index_of[each.target]
        elif each.flow not in ("next", "stop"):
            callee = _callee(image, each)
            if isinstance(callee, Callee):
                callees[each.address] = callee
            else:
                unresolved.append((each.address, callee))
    return Body(code, inner, callees, unresolved)


def _whole(image: Image, function: Symbol) -> bool:
    section = image.section_at(function.start)
    return section is not None and len(section.read(function.start, function.size)) == function.size


def _instructions(image: Image, start: int, size: int) -> list[Instruction]:
    section = image.section_at(start)
    code = list(disassemble(image.machine, section.read(start, size), start)) if section else []
    return x86.annotate(image, code) if image.machine == "x86-64" else aarch64.annotate(code)


def _callee(image: Image, each: Instruction) -> Callee | str:
    """Or why there is none."""
    if each.flow == "undecodable":
        return "undecodable bytes"
    verb = "call" if each.flow == "call" else "jump"
    if each.target is None:
        return _through(image, each.slot) or f"an indirect {verb}"
    return callee_at(image, each.target) or f"a {verb} to unnamed code"


def callee_at(image: Image, address: int) -> Callee | None:
    """The function that starts here, or that the PLT stub here stands for."""
    if function := image.function_at(address):
        return Callee(function.name, function)
    section = image.section_at(address)
    if section is None or not section.name.startswith((".plt", ".iplt")):
        return None
    leaving = (each for each in _instructions(image, address, _STUB_BYTES) if each.flow != "next")
    return _through(image, next((each.slot for each in leaving), None))


def _through(image: Image, slot: int | None) -> Callee | None:
    """Only the GOT is trusted: any other pointer may be changed as the program runs."""
    section = image.section_at(slot) if slot is not None else None
    if slot is None or section is None or not section.name.startswith(".got"):
        return None
    pointer = image.pointer_at(slot)
    if pointer is None:
        return None
    if pointer.address is None:
        return Callee(pointer.name) if pointer.name else None
    function = image.function_at(pointer.address)
    if function is None or (pointer.chosen_at_load and function.kind != "ifunc"):
        return None
    return Callee(pointer.name or function.name, function)


class Describer:
    """Describes one reference, and notes what it met on the way."""

    def __init__(self, image: Image, *, seeks_function: bool = False) -> None:
        self._image = image
        self._seeks_function = seeks_function
        """Look inside variables too, and stop at the first function."""
        self._seen: set[int] = set()
        self._depth = 0
        self.why_unknown = ""
        self.functions: list[str] = []
        """Those whose address the reference gives away."""

    def describe(self, reference: Reference) -> str:
        image, address = self._image, reference.address
        section, symbol = image.section_at(address), image.symbol_at(address)
        if section is None:
            return self._unnamed("an address outside every section")
        if symbol and symbol.kind == "data":
            offset = f"+{address - symbol.start}" if address != symbol.start else ""
            return _SERIAL.sub("", symbol.name) + offset + self._content(symbol, section)
        if section.executable and not reference.width:
            callee = callee_at(image, address)
            self.functions.append(callee.name if callee else "unnamed code")
            return callee.name if callee else self._unnamed("the address of unnamed code")
        if reference.width and (words := self._words(section, address, reference.width)) and section.constant:
            return f"={words}"
        if not section.constant:
            return self._unnamed("a variable without a name")
        text = None if reference.indexed else _string(section, address)
        return text or self._unnamed("data of unknown length")

    def _unnamed(self, why_unknown: str) -> str:
        self.why_unknown = why_unknown
        return "<unnamed>"

    def _content(self, symbol: Symbol, section: Section) -> str:
        """A constant's value is part of the function that uses it. A variable's is not."""
        if symbol.start in self._seen or not (section.constant or self._seeks_function):
            return ""
        self._seen.add(symbol.start)
        words = self._words(section, symbol.start, symbol.size)
        return f"={words}" if len(words) <= 64 else f"=sha256:{hashlib.sha256(words.encode()).hexdigest()}"

    def _words(self, section: Section, start: int, size: int) -> str:
        content = section.read(start, size)
        words, done = [], 0
        for offset in range(-start % 8, len(content) - 7, 8):
            if self._seeks_function and self.functions:
                break
            if pointer := self._image.pointer_at(start + offset):
                words += [content[done:offset].hex(), f"&{self._pointed(pointer)}"]
                done = offset + 8
        return " ".join(filter(None, [*words, content[done:].hex()]))

    def _pointed(self, pointer: Pointer) -> str:
        if pointer.address is None:
            name = pointer.name or self._unnamed("a slot that the loader fills")
            return f"{name}{pointer.addend:+}" if pointer.addend else name
        if self._depth == _DEEPEST:
            self.functions.append("whatever a long chain of pointers ends in")
            return self._unnamed("a long chain of pointers")
        self._depth += 1
        described = self.describe(Reference(pointer.address))
        self._depth -= 1
        return described


def _string(section: Section, address: int) -> str | None:
    offset = address - section.start
    end = section.content.find(0, offset)
    if end < 0 or not section.name.startswith(".rodata"):
        return None
    # A wide string or a table of small numbers starts like a string of one character, or none.
    if end - offset < 2 and address % 4 == 0 and not any(section.content[end : offset + 4]):
        return None
    try:
        text = section.content[offset:end].decode()
    except UnicodeDecodeError:
        return None
    return json.dumps(text) if _TEXT.fullmatch(text) else None
