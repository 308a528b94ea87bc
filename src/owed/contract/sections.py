"""Cuts the body into its sections. Only a heading starts one, never a sentence."""

from msgspec import Struct

from owed.contract import keywords
from owed.contract.markdown import Line
from owed.contract.mistakes import LineError, did_you_mean, near_miss, quote
from owed.model.contract import SectionKind, Unread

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
