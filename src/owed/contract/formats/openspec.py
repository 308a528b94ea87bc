"""OpenSpec's specs and deltas: each requirement is a rule, known by its name."""

import re
from collections.abc import Iterator
from pathlib import Path

from owed.contract.formats.outline import Block, Builder, blocks_of, title_of
from owed.model.contract import Contract, SpecFile
from owed.model.names import openspec_place

_OPERATION = re.compile(r"(?i)\W*(added|modified|removed|renamed)\b")
_REQUIREMENT = re.compile(r"(?i)(?:requirement|需求|要件) *[\w.-]* *[:：] *(.*)")
_SCENARIO = re.compile(r"(?i)(?:scenario|场景|場景|シナリオ) *[\w.-]* *[:：] *(.*)")
_RENAME = re.compile(r"(?im)^\W*(FROM|TO)\W*:\W*(?:Requirement: *)?(.*?)[` ]*$")


def read(lines: list[str], path: Path) -> Contract:
    built = Builder()
    blocks = blocks_of(lines, built.unread)
    named: dict[str, list[str]] = {"removed": [], "modified": [], "renamed": []}
    operation, rule, depth = "", None, 0
    for head, body in _sections(blocks):
        requirement, scenario = _REQUIREMENT.match(head.text), _SCENARIO.match(head.text)
        if head.depth in (1, 2) and not (requirement or scenario):
            operation, rule = found[1].lower() if (found := _OPERATION.match(head.text)) else "", None
        if operation == "renamed" and not scenario:
            named[operation] += (
                name for each in body for _, name in _RENAME.findall(each.raw.replace("**", ""))
            )
        elif operation == "removed":
            listed = (_REQUIREMENT.match(each.text.strip("`# ")) for each in (head, *body))
            named[operation] += (each[1] for each in listed if each)
        elif scenario or (rule and head.depth == depth + 1 and not requirement and body):
            # The official parser takes every heading below a requirement for a scenario.
            built.titled(scenario[1] if scenario else head.text, rule, head, body)
        elif requirement or (operation and head.depth == 3):
            name, depth = requirement[1] if requirement else head.text, head.depth
            rule = built.rule(name, name, head.line, " ".join(each.text for each in body))
            named["modified"] += [name] * (operation == "modified")
        else:
            rule = rule if head.depth > depth else None
            for each in body:
                if each.kind != "fence" and re.match(r"WHEN\b|Scenario:", each.text):
                    built.pass_over(each)
    change, capability = openspec_place(path.absolute().as_posix())
    origin = SpecFile(
        "openspec",
        capability or path.absolute().parent.name,
        removed=tuple(named["removed"]),
        modified=tuple(named["modified"]),
        renamed=tuple(zip(named["renamed"][::2], named["renamed"][1::2], strict=False)),
    )
    return built.contract(path, title_of(blocks), origin, change and f"{change}-{capability}")


def _sections(blocks: list[Block]) -> Iterator[tuple[Block, list[Block]]]:
    """A scenario's title may also be a bold line or a bullet, which the official parser loses."""
    head, body = Block("heading", "", 1, 1), list[Block]()
    for block in blocks:
        if block.kind == "heading":
            yield head, body
            head, body = block, []
        elif block.kind != "fence" and _SCENARIO.match(block.text):
            yield head, body
            title, _, rest = block.raw.partition("\n")
            head = Block("label", title, block.line, block.line)
            body = [Block("text", rest, block.line + 1, block.end_line)] if rest else []
        else:
            body.append(block)
    yield head, body
