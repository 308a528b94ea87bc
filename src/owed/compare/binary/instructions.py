"""Decoded instructions, in the terms that both instruction sets share."""

from collections.abc import Iterator
from functools import cache
from typing import Any, Literal

import capstone
from msgspec import Struct

from owed.compare.binary.image import Machine

Flow = Literal["next", "call", "jump", "branch", "stop", "undecodable"]
HOLE = "\0"


class Instruction(Struct, frozen=True):
    address: int
    size: int
    mnemonic: str
    operands: str
    """With a `HOLE` wherever an address stood."""
    flow: Flow = "next"
    target: int | None = None
    """Where a direct call or jump goes."""
    slot: int | None = None
    """Where an indirect one reads its target from, if that is certain."""
    data: tuple["Reference", ...] = ()
    why_unknown: str = ""


class Reference(Struct, frozen=True):
    address: int
    width: int = 0
    """How many bytes are read or written there; 0 if only the address is taken."""
    indexed: bool = False


@cache
def _decoder(machine: Machine) -> Any:
    if machine == "x86-64":
        decoder = capstone.Cs(capstone.CS_ARCH_X86, capstone.CS_MODE_64)
    else:
        decoder = capstone.Cs(capstone.CS_ARCH_ARM64, capstone.CS_MODE_ARM)
    decoder.skipdata = True
    return decoder


def disassemble(machine: Machine, code: bytes, start: int) -> Iterator[Instruction]:
    """Accounts for every byte. Flow and references are left to the instruction set's own module."""
    end = start
    for address, size, mnemonic, operands in _decoder(machine).disasm_lite(code, start) if code else ():
        yield Instruction(address, size, mnemonic, operands, "undecodable" if mnemonic == ".byte" else "next")
        end = address + size
    if rest := code[end - start :]:
        yield Instruction(end, len(rest), ".byte", rest.hex(), "undecodable")
