"""What the readers share: Markdown as a flat list of blocks, and a contract that is built from them."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from owed.contract import keywords
from owed.contract.front_matter import contract_id
from owed.contract.markdown import Line, Scanner
from owed.model.contract import Contract, Rule, Scenario, SpecFile, Step, Unread

ACCEPTANCE = re.compile(
    r"(?i)acceptance (?:scenario|criteri|test)|^acceptance$|受け?入れ?(?:基準|条件|シナリオ)|[验驗]收"
    r"|(?:인수|수락|수용|승인) ?(?:기준|조건|시나리오)|d['’e] ?(?:acep|accep|aceit)|akzeptanz|при[её]мки"
)
_ITEM = re.compile(r"(?:[-*+•]|(\d{1,4})[.)]|(\d{1,4}(?:\.\d{1,4})+)\.?)\s+(?:\[[ xX]\]\s+)?|(\d{1,4})、")
_LABEL = re.compile(r"(\*\*|__)(?:(?!\1).)+\1(?: *[*_]*\(.*\)[*_]*)? *[:：]?|[^.*|]{1,40}[:：]")
_KEYWORD = re.compile(r"(?i:\*\*(given|when|then|and|but):?\*\*:?)|\b(GIVEN|WHEN|THEN)\b")
_NAME_CHARS = 90


class Block(Struct):
    """An `item` is one of a list, with all that is nested in it, or a table's row."""

    kind: Literal["heading", "label", "item", "text", "fence"]
    raw: str
    line: int
    end_line: int
    depth: int = 0
    """A heading's level, or an item's margin."""
    number: str = ""

    @property
    def text(self) -> str:
        return plain(self.raw)

    def take(self, raw: str, end_line: int) -> None:
        self.raw, self.end_line = f"{self.raw}\n{raw}", end_line


def plain(raw: str) -> str:
    return " ".join(keywords.tidy(raw).replace("**", "").split())


def blocks_of(lines: list[str], unread: list[Unread]) -> list[Block]:
    found: list[Block] = []
    scanned = Scanner([], unread).scan(lines, 1)
    for line, below in zip(scanned, [*scanned[1:], Line(0, "")], strict=False):
        if line.block is None and (not line.text.strip("-=*_|: ") or _is_table_head(line, below)):
            continue
        block, last = _block(line, below), found[-1] if found else None
        if last and _is_part_of(last, block, line):
            last.take(block.raw, block.end_line)
        else:
            found.append(block)
    return found


def _is_table_head(line: Line, below: Line) -> bool:
    return line.text.startswith("|") and "-" in below.text and not below.text.strip("|-: ")


def _block(line: Line, below: Line) -> Block:
    text, at = line.text, line.number
    if line.block is not None:
        return Block("fence", line.content, at, line.last)
    if depth := keywords.heading_depth(text):
        return Block("heading", text.strip("# "), at, at, depth)
    if item := _ITEM.match(text):
        return Block("item", text[item.end() :], at, at, line.indent, "".join(item.groups("")))
    if text.startswith("|"):
        return Block("item", text.strip("| "), at, at, line.indent)
    if below.text.startswith("===") and not below.text.strip("="):
        return Block("heading", text, at, at, 1)
    return Block("label" if _LABEL.fullmatch(text) and not keywords.step(text) else "text", text, at, at)


def _is_part_of(last: Block, block: Block, line: Line) -> bool:
    if block.kind == "heading" or last.kind not in ("item", "text"):
        return False
    if last.kind == "item" and line.indent > last.depth + 1:
        return not (ACCEPTANCE.search(last.raw[:40]) and last.text.endswith((":", "：")))
    is_wrapped = block.kind == "text" and block.line == last.end_line + 1
    return is_wrapped and not block.raw.startswith("**")


