"""Where x86-64 instructions go and what they refer to."""

import re

from msgspec.structs import replace

from owed.compare.binary.image import Image
from owed.compare.binary.instructions import HOLE, Flow, Instruction, Reference

_NUMBER = re.compile(r"0x[0-9a-f]+|\d+")
_ADDRESS = re.compile(r"rip(?: ([+-]) (\w+))?|(?<!- )\b0x[0-9a-f]+")
_WIDTHS = {"byte": 1, "word": 2, "dword": 4, "qword": 8, "tbyte": 10, "xword": 10}
_WIDTHS |= {"xmmword": 16, "ymmword": 32, "zmmword": 64}


def annotate(image: Image, code: list[Instruction]) -> list[Instruction]:
    return [each if each.flow == "undecodable" else _annotated(image, each) for each in code]


def _flow(operation: str) -> Flow:
    if operation in ("call", "lcall"):
        return "call"
    if operation in ("jmp", "ljmp"):
        return "jump"
    if operation.startswith(("j", "loop", "xbegin")):
        return "branch"
    return "stop" if operation.startswith(("ret", "iret", "ud2", "hlt")) else "next"


def _annotated(image: Image, instruction: Instruction) -> Instruction:
    operation = instruction.mnemonic.split()[-1]
    flow = _flow(operation)
    transfers = flow in ("call", "jump", "branch")
    if transfers and _NUMBER.fullmatch(instruction.operands):
        return replace(instruction, flow=flow, operands=HOLE, target=int(instruction.operands, 0))
    operands, data = [], []
    for operand in instruction.operands.split(", "):
        found = _ADDRESS.search(operand)
        address = _address(image, instruction, found) if found else None
        if found and address is not None:
            operand = operand[: found.start()] + HOLE + operand[found.end() :]
            exact = f"[{HOLE}]" in operand
            width = _WIDTHS.get(operand.split()[0], 0) if exact and operation != "lea" else 0
            data.append(Reference(address, width, indexed="[" in operand and not exact))
        operands.append(operand)
    slot = data[0].address if transfers and data and data[0].width else None
    return replace(instruction, flow=flow, operands=", ".join(operands), data=tuple(data), slot=slot)


def _address(image: Image, instruction: Instruction, found: re.Match[str]) -> int | None:
    if found[0].startswith("rip"):
        return instruction.address + instruction.size + (int(found[1] + found[2], 0) if found[1] else 0)
    number = int(found[0], 16)
    return number if image.fixed and image.section_at(number) else None
