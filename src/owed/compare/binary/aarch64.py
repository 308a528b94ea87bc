"""Where AArch64 instructions go and what they refer to.

An address takes two instructions, `adrp` for its page and a later one for the rest, so registers are followed
along every branch. One holds a value only where all ways there agree on it.
"""

import re
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from owed.compare.binary.instructions import HOLE, Flow, Instruction, Reference

_LAST_NUMBER = re.compile(r"#(0x[0-9a-f]+|\d+)$")
_ADD = re.compile(r"(x\d+), (x\d+), #(0x[0-9a-f]+|\d+)")
_MEMORY = re.compile(r"\[(x\d+)(?:, #(-?\w+))?\]$")
_WRITE_BACK = re.compile(r"\[(x\d+)(?:[^\]]*\]!|\], )")
_READS_ONLY = re.compile(r"st(?!l?x)|cmp|cmn|tst|ccm|prf")
_WRITES_TWO = re.compile(r"ld(p|np|a?xp|add|clr|eor|set|[su]m)|swp|casp")
_WIDTHS = {"b": 1, "h": 2, "s": 4, "w": 4, "d": 8, "x": 8, "q": 16}
_CALLER_SAVED = frozenset(f"x{number}" for number in (*range(19), 30))


class _Value(Struct, frozen=True):
    kind: Literal["page", "address", "loaded"]
    address: int


_Registers = dict[str, _Value]


def annotate(code: list[Instruction]) -> list[Instruction]:
    code = [each if each.flow == "undecodable" else _alone(each) for each in code]
    literals = {
        address
        for each in code
        for reference in each.data
        for address in range(reference.address, reference.address + reference.width)
    }
    code = [each for each in code if each.address not in literals]
    onward = _successors(code)
    states = _states(code, onward)
    done = [_step(each, states.get(index, {}))[0] for index, each in enumerate(code)]
    for index, each in enumerate(code):
        if each.mnemonic == "adrp":
            register = each.operands.partition(",")[0]
            followed = _is_completed(index, register, done, onward, states)
            why_unknown = "" if followed else "an address that could not be followed"
            done[index] = replace(each, operands=f"{register}, page", why_unknown=why_unknown)
    return done


def _is_completed(
    adrp: int, register: str, code: list[Instruction], onward: list[list[int]], states: dict[int, _Registers]
) -> bool:
    """Whether this page is seen to become an address, and not lost on the stack or where ways join."""
    waiting = [(index, register) for index in onward[adrp]]
    seen = set()
    while waiting:
        index, holder = place = waiting.pop()
        if place in seen or holder not in states.get(index, {}):
            continue
        seen.add(place)
        each = code[index]
        if f"{holder}, {HOLE}" in each.operands and each.data:
            return True
        holders = [] if holder in _overwritten(each) else [holder]
        if each.mnemonic == "mov" and each.operands.endswith(f", {holder}"):
            holders.append(each.operands.partition(",")[0])
        waiting += [(following, name) for following in onward[index] for name in holders]
    return False


def _page(instruction: Instruction) -> int:
    return int(instruction.operands.rpartition("#")[2], 0)


def _flow(mnemonic: str) -> Flow:
    if mnemonic == "bl" or mnemonic.startswith("blr"):
        return "call"
    if mnemonic in ("b", "br") or mnemonic.startswith("bra"):
        return "jump"
    if mnemonic.startswith(("b.", "bc.")) or mnemonic in ("cbz", "cbnz", "tbz", "tbnz"):
        return "branch"
    return "stop" if mnemonic.startswith(("ret", "eret", "brk", "udf")) else "next"


def _width(instruction: Instruction) -> int:
    mnemonic = instruction.mnemonic
    width = 4 if mnemonic.endswith("sw") else {"b": 1, "h": 2}.get(mnemonic[-1])
    pair = 2 if mnemonic.startswith(("ldp", "stp", "ldnp", "stnp")) else 1
    return pair * (width or _WIDTHS.get(instruction.operands[0], 0))


