"""Splits a contract's body into sections and builds the contract. Only a heading starts a section."""

from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from owed.contract import keywords, lists
from owed.contract.criteria import CriteriaReader
from owed.contract.front_matter import read_front_matter
from owed.contract.markdown import Line, Scanner
from owed.contract.mistakes import LineError, did_you_mean, near_miss, quote
from owed.contract.scenarios import unique
from owed.model.contract import LIBRARY, Contract, Decision, LintAck, Section, SectionKind, Unread

_NAMES = (
    "Intent",
    "Constraints",
    "Decisions",
    "Boundaries",
    "Completion Criteria",
    "Out of Scope",
    "Questions",
)

# Mistyped, even as a title or a sub-heading, these would leave their items without effect.
_BINDING_SECTIONS = ("constraints", "boundaries", "completion criteria", "acceptance criteria")


class Part(Struct, frozen=True):
    kind: SectionKind
    line: int
    depth: int
    lines: list[Line]

    @property
    def end_line(self) -> int:
        return next((line.last for line in reversed(self.lines) if line.text), self.line)


def split_sections(lines: list[Line], unread: list[Unread]) -> list[Part]:
    parts: list[Part] = []
    for index, line in enumerate(lines):
        current = parts[-1] if parts else None
        if line.block is None and line.text:
            if opened := _opened_by(line, current, after_blank=not index or not lines[index - 1].text):
                parts.append(opened)
                continue
            if not current or current.kind != "acceptance_criteria":
                _refuse_stray_scenario(line, lines[index + 1 : index + 4], current)
        if current:
            current.lines.append(line)
        elif line.text.strip("-=`") and not keywords.heading_depth(line.text):
            unread.append(Unread("prose", line.text, line.number))
    return parts


def _opened_by(line: Line, current: Part | None, *, after_blank: bool) -> Part | None:
    depth = keywords.heading_depth(line.text)
    if not depth:
        return _opened_without_marks(line, current, after_blank)
    title = keywords.title(line.text)
    if kind := keywords.SECTIONS.get(title):
        return Part(kind, line.number, depth, [])
    is_title = depth == 1 and not current
    if near_miss(title, _BINDING_SECTIONS):
        raise _unknown_heading(line, title)
    is_subheading = depth > 2 and current is not None and depth > current.depth
    if is_title or is_subheading or not title or keywords.keyword(line.text) in ("scenario", "rule"):
        return None
    for name, kind in keywords.SECTIONS.items():
        if title.startswith(name) and not (name.isascii() and title[len(name)].isalnum()):
            return Part(kind, line.number, depth, [])
    is_remark = depth == 1 and line.indent > 0
    below_section = current is not None and current.depth == 1 and depth == 2
    if is_remark or below_section or depth > 2:
        return None
    raise _unknown_heading(line, title)


def _unknown_heading(line: Line, title: str) -> LineError:
    advice = did_you_mean(title, _NAMES) or f" The sections are: {', '.join(_NAMES)}."
    return LineError(line.number, f"{quote(line.text)} is not a section.{advice} A sub-heading takes `###`.")


def _opened_without_marks(line: Line, current: Part | None, after_blank: bool) -> Part | None:
    """A section's name alone on its line, as in `Intent` or `**Boundaries:**`."""
    if (
        not current
        and (found := keywords.labelled(line.text))
        and keywords.SECTIONS.get(found[0]) == "intent"
    ):
        return Part("intent", line.number, 2, [Line(line.number, found[1])])
    if len(line.text) > 40 or keywords.bullet(line.text) is not None or line.text[0] in "|>":
        return None
    kind = keywords.SECTIONS.get(keywords.title(line.text))
    # The last word of a wrapped sentence is not a heading.
    is_wrapped = current is not None and not after_blank and (line.indent > 0 or line.text[0].islower())
    return Part(kind, line.number, 2, []) if kind and not is_wrapped else None


def _refuse_stray_scenario(line: Line, following: list[Line], current: Part | None) -> None:
    if keywords.keyword(line.text) != "scenario":
        return
    below = next((other.text for other in following if other.text), "")
    if keywords.step(below) or keywords.keyword(below) in keywords.SCENARIO_FIELDS:
        where = f"in the section that starts on line {current.line}" if current else "above every section"
        raise LineError(
            line.number,
            f"this scenario stands {where}, where it would never be checked. Put `## Completion Criteria` "
            "above it, or put it in a code fence if it is only an illustration.",
        )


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
    sides = (contract.settings.original, contract.settings.rebuild)
    criteria = CriteriaReader(scanner, unread, is_library=any(LIBRARY.match(side or "") for side in sides))
    for part in each("acceptance_criteria"):
        criteria.read(part)
    names = unique("scenario name", ((builder.name, builder.line) for builder in criteria.scenarios))
    rule_ids = unique("rule id", ((builder.id, builder.line) for builder in criteria.rules))
    labels = {question.label for question in questions if question.label}
    scenarios = tuple(each for builder in criteria.scenarios for each in builder.finish(names))
    unique("scenario name", ((each.name, each.line) for each in scenarios))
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
        scenarios=scenarios,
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
