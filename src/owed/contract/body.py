"""Puts a contract together from its front matter and its sections."""

from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from owed.contract import lists
from owed.contract.criteria import CriteriaReader
from owed.contract.front_matter import read_front_matter
from owed.contract.markdown import Line, Scanner
from owed.contract.scenarios import unique
from owed.contract.sections import Part, split_sections
from owed.model.contract import Contract, Decision, LintAck, Section, SectionKind, Unread


def assemble(lines: list[str], path: Path) -> Contract:
    acks: list[LintAck] = []
    unread: list[Unread] = []
    contract, length = read_front_matter(lines, path, unread)
    scanner = Scanner(acks, unread)
    parts = split_sections(scanner.scan(lines[length:], length + 1), unread)

    def each(kind: SectionKind) -> Iterator[list[Line]]:
        return (part.lines for part in parts if part.kind == kind)

    sections = tuple(Section(part.kind, part.line, part.end_line, _texts(part, unread)) for part in parts)
    constraints = tuple(item for part in each("constraints") for item in lists.read_constraints(part, unread))
    boundaries = tuple(item for part in each("boundaries") for item in lists.read_boundaries(part, unread))
    questions = tuple(item for part in each("questions") for item in lists.read_questions(part, unread))
    decisions = tuple(
        Decision(item.text, item.line)
        for part in each("decisions")
        for item in lists.plain_items(part, unread)
    )
    criteria = CriteriaReader(scanner, unread)
    for part in each("acceptance_criteria"):
        criteria.read(part)
    names = unique("scenario name", ((builder.name, builder.line) for builder in criteria.scenarios))
    rule_ids = unique("rule id", ((builder.id, builder.line) for builder in criteria.rules))
    labels = {question.label for question in questions if question.label}
    return replace(
        contract,
        intent="\n\n".join(
            text for section in sections if section.kind == "intent" for text in section.texts
        ),
        constraints=constraints,
        boundaries=boundaries,
        decisions=decisions,
        out_of_scope=tuple(
            text for section in sections if section.kind == "out_of_scope" for text in section.texts
        ),
        questions=questions,
        rules=tuple(builder.finish(rule_ids, labels) for builder in criteria.rules),
        malformed_rules=tuple(criteria.malformed_rules),
        scenarios=tuple(builder.finish(names) for builder in criteria.scenarios),
        sections=sections,
        lint_acks=tuple(acks),
        unread=tuple(sorted(unread, key=lambda item: item.line)),
    )


def _texts(part: Part, unread: list[Unread]) -> tuple[str, ...]:
    if part.kind == "out_of_scope":
        return tuple(item.text for item in lists.plain_items(part.lines, unread))
    if part.kind == "intent":
        text = "\n".join(map(_as_written, part.lines)).strip().removesuffix("\n---").strip()
        return (text,) if text else ()
    return ()


def _as_written(line: Line) -> str:
    if line.block is None:
        return " " * line.indent + line.text
    fence = line.text[: len(line.text) - len(line.text.lstrip(line.text[0]))]
    return f"{line.text}\n{line.content}{fence}"
