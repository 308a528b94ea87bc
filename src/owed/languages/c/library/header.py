"""The functions that a C header declares, with their types as `ctypes` has them."""

import ctypes
import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from owed import process

_NOISE = re.compile(
    r'\b(?:__attribute__|__asm__|__asm|__declspec)\s*\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)|extern\s*"C"\s*\{'
    r"|\b(?:extern|inline|volatile|register|_Noreturn|_*restrict_*|__extension__|_Nullable|_Nonnull)\b"
)
_NUMBERS: dict[str, Any] = {
    "char": ctypes.c_byte,
    "unsigned char": ctypes.c_ubyte,
    "short": ctypes.c_short,
    "unsigned short": ctypes.c_ushort,
    "": ctypes.c_int,
    "unsigned": ctypes.c_uint,
    "long": ctypes.c_long,
    "unsigned long": ctypes.c_ulong,
    "long long": ctypes.c_longlong,
    "unsigned long long": ctypes.c_ulonglong,
    "float": ctypes.c_float,
    "double": ctypes.c_double,
    "long double": ctypes.c_longdouble,
    "_Bool": ctypes.c_bool,
    "bool": ctypes.c_bool,
    "size_t": ctypes.c_size_t,
    "ssize_t": ctypes.c_ssize_t,
    **{f"{u}int{n}_t": getattr(ctypes, f"c_{u}int{n}") for u in ("", "u") for n in (8, 16, 32, 64)},
}
_WORDS = {"signed", "unsigned", "char", "short", "int", "long", "float", "double", "void"}


class Type(NamedTuple):
    base: str
    stars: int = 0
    is_const: bool = False

    @property
    def number(self) -> Any:
        """That of its base, if that is one."""
        return _NUMBERS.get(self.base)


class Function(NamedTuple):
    result: Type
    parameters: list[Type]


def functions(header: Path) -> dict[str, Function]:
    """Those of the header, and of the headers beside it that it includes."""
    types: dict[str, Type] = {}
    found = {}
    for text, is_own in _declarations(header):
        if text.startswith("typedef"):
            if pointer := re.search(r"\(\s*\*\s*(\w+)\s*\)", text):
                types[pointer[1]] = Type("function", 1)
            else:
                first, *others = text.removeprefix("typedef").split(",")
                start = re.sub(r"[\s*]*\w+\s*$", " ", first)
                for each in (first, *(start + other for other in others)):
                    if names := re.findall(r"[A-Za-z_]\w*", re.sub(r"\[.*", "", each)):
                        types[names[-1]] = _type(each, types)
        elif is_own and (parts := re.fullmatch(r"([\w\s*]+?)\b(\w+)\s*\((.*)\)", text, re.DOTALL)):
            given = [each.strip() for each in re.sub(r"\([^()]*\)", "*", parts[3]).split(",")]
            parameters = [_type(each, types) for each in given if each not in ("", "void")]
            found[parts[2]] = Function(_type(parts[1], types), parameters)
    return found


def _type(text: str, types: dict[str, Type]) -> Type:
    stars = text.count("*") + text.count("[")
    words = re.findall(r"[A-Za-z_]\w*", re.sub(r"\[.*", "", text))
    is_const = "const" in re.findall(r"\w+", text.partition("*")[0])
    words = [word for word in words if word != "const"]
    if plain := [word for word in words if word in _WORDS]:
        kept = (word for word in plain if word not in ("signed", "int"))
        return Type(" ".join(sorted(kept, key=lambda word: word != "unsigned")), stars, is_const)
    if words[:1] == ["enum"]:
        return Type("", stars, is_const)
    known = next((types.get(word) or Type(word) for word in words if word in types or word in _NUMBERS), None)
    if not known or words[0] in ("struct", "union"):
        return Type("struct", stars, is_const)
    return Type(known.base, known.stars + stars, known.is_const or (is_const and not known.stars))


def _declarations(header: Path) -> Iterator[tuple[str, bool]]:
    """Each without its bodies, with whether it is the library's own."""
    is_own, depth, held = True, 0, ""
    for line in _preprocessed(header).split("\n"):
        if line.lstrip().startswith("#"):
            if mark := re.match(r'# \d+ "(.*)"(.*)', line):
                is_own = mark[1] == str(header) or "3" not in mark[2].split()
            continue
        for piece in re.split(r"([{};])", re.sub(r'extern\s*"C"\s*\{', "", line)):
            depth = max(0, depth + (piece == "{") - (piece == "}"))
            if depth or piece == "}":
                held = "" if held.rstrip().endswith(")") and "typedef" not in held else held
            elif piece == ";":
                yield _NOISE.sub(" ", held).strip(), is_own
                held = ""
            else:
                held += f" {piece}"


def _preprocessed(header: Path) -> str:
    """Without a compiler, macros stay as they are, which serves a plain header."""
    text = header.read_text(errors="replace")
    if compiler := next(filter(None, map(shutil.which, ("cc", "gcc", "clang"))), None):
        folders = [f"-I{folder}" for folder in (header.parent, header.parent.parent) if folder != Path("/")]
        done = process.run([compiler, "-E", "-x", "c", *folders, str(header)], cwd=Path("/"), timeout=60)
        if not done.ok:
            said = [line for line in done.stderr.decode(errors="replace").split("\n") if "error" in line]
            raise OSError(f"its header does not compile: {''.join(said[:1])}")
        return done.stdout.decode(errors="replace")
    return re.sub(r"(?s)/\*.*?\*/|//[^\n]*|\\\n", " ", text)
