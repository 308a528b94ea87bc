"""Kiro's `requirements.md`: each requirement is a rule, and each criterion has an id like `3.1`."""

import re
from collections.abc import Iterator
from pathlib import Path

from owed.contract.formats.outline import ACCEPTANCE, Block, Builder, blocks_of, continues, title_of
from owed.model.contract import Contract, SpecFile

_NUMBERED = re.compile(r"\W*([^\W\d]{0,20}(?: [^\W\d]{1,20})?)[ -]*(\d{1,4}(?:\.\d{1,4})*)(?![\dA-Za-z])")
_KNOWN = re.compile(r"(?i)requirement|req|us|user story|要件|需求")
_EARS = re.compile(
    r"\bSHALL\b|^(?:WHEN|IF|WHILE|WHERE|GIVEN)\b|(?i:^(?:when|if|while|where|the)\b.*\bshall\b)"
)

_Section = tuple[Block, list[Block]]


def read(lines: list[str], path: Path) -> Contract:
    built = Builder()
    blocks = blocks_of(lines, built.unread)
    sections = list(_sections(blocks))
    for at, (head, body) in enumerate(sections):
        numbered = _NUMBERED.match(head.text)
        is_named = bool(numbered and numbered[1])
        criteria = _criteria(built, body, is_requirement=is_named, is_numbered=bool(numbered))
        is_group = at + 1 < len(sections) and sections[at + 1][0].depth > head.depth
        if not criteria and (is_group or not (numbered and _KNOWN.fullmatch(numbered[1]))):
            continue
        number = numbered[2].lstrip("0") or "0" if numbered else str(len(built.rules) + 1)
        # Non-functional requirements count from 1 again.
        kind = numbered[1] if numbered and f"r{number}" in built.rules else ""
        rule = built.rule(f"{kind or 'r'}{number}", head.text, head.line)
        for each in criteria:
            built.titled(each.text, rule, each, [each], built.label(f"{kind}{number}.", each.number))
    return built.contract(path, title_of(blocks), SpecFile("kiro", path.absolute().parent.name))


def _sections(blocks: list[Block]) -> Iterator[_Section]:
    """A requirement keeps the headings below it, unless they are numbered too."""
    head, body = Block("heading", "", 1, 1), list[Block]()
    for block in blocks:
        is_inner = block.depth > head.depth and _NUMBERED.match(head.text) and not _NUMBERED.match(block.text)
        names_criteria = ACCEPTANCE.search(block.text[:40]) and block.depth >= head.depth
        if block.kind != "heading" or is_inner or names_criteria:
            body.append(block)
        else:
            yield head, body
            head, body = block, []
    yield head, body


def _criteria(built: Builder, body: list[Block], *, is_requirement: bool, is_numbered: bool) -> list[Block]:
    """What is listed under the label for criteria. With no label that we know, what is numbered."""
    has_label = any(_is_label(each) for each in body)
    found: list[Block] = []
    label: Block | None = None
    for block in body:
        is_ears = block.kind != "fence" and _EARS.search(block.text)
        if _is_label(block):
            label = block
        elif block.kind in ("heading", "label") and not is_ears:
            is_group = label and label.kind == "heading" and not 0 < block.depth <= label.depth
            label = label if is_group else None
        elif found and block.line <= found[-1].end_line + 2 and continues(found[-1], block):
            found[-1].take(block.raw, block.end_line)
        elif (
            (label and block.kind == "item")
            or (is_ears and (has_label or is_numbered or ("." in block.number and "SHALL" in block.text)))
            or (is_requirement and block.number and not has_label)
        ):
            found.append(block)
        elif re.search(r"(?i)\bshall\b", block.text):
            built.pass_over(block)
    return found


def _is_label(block: Block) -> bool:
    is_short = block.kind in ("heading", "label") or block.text.endswith((":", "："))
    return is_short and ACCEPTANCE.search(block.text[:40]) is not None
