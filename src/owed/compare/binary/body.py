"""One function's instructions, and every way that control leaves it."""

import re

from msgspec import Struct

from owed.compare.binary import aarch64, x86
from owed.compare.binary.image import Image, Symbol
from owed.compare.binary.instructions import Instruction, disassemble

_COLD = re.compile(r"\.cold(\.\d+)?$")
_STUB_BYTES = 24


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
