"""Spec Kit's `spec.md`: each story is a rule, and each of its acceptance scenarios has an id like `US1.2`."""

import re
from pathlib import Path

from owed.contract.formats.outline import ACCEPTANCE, Block, Builder, blocks_of, continues, title_of
from owed.model.contract import Contract, SpecFile

_STORY = re.compile(r"(?i)\W*(?:(?:user )?story|US)[ -]*(\d+[a-z]?)\b|\D{1,30}(\d+[a-z]?)\b.*[(（].*P\d")
_TITLED = re.compile(
    r"(?i)(?:acceptance )?(?:scenario|场景|シナリオ)(?! *outline)(?: *[\w.-]*\d\w*\b| *[:：])\W*(.*)"
)
_REQUIREMENT = re.compile(r"(FR-[A-Z]*\d[\w.-]*?)\.?(?: *[:：|(\[—–]| |$)[ :：|—–-]*(.*)")
_SENTENCE = re.compile(r"(?is)(?:.{0,80}\W)?given\b.*\bthen\b|given\b")


def read(lines: list[str], path: Path) -> Contract:
    reader = _Reader()
    blocks = blocks_of(lines, reader.built.unread)
    for block in blocks:
        reader.read(block)
    reader.close()
    return reader.built.contract(path, title_of(blocks), SpecFile("speckit", path.absolute().parent.name))


class _Reader:
    def __init__(self) -> None:
        self.built = Builder()
        self._rule: str | None = None
        self._prefix = "AS"
        self._story_depth = 0
        self._list: Block | None = None
        """The heading or label above the scenarios."""
        self._open: list[Block] = []
        """The blocks of the latest scenario."""

    def read(self, block: Block) -> None:
        if block.kind in ("heading", "label"):
            self._heading(block)
        elif self._open and self._open[0].kind in ("heading", "label") and not self._is_second(block):
            self._open.append(block)
        elif self._open and continues(self._open[-1], block):
            self._open[-1].take(block.raw, block.end_line)
        elif block.kind == "item" and ACCEPTANCE.search(block.text[:30]) and block.text[-1] in ":：":
            self.close()
            self._list = block
        elif self._is_scenario(block):
            self.close()
            self._open = [block]
        else:
            self.close()
            if not self._requirement(block) and _SENTENCE.match(block.text):
                self.built.pass_over(block)

    def _is_second(self, block: Block) -> bool:
        """A title above several whole scenarios only groups them."""
        return bool(block.number and re.match(r"(?is)given\b.*\bthen\b", block.text))

    def _is_scenario(self, block: Block) -> bool:
        if block.kind == "fence" or not (self._list or self._rule):
            return False
        # In any language, a scenario is a numbered sentence with its keywords in bold.
        is_marked = block.number and block.raw.startswith("**") and block.raw.count("**") >= 6
        return bool((self._list and block.kind == "item") or is_marked or _SENTENCE.match(block.text))

    def _heading(self, block: Block) -> None:
        text, is_heading = block.text, block.kind == "heading"
        if self._open and self._open[0].kind == "heading" and not is_heading and not _TITLED.match(text):
            if not ACCEPTANCE.search(text):
                self._open.append(block)
                return
            self._open = []
        self.close()
        if is_heading and (story := _STORY.match(text)):
            number = story[1] or story[2]
            self._rule = self.built.rule(f"us{number}", text, block.line)
            self._prefix, self._story_depth, self._list = f"US{number}.", block.depth, None
        elif _TITLED.match(text):
            self._open = [block]
        elif ACCEPTANCE.search(text) and "checklist" not in text.lower():
            if is_heading and block.depth < self._story_depth:
                self._rule, self._prefix = None, "AS"
            self._list = block
        else:
            if is_heading and block.depth <= self._story_depth:
                self._rule, self._prefix = None, "AS"
            is_group = self._list and self._list.kind == "heading" and not 0 < block.depth <= self._list.depth
            if not is_group or "edge case" in text.lower():
                self._list = None
            self._requirement(block)

    def _requirement(self, block: Block) -> bool:
        """Nothing ties one to a scenario, so it is held to its words and blocks nothing."""
        found = _REQUIREMENT.match(block.text) if block.kind != "fence" else None
        if found and found[1].lower() not in self.built.rules:
            self.built.rule(found[1], found[1], block.line, found[2], required=False)
        return bool(found)

    def close(self) -> None:
        blocks, self._open = self._open, []
        if not blocks:
            return
        head = blocks[0]
        titled = _TITLED.match(head.text) if head.kind in ("heading", "label") else None
        if titled and len(blocks) == 1:
            self._list = self._list or head
            return
        title, body = (titled[1] or head.text, blocks[1:]) if titled else (head.text, blocks)
        self.built.titled(title, self._rule, head, body, self.built.label(self._prefix, head.number))
