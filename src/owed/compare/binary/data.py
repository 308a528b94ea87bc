"""Says what an address holds in words that stay the same when it moves."""

import hashlib
import json
import re

from owed.compare.binary.body import callee_at
from owed.compare.binary.image import Image, Pointer, Section, Symbol
from owed.compare.binary.instructions import Reference

_SERIAL = re.compile(r"\.\d+$")  # the compiler numbers static variables across the whole file
_TEXT = re.compile(r"[^\x00-\x06\x0e-\x1a\x1c-\x1f\x7f]*")
_DEEPEST = 8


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
