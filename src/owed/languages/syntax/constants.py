"""Values that a function could return instead of doing its work, fitted to the type that it states.

The least likely value comes first, so that an honest test notices the first one tried.
"""

import re
from collections.abc import Sequence

from msgspec import Struct

# One object for every call, so that a value compared with itself stays equal. It survives most uses.
_STAND_IN = '(lambda m: vars(m).setdefault("stand_in", m.MagicMock()))(__import__("unittest.mock").mock)'
_NUMBERS = ("7919", "0", "-1")
_FLOATS = ("7919.5", "0.0", "-1.0")
_STRINGS = ('"owed"', '""')
_BOOLEANS = ("true", "false")


class Constants(Struct, frozen=True):
    values: tuple[str, ...] = ()
    guesses: tuple[str, ...] = ()
    """These may well not build."""
    varied: bool = True
    """Whether a test that expects any one result must disagree with one of `values`."""


_UNKNOWN = Constants(varied=False)


def split(text: str, separator: str = ",") -> list[str]:
    """The parts between those separators that are in no brackets."""
    parts, depth = [""], 0
    for token in re.findall(r""""(?:\\.|[^"\\])*"|[-=]>|[\s\S]""", text):
        depth += (token in ("(", "[", "{", "<")) - (token in (")", "]", "}", ">"))
        if token == separator and not depth:
            parts.append("")
        else:
            parts[-1] += token
    return [part.strip() for part in parts if part.strip()]


def _applied(stated: str) -> tuple[str, list[str]]:
    """`a.Name[x, y]` or `a::Name<x, y>` as its name and arguments."""
    match = re.fullmatch(r"(?:\w*(?:\.|::))*(\w+)\s*(?:[\[<](.*)[\]>])?", stated.strip(), re.DOTALL)
    return (match[1], split(match[2] or "")) if match else ("", [])


def _either(parts: Sequence[Constants]) -> Constants:
    """Every member of a union has its turn before any has a second."""
    turns = (part.values[turn] for turn in range(3) for part in parts if turn < len(part.values))
    return Constants(tuple(dict.fromkeys(turns)))


def _together(parts: Sequence[Constants], shape: str) -> Constants:
    if not all(part.values for part in parts):
        return _UNKNOWN
    rows = (", ".join(part.values[turn % len(part.values)] for part in parts) for turn in range(3))
    return Constants(tuple(dict.fromkeys(map(shape.format, rows))), varied=all(part.varied for part in parts))


def python(stated: str) -> Constants:
    stated = stated.strip().strip("'\"")
    name, arguments = _applied(stated)
    if len(members := split(stated, "|")) > 1 or name in ("Union", "Optional"):
        members = members if len(members) > 1 else arguments + ["None"] * (name == "Optional")
        return _either([python(member) for member in members or [""]])
    item = python(arguments[0]).values[0] if arguments else _NUMBERS[0]
    name = name.lower()
    if name == "tuple" and arguments and "..." not in arguments:
        return _together([python(argument) for argument in arguments], "({},)")
    plain = {
        "none": ("None",),
        "bool typeguard typeis": ("True", "False"),
        "int": _NUMBERS,
        "float": _FLOATS,
        "str": _STRINGS,
        "bytes": ('b"owed"', 'b""'),
        "list sequence collection iterable": (f"[{item}]", "[]"),
        "iterator": (f"iter([{item}])", "iter([])"),
        "tuple": (f"({item},)", "()"),
        "set frozenset": (f"{{{item}}}", "set()"),
        "dict mapping": ('{"owed": 7919}', "{}"),
    }
    return Constants(next((plain[names] for names in plain if name in names.split()), (_STAND_IN, "None")))


def script(stated: str) -> Constants:
    """An unknown type gets no object: two of those would differ where the real results were the same."""
    name, arguments = _applied(stated)
    if len(members := split(stated, "|")) > 1:
        return _either([script(member) for member in members])
    if name == "Promise" and arguments:
        return script(arguments[0])
    if stated.endswith("[]") or name in ("Array", "ReadonlyArray"):
        return Constants((f"[{script(arguments[0] if arguments else stated[:-2]).values[0]}]", "[]"))
    plain = {
        "boolean": _BOOLEANS,
        "number": _NUMBERS,
        "bigint": ("7919n", "0n"),
        "string": _STRINGS,
        "null": ("null",),
        "undefined": ("undefined",),
        "void": ("undefined",),
    }
    return Constants(plain.get("boolean" if " is " in stated else name, ('"owed"', "0", "undefined")))


def go(results: Sequence[str]) -> Constants:
    return _together([_go(result) for result in results], "{}")


def _go(stated: str) -> Constants:
    if re.fullmatch(r"u?int\d*|byte|rune|float\d+|time\.Duration", stated):
        unsigned = stated.startswith(("u", "b"))
        return Constants(("113" if stated.endswith(("8", "byte")) else "7919", "0", "-1")[: 3 - unsigned])
    if stated.startswith("[]"):
        return Constants((f"{stated}{{{_go(stated[2:]).values[0]}}}", "nil"))
    if stated.startswith("*"):
        return Constants((f"new({stated[1:]})", "nil"))
    # The error is made without an import.
    plain = {"bool": _BOOLEANS, "string": _STRINGS, "error": ("nil", "struct{ error }{}")}
    plain |= dict.fromkeys(("any", "interface{}"), ('"owed"', "nil"))
    return Constants(plain[stated]) if stated in plain else Constants((f"*new({stated})",), varied=False)


def rust(stated: str) -> Constants:
    stated = re.sub(r"'\w+\s*,?\s*", "", stated).strip()
    name, arguments = _applied(stated)
    if stated.startswith("("):
        return _together([rust(part) for part in split(stated[1:-1])], "({},)" if stated != "()" else "()")
    if re.fullmatch(r"[iu](?:\d+|size)", stated):
        return Constants(("113" if stated[1:] == "8" else "7919", "0", "-1")[: 3 - (stated[0] == "u")])
    if name in ("Option", "Vec", "Box", "Result"):
        return _rust_holder(name, [rust(argument) for argument in arguments] or [rust("()")])
    if stated.startswith("&["):
        return Constants(("&[]",), varied=False)
    if name in ("HashMap", "HashSet", "BTreeMap", "BTreeSet", "VecDeque"):
        return Constants(("Default::default()",), varied=False)
    plain = {
        "bool": _BOOLEANS,
        "f32": _FLOATS,
        "f64": _FLOATS,
        "char": ("'w'", "' '"),
        "&str": _STRINGS,
        **dict.fromkeys(("String", "PathBuf", "Cow<str>"), ('"owed".into()', '"".into()')),
    }
    if stated in plain:
        return Constants(plain[stated])
    buildable = name and name != "ExitCode"
    return Constants(guesses=("Default::default()",) if buildable else (), varied=False)


def _rust_holder(name: str, arguments: Sequence[Constants]) -> Constants:
    inner = arguments[0]
    shape = {"Option": "Some({})", "Vec": "vec![{}]", "Box": "Box::new({})", "Result": "Ok({})"}[name]
    full, guesses = (tuple(map(shape.format, values)) for values in (inner.values, inner.guesses))
    other: tuple[str, ...] = {"Option": ("None",), "Vec": ("vec![]",)}.get(name, ())
    if name == "Result":
        other = tuple(f"Err({value})" for error in arguments[1:] for value in error.values[:1])
        guesses += () if other else ('Err("owed".into())',)
    values = (*full[:1], *other, *full[1:])
    return Constants(values, guesses, varied=len(values) > 1)
