"""Reads flags out of `--help` texts (GNU, busybox, clap, argparse, Go) and out of manuals."""

import gzip
import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal

from owed.ports.launcher import locate
from owed.ports.model import Program
from owed.ports.variation.probe import Flag

_NAME = r"--[A-Za-z0-9][\w-]*+|-[A-Za-z0-9?][\w-]*+"
_SPELLING = re.compile(rf"(?:^|(?<=[\s,/|]))({_NAME})")
_ENTRY = re.compile(rf"[ \t]{{0,16}}(?:{_NAME})(?:$|[\s,/|=\[<:.])")
_GAP = re.compile(r"(?<!,)(?:\s{2,}|\t)|: ")
_PLACEHOLDER = re.compile(r"[<\[{=(+'\"].*|[A-Z][A-Z\d_]*(?![a-z ]).*|\.\.\.")
_LISTED = re.compile(r"(?:possible values|one of|choices|valid values(?: are)?):? ([^\]).;]+)", re.IGNORECASE)
_QUOTED = re.compile(r"[`'‘\"]([a-z][\w-]*)['’\"]")
_ROFF_SIGNS = {r"\(aq": "'", r"\(dq": '"', r"\(cq": "'", r"\(oq": "'", r"\-": "-", r"\.": ".", "\\ ": " "}
_ROFF_NOISE = re.compile(r"\\f(?:\(..|\[\w*\]|.)|\\\*?\(..|\\[,/&|^%:c]")


def manual_of(original: Program, subcommand: tuple[str, ...] = ()) -> str:
    """Only one installed with the program, since `busybox wc` is not what the page on `wc` describes."""
    if len(original.argv) > 1:
        return ""
    executable = Path(locate(original)).resolve()
    page = executable.parent.parent / "share/man/man1" / f"{'-'.join((executable.name, *subcommand))}.1"
    with suppress(OSError, EOFError, zlib.error):
        source = page.read_bytes() if page.exists() else gzip.decompress(Path(f"{page}.gz").read_bytes())
        return source.decode(errors="replace")
    return ""


def flags_in(text: str) -> list[Flag]:
    """Where a spelling is described twice, the first description holds."""
    text = re.sub(r".\x08|\x1b\[[\d;]*m", "", text)
    found: list[Flag] = []
    known: set[str] = set()
    for flag in (*(each for entry in _entries(text) for each in _read(*entry, text)), *_in_usage(text)):
        if known.isdisjoint(flag.spellings):
            found.append(flag)
            known.update(flag.spellings)
    return found


def _entries(text: str) -> Iterator[tuple[str, str]]:
    """Each one's head, and its description with the lines that carry it on."""
    head, margin = "", 0
    words: list[str] = []
    for line in (*text.splitlines(), "end"):
        stripped, wide = line.strip(), line.expandtabs()
        indent = len(wide) - len(wide.lstrip())
        # A long flag without a short one stands up to six columns further in. A description stands deeper.
        is_entry = _ENTRY.match(line) and not (head and indent > margin + (6 if "--" in stripped[:2] else 3))
        if head and stripped and (is_entry or indent <= margin):
            yield head, " ".join(" ".join(words).split())
            head = ""
        if is_entry:
            head, *words = _GAP.split(stripped, maxsplit=1)
            # Some programs align the long spelling in a column of its own.
            while words and re.match(r"--\w[\w=<>\[\]-]*(?:\s{2,}|\t)", words[0]):
                more, *words = _GAP.split(words[0], maxsplit=1)
                head += f", {more}"
            margin = indent
        elif head:
            words.append(stripped)


