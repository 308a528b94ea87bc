"""A function's dossier, with every address replaced by what stands there."""

import re
from collections.abc import Iterable
from itertools import pairwise

from owed.compare.binary.body import Body, Describer, read_body
from owed.compare.binary.image import Image, Symbol, listed
from owed.compare.binary.instructions import HOLE, Instruction
from owed.compare.dossier import Dossier, Facet
from owed.errors import OwedError

_IMMEDIATE = re.compile(r"#?(-?(?:0x[0-9a-f]+|\d[\d.e+-]*))")
_ADDED = re.compile(r"\[(?!r[sb]p).* ([+-]) (0x[0-9a-f]+|\d+)\]")
_LIMITS = (
    "Callees are compared by name, and variables by name and not by their first value.",
    "Unnamed constant data that reads as text is compared up to its first zero byte.",
)


def dossier(image: Image, name: str) -> Dossier:
    function = _only(image, name)
    body = read_body(image, function)
    if not body.code:
        raise OwedError(
            "unknown-function",
            f"{image.path} names {name} but holds no code of a known size for it. "
            "Use the program and not its debug file; in assembly, add a `.size` directive.",
        )
    starts = _block_starts(body)
    labels = {index: f"L{number}" for number, index in enumerate(starts)}
    lines, values, unknowns = [], [], []
    for index, each in enumerate(body.code):
        fillings = []
        if each.address in body.inner:
            fillings.append(labels[body.inner[each.address]])
        elif each.target is not None:
            callee = body.callees.get(each.address)
            fillings.append(callee.name if callee else "<unnamed>")
        for reference in each.data:
            describer = Describer(image)
            fillings.append(describer.describe(reference))
            unknowns.append((each.address, describer.why_unknown))
            if each.address not in body.callees:
                values.append(fillings[-1])
        unknowns.append((each.address, each.why_unknown))
        values += _immediates(each)
        if index in labels:
            lines.append(f"{labels[index]}:")
        lines.append(_text(each, fillings))
    # An indirect call reads the same wherever it goes. Other unresolved places hide part of the text.
    hidden = [place for place in body.unresolved if not place[1].startswith("an indirect")]
    flow = [place for place in body.unresolved if " call" not in place[1]]
    unread = [place for place in hidden if "unnamed" not in place[1]]
    return Dossier(
        kind="binary",
        path=str(image.path),
        name=name if name in image.by_name else name.rpartition("@")[0] or function.name,
        language=image.machine,
        subject_sha256=image.sha256,
        location=f"{function.start:#x}",
        limitations=_LIMITS,
        assembly=Facet(tuple(lines), partial=_summary(hidden + unknowns)),
        calls=Facet(
            tuple(sorted({callee.name for callee in body.callees.values()})),
            partial=_summary(body.unresolved),
        ),
        strings_names=Facet(tuple(sorted(values)), partial=_summary(unread + unknowns)),
        cfg=Facet(tuple(_blocks(body, starts, labels)), partial=_summary(flow)),
    )


def _only(image: Image, name: str) -> Symbol:
    found = image.functions(name)
    if len(found) > 1:
        choices = ", ".join(f"{name}@{each.start:#x}" for each in found)
        raise OwedError(
            "ambiguous-function",
            f"{image.path} has {len(found)} functions named {name}. Name one: {choices}.",
        )
    if found and found[0].kind == "ifunc":
        raise OwedError(
            "unknown-function",
            f"{image.path} chooses among several versions of {name} when it is loaded. Name one of those.",
        )
    if found:
        return found[0]
    if name in image.imports:
        cause = "only imports it. Name the library that defines it"
    elif image.stripped:
        cause = "is stripped, so only exported functions have names. Use a build that is not stripped"
    else:
        cause = "has none of that name. It may be inlined or mangled: `nm` lists the names"
    raise OwedError("unknown-function", f"There is no function {name} to read: {image.path} {cause}.")


def _text(each: Instruction, fillings: list[str]) -> str:
    pieces = zip(each.operands.split(HOLE), [*fillings, ""], strict=True)
    return f"{each.mnemonic} {''.join(piece + filling for piece, filling in pieces)}".rstrip()


def _immediates(each: Instruction) -> list[str]:
    if each.mnemonic == "lea" and (added := _ADDED.search(each.operands)):
        return [added[1].lstrip("+") + added[2]]
    operands = re.sub(r"\[.*\]", "", each.operands).split(", ")
    if {"rsp", "sp"} & set(operands) or "[sp]," in each.operands:
        return []
    return [number[1] for operand in operands if (number := _IMMEDIATE.fullmatch(operand))]


def _block_starts(body: Body) -> list[int]:
    after = (index for index, each in enumerate(body.code[:-1], 1) if each.flow in ("jump", "branch", "stop"))
    return sorted({0, *after, *body.inner.values()})


def _blocks(body: Body, starts: list[int], labels: dict[int, str]) -> Iterable[str]:
    for start, end in pairwise([*starts, len(body.code)]):
        if start == end:
            continue
        last, onward = body.code[end - 1], []
        if last.address in body.inner:
            onward.append(labels[body.inner[last.address]])
        elif last.flow in ("jump", "branch"):
            onward.append("tail call" if last.address in body.callees else "unresolved")
        if last.flow not in ("jump", "stop") and end in labels:
            onward.append(labels[end])
        condition = f" {last.mnemonic}" if last.flow == "branch" else ""
        yield f"{labels[start]}{condition} -> {', '.join(onward) or 'end'}"


def _summary(places: list[tuple[int, str]]) -> str:
    reasons = sorted({reason for _, reason in places if reason})
    return "; ".join(f"{reason} at {listed(at for at, why in places if why == reason)}" for reason in reasons)