def _alone(instruction: Instruction) -> Instruction:
    """What needs no knowledge of registers."""
    flow = _flow(instruction.mnemonic)
    if flow == "stop" and instruction.mnemonic == "ret" and instruction.operands:
        flow = "jump"
    if number := _LAST_NUMBER.search(instruction.operands):
        operands, address = instruction.operands[: number.start()] + HOLE, int(number[1], 0)
        if flow in ("call", "jump", "branch"):
            return replace(instruction, flow=flow, operands=operands, target=address)
        if instruction.mnemonic == "adr":
            return replace(instruction, operands=operands, data=(Reference(address),))
        if instruction.mnemonic.startswith("ldr") and "[" not in operands:
            return replace(instruction, operands=operands, data=(Reference(address, _width(instruction)),))
    return replace(instruction, flow=flow)


def _successors(code: list[Instruction]) -> list[list[int]]:
    index_of = {each.address: index for index, each in enumerate(code)}
    targets = {each.target for each in code}
    # What nothing else leads to is where a jump table goes.
    cases = [
        index
        for index, each in enumerate(code[1:], 1)
        if code[index - 1].flow in ("jump", "stop") and each.address not in targets and each.mnemonic != "nop"
    ]
    successors = []
    for index, each in enumerate(code):
        onward = [] if each.flow in ("jump", "stop") or index + 1 == len(code) else [index + 1]
        if each.flow != "call" and each.target is not None and each.target in index_of:
            onward.append(index_of[each.target])
        elif each.flow == "jump" and each.target is None:
            onward += cases
        successors.append(onward)
    return successors


def _states(code: list[Instruction], onward: list[list[int]]) -> dict[int, _Registers]:
    """What the registers hold before each instruction."""
    states: dict[int, _Registers] = {0: {}}
    waiting = [0] if code else []
    while waiting:
        index = waiting.pop()
        after = _step(code[index], states[index])[1]
        for following in onward[index]:
            before = states.get(following)
            agreed = after if before is None else dict(before.items() & after.items())
            if agreed != before:
                states[following] = agreed
                waiting.append(following)
    return states


def _step(each: Instruction, before: _Registers) -> tuple[Instruction, _Registers]:
    first, _, rest = each.operands.partition(", ")
    lost = _overwritten(each) if before else frozenset()
    after = {register: value for register, value in before.items() if register not in lost}
    if each.mnemonic == "adrp":
        after[first] = _Value("page", _page(each))
    elif each.mnemonic == "mov" and rest in before:
        after[first] = before[rest]
    elif each.flow in ("call", "jump") and first in before and before[first].kind == "loaded":
        each = replace(each, slot=before[first].address)
    elif each.mnemonic == "add" and (added := _ADD.fullmatch(each.operands)):
        if (base := before.get(added[2])) and base.kind != "loaded":
            address = base.address + int(added[3], 0)
            after[first] = _Value("address", address)
            each = replace(each, operands=f"{first}, {added[2]}, {HOLE}", data=(Reference(address),))
    elif memory := _MEMORY.search(each.operands):
        base = before.get(memory[1])
        if base and base.kind != "loaded":
            address = base.address + int(memory[2] or "0", 0)
            if each.mnemonic == "ldr" and first.startswith("x"):
                after[first] = _Value("loaded", address)
            operands = f"{each.operands[: memory.start()]}[{memory[1]}, {HOLE}]"
            each = replace(each, operands=operands, data=(Reference(address, _width(each)),))
    return each, after


def _overwritten(each: Instruction) -> frozenset[str]:
    if each.flow in ("call", "undecodable") or each.mnemonic == "svc":
        return _CALLER_SAVED
    if each.flow != "next":
        return frozenset()
    count = 0 if _READS_ONLY.match(each.mnemonic) else 2 if _WRITES_TWO.match(each.mnemonic) else 1
    written = [f"x{name[1:]}" for name in each.operands.split(", ")[:count] if name.startswith(("x", "w"))]
    return frozenset(written + _WRITE_BACK.findall(each.operands))
