"""The `key: value` lines above `---`: a small, forgiving part of YAML."""

import re
from pathlib import Path
from typing import get_args

from owed.contract import keywords
from owed.contract.markdown import refuse_conflict
from owed.contract.mistakes import LineError, near_miss, quote
from owed.contract.values import DIMENSIONS, Fields, Value, unquoted
from owed.model.contract import CALL_DIMENSIONS, LIBRARY, Contract, Level, Settings, Unread
from owed.model.names import stem
from owed.model.runners import RUNNERS

_KEYS = {word: key for key, chinese in keywords.FRONT_KEYS.items() for word in (key, chinese)}
_PROGRAM_KEYS = {word: key for word, key in _KEYS.items() if key != "header"}
_LISTS = frozenset({"lang", "tags", "depends", "satisfies", "compare", "mask", "env", "names", "header"})
# A `#` in these may be part of the value, unless the value is in quotes.
_FREE_TEXT = frozenset({"name", "test_command", "original", "rebuild", "build", "serve", "mask", "env"})
_MAY_BE_EMPTY = frozenset({"name", "inherits", "estimate", "capability", "risk"})
_OTHER_WORDS = frozenset(
    {"task", "server", "date", "rank", "origin", "built", "game", "same", "end", "sources", "owner"}
)
_MEANT = {"extends": "inherits", "parent": "inherits", "test_cmd": "test_command", "test_runner": "runner"}
_ENTRY = re.compile(r"""["']?([^\W\d][\w .-]{0,40}?)["']?\s?[:：](.*)""")
_DASHES = re.compile(r"-{3,}|\.\.\.|—-?")
_BLOCK_MARKS = ("|", "|-", "|+", ">", ">-", ">+")
_START = "A contract starts with `spec: task`, `name: ...` and a line of `---`."

Entry = tuple[int, str, list[tuple[int, str]]]


def read_front_matter(lines: list[str], path: Path, unread: list[Unread]) -> tuple[Contract, int]:
    """A contract with no body yet, and the number of lines that the front matter takes."""
    entries, length = _entries(lines)
    fields = Fields(_LISTS)
    sides = (entry[2].strip(" \"'`") for _, text, _ in entries if (entry := _ENTRY.match(text)))
    # Elsewhere, contracts may have used `header:` for notes of their own.
    keys = _KEYS if any(map(LIBRARY.match, sides)) else _PROGRAM_KEYS
    for number, text, below in entries:
        _read_entry(number, text, below, fields, unread, keys)
    level = fields.choice("spec", get_args(Level))
    if not level:
        raise LineError(1, f"the front matter has no `spec:`. {_START}")
    inherits = fields.get("inherits")
    languages = {language.lower()[:2] for language in fields.items("lang")}
    contract = Contract(
        path=path,
        id=contract_id(fields.get("id"), path),
        level=level,
        name=fields.text("name") or "unnamed",
        settings=_settings(fields),
        risk=fields.choice("risk", ("A", "B", "C")),
        inherits=inherits.text() if inherits else None,
        inherits_line=inherits.line if inherits else 1,
        lang=tuple(language for language in ("zh", "en") if language in languages) or ("zh", "en"),
        tags=fields.items("tags"),
        depends=fields.items("depends"),
        satisfies=tuple(item.upper() for item in fields.items("satisfies")),
        estimate=fields.text("estimate"),
        capability=fields.text("capability"),
    )
    return contract, length


def _entries(lines: list[str]) -> tuple[list[Entry], int]:
    """Each key's line, with the lines that are nested below it."""
    entries: list[Entry] = []
    margin, in_comment, in_fence = 0, False, False
    for number, raw in enumerate(lines, 1):
        refuse_conflict(raw, number)
        text = raw.strip().lstrip("\ufeff\u200b")
        indent = len(raw) - len(raw.lstrip())
        if in_comment or text.startswith("<!--"):
            in_comment = "-->" not in text
        elif entries and text and _is_nested(text, indent > margin, entries[-1][1]):
            entries[-1][2].append((number, raw))
        elif _DASHES.fullmatch(text) or text.startswith("```"):
            if any(_ENTRY.match(entry[1]) for entry in entries):
                closes_fence = in_fence and [line.strip() for line in lines[number : number + 1]] == ["```"]
                return entries, number + closes_fence
            in_fence = in_fence or text.startswith("```")
        elif _begins_body(text):
            cause = "no line of `---` ends the front matter" if entries else "there is no front matter"
            raise LineError(number, f"{cause} above this line. {_START}")
        elif text and not text.startswith("#"):
            entries.append((number, text, []))
            margin = indent
    cause = (
        "a comment in the front matter is never closed"
        if in_comment
        else "no line of `---` ends the front matter"
    )
    raise LineError(entries[-1][0] if entries else 1, f"{cause}. {_START}")


def _is_nested(text: str, indented: bool, above: str) -> bool:
    if above[-80:].replace("：", ":").rpartition(":")[2].lstrip(" ") in _BLOCK_MARKS:
        return indented
    if _DASHES.fullmatch(text) or text.startswith("#"):
        return False
    if above.endswith((":", "：")):
        return indented or text.startswith("- ")
    # Below a finished value, an indented known key is only untidy.
    entry = _ENTRY.match(text)
    return indented and not (entry and _key(entry[1]) in _KEYS)