def continues(last: Block, block: Block) -> bool:
    """Whether a block is a further clause of the sentence that `last` began."""
    if block.number or block.kind not in ("item", "text"):
        return False
    if re.match(r"(?i)(?:and|but|then)\b", block.text):
        return True
    is_open = re.match(r"(?i)(?:given|when|if|while|where)\b", last.text)
    starts_anew = block.text.lower().split()[:1] == last.text.lower().split()[:1]
    return bool(is_open) and not starts_anew and not re.search(r"(?i)\b(?:then|shall)\b", last.text)


def steps_of(block: Block) -> Iterator[Step]:
    """A sentence is cut at its marked keywords. With none, it is what must hold."""
    before, *rest = _KEYWORD.split(block.raw)
    if text := plain(before):
        kind, text = keywords.step(text) or ("then", text)
        yield Step(kind, text, block.line)
    for bold, capitals, text in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
        yield Step(keywords.STEPS[(bold or capitals).lower()], plain(text).rstrip(","), block.line)


class Builder:
    def __init__(self) -> None:
        self.rules: dict[str, Rule] = {}
        self.scenarios: list[Scenario] = []
        self.unread: list[Unread] = []
        self._labels: set[str] = set()
        self._last: Counter[str] = Counter()

    def rule(self, name: str, title: str, line: int, text: str = "", *, required: bool | None = None) -> str:
        """Gives its id."""
        first = identifier = re.sub(r"[\W_]+", "-", name.lower()).strip("-")
        if not (first.isascii() and first[:1].isalpha() and len(first) <= 60):
            first = identifier = contract_id(None, Path(f"r-{first}.spec"))
        while identifier in self.rules:
            self._last[first] += 1
            identifier = f"{first}-{self._last[first] + 1}"
        self.rules[identifier] = Rule(id=identifier, name=title, line=line, text=text, required=required)
        return identifier

    def titled(
        self, title: str, rule: str | None, head: Block, body: Sequence[Block], label: str = ""
    ) -> None:
        steps = tuple(step for block in body for step in steps_of(block))
        short = title if len(title) <= _NAME_CHARS or not label else f"{title[:_NAME_CHARS].rstrip()}…"
        end, name = (body[-1] if body else head).end_line, f"{label} {short}".strip()
        self.scenarios.append(
            Scenario(
                name=name, title=title, label=label, rule=rule, line=head.line, end_line=end, steps=steps
            )
        )

    def label(self, prefix: str, written: str) -> str:
        """With the number that is written, unless the list repeats or omits its numbers."""
        label = written if "." in written else prefix + written
        while not written or label in self._labels:
            self._last[prefix] += 1
            written = str(self._last[prefix])
            label = prefix + written
        self._labels.add(label)
        return label

    def pass_over(self, block: Block) -> None:
        self.unread.append(Unread("stray", block.text[:_NAME_CHARS], block.line))

    def contract(self, path: Path, title: str, origin: SpecFile, identifier: str = "") -> Contract:
        return Contract(
            path=path,
            id=contract_id(None, Path(f"{(identifier or origin.scope).replace('/', '-')}.spec")),
            level="task",
            name=title or origin.scope,
            rules=tuple(self.rules.values()),
            scenarios=tuple(self._named_apart()),
            unread=tuple(self.unread),
            origin=origin,
        )

    def _named_apart(self) -> Iterator[Scenario]:
        """Results go by name, and these formats let a title repeat."""
        uses, taken = Counter(each.name for each in self.scenarios), Counter[str]()
        for each in self.scenarios:
            name = each.name or "(untitled)"
            if uses[each.name] > 1 and each.rule:
                name = f"{self.rules[each.rule].name}: {name}"
            taken[name] += 1
            while taken[name] > 1:
                name = f"{name} ({taken[name]})"
                taken[name] += 1
            yield replace(each, name=name)


def title_of(blocks: Sequence[Block]) -> str:
    return next((each.text for each in blocks if each.kind == "heading" and each.depth == 1), "")