def _read(head: str, description: str, whole: str) -> Iterator[Flag]:
    words = head.removesuffix(":").split()
    signs = [bool(_SPELLING.match(word) or _PLACEHOLDER.fullmatch(word) or word in "/|") for word in words]
    prose = signs.index(False) if False in signs else len(words)
    # Up to two plain words are a value's name, as in `-n int`. More are a description after a single space.
    if signs[prose:].count(False) > 2 or (len(words) - prose > 1 and not description):
        words, description = words[:prose], " ".join([*words[prose:], description]).strip()
    _, *parts = _SPELLING.split(" ".join(words))
    pairs = [(name, rest.rstrip(" ,/|.")) for name, rest in zip(parts[::2], parts[1::2], strict=True)]
    # `-NUM` stands for a number, not for those letters.
    pairs = [pair for pair in pairs if not re.fullmatch(r"-[A-Z]{3,}", pair[0])]
    # In `-Ldirectory / -L directory`, the first is the second written together.
    together = {name + rest.strip() for name, rest in pairs if rest}
    pairs = [pair for pair in pairs if pair[0] not in together]
    if not pairs:
        return
    spellings = tuple(dict.fromkeys(name for name, _ in pairs))
    tail = next((rest.strip() for _, rest in reversed(pairs) if rest.strip()), "")
    bare = tuple(name for name, rest in pairs if not rest)
    # In `-C, --check=quiet`, the short flag stands for one value of a long one that is described elsewhere.
    if bare and re.fullmatch(r"=[a-z-]+", tail) and re.search(rf"{pairs[-1][0]}(?!{tail})[=\[,]", whole):
        yield Flag(bare, description=description)
        return
    optional = bool(re.fullmatch(r"\[[^\[\]]*(?:\[[^\[\]]*\][^\[\]]*)*\]", tail))
    hint = re.sub(r"[<>]", "", (tail[1:-1] if optional else tail).lstrip("="))
    value: Literal["required", "optional"] | None = "optional" if optional else "required" if tail else None
    yield Flag(spellings, value, hint, _choices(hint, description, whole) if value else (), description)


def _choices(hint: str, description: str, whole: str) -> tuple[str, ...]:
    if re.fullmatch(r"\{[\w,|.-]+\}|[\w-]+(?:\|[\w-]+)+", hint):
        found = re.findall(r"[\w.-]+", hint)
    elif not (found := re.findall(r"(?:^| )- ([\w-]+):", description)):
        told = re.search(rf"\b{re.escape(hint)} (?:is|can be|may be|must be):? ([^.;]+,[^.;]+)", whole)
        braces = re.search(r"\{([\w-]+(?:,[\w-]+)+)\}|\(([\w-]+(?:\|[\w-]+)+)\)", description)
        if listed := _LISTED.search(description) or braces or (hint.isupper() and told):
            items = re.split(r"[,|]|\bor\b", re.sub(r"\(.*?\)", "", listed[listed.lastindex or 0]))
            found = [word for item in items if re.fullmatch(r"[\w-]+", word := item.strip(" \n'\"`‘’"))]
        found = found or _QUOTED.findall(description)
    return tuple(dict.fromkeys(found))[:12]


def _in_usage(text: str) -> Iterator[Flag]:
    """Those that only the synopsis names, as in `usage: ls [-al] [-w width]`."""
    for usage in re.findall(r"(?im)^usage:.*(?:\n[ \t]+\[.*)*", text):
        for name, hint in re.findall(r"\[(--?[A-Za-z0-9][\w-]*)(?:[ =]<?(\w+)>?)?\]", usage):
            if hint or name.startswith("--"):
                yield Flag((name,), "required" if hint else None, hint)
            elif not re.search(rf"(?m)^\s+{name}\b", text) and not re.fullmatch(
                r"(?i)-(options?|flags)", name
            ):
                yield from (Flag((f"-{letter}",)) for letter in name[1:] if letter.isalnum())


def manual_as_help(source: str) -> str:
    """The tagged paragraphs of a `man` or `mdoc` page, laid out as a `--help` would."""
    lines: list[str] = []
    tag_is_next = False
    for raw in source.splitlines():
        line = raw
        for sign, plain in _ROFF_SIGNS.items():
            line = line.replace(sign, plain)
        line = _ROFF_NOISE.sub("", line)
        macro, _, rest = line.partition(" ") if raw.startswith(".") else ("", "", line)
        if macro == ".It":
            rest = re.sub(r"\bOp (.*)", r"[\1]", rest.replace("Fl Fl ", "--").replace("Fl ", "-"))
            lines.append("  " + re.sub(r"\bAr (\w+)", r"<\1>", rest).replace(" Ns ", "").replace(" ,", ","))
        elif macro == ".IP" and rest.startswith(('"-', "-")):
            lines.append("  " + re.sub(r'"| \d+$', "", rest))
        elif macro in (".TP", ".HP", ".IP", ".PP", ".SH", ".Sh"):
            tag_is_next = True
        elif macro in ("", ".B", ".I", ".BR", ".BI", ".IR", ".RB") and rest.strip():
            if len(macro) == 3:
                rest = "".join(quoted or bare for quoted, bare in re.findall(r'"([^"]*)"|(\S+)', rest))
            is_tag = tag_is_next and rest.startswith("-") and len(rest) < 70
            lines.append(f"  {rest}" if is_tag else f"{' ' * 20}{rest}")
            tag_is_next = False
    return "\n".join(lines)