def _begins_body(text: str) -> bool:
    return (text.startswith("#") and keywords.title(text) in keywords.SECTIONS) or (
        keywords.keyword(text) == "scenario" and not text.lower().startswith("example")
    )


def _key(label: str) -> str:
    return label.strip().lower().replace(" ", "_").replace("-", "_")


def _read_entry(
    number: int,
    text: str,
    below: list[tuple[int, str]],
    fields: Fields,
    unread: list[Unread],
    keys: dict[str, str],
) -> None:
    entry = _ENTRY.match(text)
    label = _key(entry[1] if entry else re.split(r"[\s=]", text, maxsplit=1)[0])
    key = keys.get(label)
    if entry and key:
        for value in _values(key, Value(label, entry[2].strip(), number), below):
            fields.add(key, value)
        return
    if key:
        raise LineError(number, f"{quote(text)} has no colon after its key. Write `{label}: value`.")
    if entry and label not in _OTHER_WORDS and (meant := _MEANT.get(label) or near_miss(label, keys)):
        raise LineError(number, f"{quote(label)} is not a front matter key. Did you mean `{meant}`?")
    unread.append(Unread("key", text, number))


def _values(key: str, head: Value, below: list[tuple[int, str]]) -> list[Value]:
    if head.raw in _BLOCK_MARKS:
        from textwrap import dedent

        block = dedent("\n".join(raw for _, raw in below))
        return [Value(head.label, block if head.raw[0] == "|" else block.replace("\n", " "), head.line)]
    if key in _LISTS and not head.raw:
        return [Value(head.label, _item(key, raw.strip()), number) for number, raw in below]
    raw = _uncommented(key, " ".join([head.raw, *(raw.strip() for _, raw in below)]).strip())
    if key in _MAY_BE_EMPTY and unquoted(raw) in ("", "~", "null"):
        return []
    return [Value(head.label, unquoted(raw) if key == "mask" else raw, head.line)]


def _item(key: str, text: str) -> str:
    text = _uncommented(key, text.removeprefix("- ").strip())
    if key == "env" and (pair := re.match(r"(\w+): +(.*)", text)):
        return f"{pair[1]}={pair[2]}"
    return unquoted(text)


def _uncommented(key: str, text: str) -> str:
    if "#" not in text:
        return text
    if quoted := re.match(r"""("[^"]*"|'[^']*')\s+#""", text):
        return quoted[1]
    return text if key in _FREE_TEXT else re.split(r"(?:^|\s)#", text, maxsplit=1)[0].strip()


def _settings(fields: Fields) -> Settings:
    cookies = fields.choice("cookies", ("yes", "no", "true", "false"))
    return Settings(
        runner=fields.choice("runner", tuple(RUNNERS)),
        test_command=fields.text("test_command"),
        test_report=fields.text("test_report"),
        original=fields.text("original"),
        rebuild=fields.text("rebuild"),
        program=fields.text("program"),
        build=fields.text("build"),
        serve=fields.text("serve"),
        cookies=cookies in ("yes", "true") if cookies else None,
        compare=fields.choices("compare", DIMENSIONS + CALL_DIMENSIONS),
        masks=tuple(value.pattern() for value in fields.every("mask")),
        env=fields.variables("env"),
        timeout=fields.duration("timeout"),
        ledger=fields.choice("ledger", ("required", "report")),
        exclude=fields.items("exclude") or None,
        source=fields.text("source"),
        cover=_percentage(written) if (written := fields.get("cover")) else None,
        names=tuple(pair for value in fields.every("names") for pair in value.renamings()) or None,
        header=fields.items("header") or None,
    )


def _percentage(written: Value) -> float:
    found = re.fullmatch(r"([0-9]{1,3}(?:\.[0-9]{1,3})?) ?%", written.text())
    if not (found and 0 < float(found[1]) <= 100):
        raise written.refuse("Write a share above 0% and up to 100%, such as `90%`.")
    return float(found[1])


def contract_id(written: Value | None, path: Path) -> str:
    if written:
        if not re.fullmatch(r"[A-Za-z][A-Za-z0-9._-]{0,59}", written.text()):
            raise written.refuse("Write a letter, then up to 59 letters, digits, `.`, `_` or `-`.")
        return written.text()
    name = stem(path)
    legal = re.sub(r"[^A-Za-z0-9._-]+", "-", name).strip("-")
    if not legal[:1].isalpha():
        legal = f"spec-{legal}".rstrip("-")
    if name.isascii() and len(legal) <= 60:
        return legal
    # Letters were lost, so a checksum keeps two such names apart. macOS may store a name decomposed.
    from unicodedata import normalize
    from zlib import crc32

    composed = normalize("NFC", name)
    if composed != name:
        return contract_id(None, Path(f"{composed}.spec"))
    return f"{legal[:51]}-{crc32(name.encode(errors='replace')):08x}"
