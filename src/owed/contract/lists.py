"""The sections that are lists: their bullets, and the sub-headings that say what a bullet means."""

import re
from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from owed.contract import keywords
from owed.contract.markdown import Line
from owed.contract.mistakes import LineError, did_you_mean, near_miss, quote
from owed.model.contract import Boundary, BoundaryCategory, Constraint, ConstraintCategory, Question, Unread

_NEGATION = r"\b(?:not|no|never|cannot|non)\b|n['’]t\b|不|勿"
_CHANGING = r"\b(?:must|do|don|touch|touched|change|changes|changed|modify|modified|edit|edited)\b|改|做|动"
_FORBIDDING = (
    r"\b(?:forbid|forbidden|disallow|disallowed|prohibited|banned|deny|denied|off limits)\b|禁止|严禁"
)
_ALLOWING = r"\b(?:allow|allowed|allowlist|permitted)\b|允许|可修改"
_BOUNDARY_HEADINGS = ("Allowed Changes", "Forbidden", "Symbols")
_PLAIN_LABELS = {
    *("must", "must not", "symbols", "decided", "允许修改", "禁止", "禁止做", "禁止修改", "必须做", "符号"),
    *(
        f"{negation}{verb}{noun}"
        for negation in ("", "not ")
        for verb in ("allowed", "forbidden", "disallowed")
        for noun in ("", " changes", " paths", " files")
    ),
}
_CATEGORY_WORDS = ("must not", "forbidden", "allowed", "allowed changes", "disallowed", "decided")


class Item(Struct, frozen=True):
    """A `label` does a sub-heading's work without `#`: `Forbidden:` or `**Forbidden**`."""

    form: Literal["bullet", "paragraph", "heading", "label", "row", "fenced"]
    text: str
    line: int
    depth: int = 0


def _read_items(lines: list[Line], *, labels: bool = False) -> list[Item]:
    """Wrapped lines are joined, and nested bullets flattened."""
    items: list[tuple[Item, list[str]]] = []
    after_blank = False
    for line in lines:
        text = keywords.tidy(line.text)
        if line.block is None and not text.strip("-=*_ #") and text.split() not in (["-", "*"], ["-", "**"]):
            after_blank = True
            continue
        found = list(_items_on(line, text, labels))
        above = items[-1][0].form if items else None
        if found and found[0].form == "paragraph" and _continues(above, line, after_blank):
            items[-1][1].append(text)
        else:
            items.extend((item, [item.text]) for item in found)
        after_blank = False
    return [Item(item.form, " ".join(pieces), item.line, item.depth) for item, pieces in items]


def _items_on(line: Line, text: str, labels: bool) -> Iterator[Item]:
    if line.block is not None:
        for number, raw in enumerate(line.block, line.number + 1):
            if inner := keywords.tidy(raw):
                yield Item("fenced", inner, number)
        return
    if depth := keywords.heading_depth(text):
        yield Item("paragraph" if depth == 1 else "heading", text, line.number, depth)
        return
    bulleted = keywords.bullet(text)
    body = text if bulleted is None else bulleted
    is_label = body.rstrip("*_").endswith((":", "：")) or re.fullmatch(r"\*\*[^*/]+\*\*", body)
    if (
        labels
        and keywords.title(body) in _PLAIN_LABELS
        and (is_label or (not line.indent and bulleted is None))
    ):
        yield Item("label", body, line.number)
    elif bulleted is not None:
        yield Item("bullet", body, line.number)
    elif labels and is_label and not line.indent:
        yield Item("label", body, line.number)
    elif labels and (found := keywords.labelled(text)) and found[0] in _PLAIN_LABELS:
        yield Item("label", found[0], line.number)
        yield Item("bullet", found[1], line.number)
    else:
        yield Item("row" if text.startswith("|") else "paragraph", text, line.number)


def _continues(above: str | None, line: Line, after_blank: bool) -> bool:
    if above not in ("bullet", "paragraph") or line.text.startswith("# "):
        return False
    if above == "bullet" and line.indent:
        return True
    return not after_blank and not _is_path(line.text)


def _is_path(text: str) -> bool:
    return bool(re.fullmatch(r"\S+", text) and re.search(r"[/*]|\.\w|::", text)) and text[-1] not in ".。"


def plain_items(lines: list[Line], unread: list[Unread], *, paragraphs: bool = True) -> Iterator[Item]:
    for item in _read_items(lines):
        if item.form == "bullet" or (paragraphs and item.form == "paragraph"):
            yield item
        elif item.form != "heading":
            unread.append(Unread("prose", item.text, item.line))


def read_questions(lines: list[Line], unread: list[Unread]) -> Iterator[Question]:
    for item in plain_items(lines, unread, paragraphs=False):
        text = item.text
        resolved = text.startswith(("[x]", "[X]")) or bool(
            re.search(r"(?<!NOT )(?<!not )\bRESOLVED\b|已解决", text, re.ASCII)
        )
        label = re.match(r"(?:\[(?:[ xX]|已解决)\] *)?\**([\w.-]{1,30})\**[:：]", text)
        yield Question(text, label[1] if label else None, resolved, item.line)


def read_constraints(lines: list[Line], unread: list[Unread]) -> Iterator[Constraint]:
    category: ConstraintCategory = "general"
    depth = 0
    for item in _read_items(lines, labels=True):
        if item.form in ("bullet", "paragraph"):
            yield Constraint(item.text, category, item.line)
        elif item.form in ("heading", "label") and (named := _constraint_category(item)):
            category, depth = named, item.depth or depth
        elif item.form != "heading":
            unread.append(Unread("prose", item.text, item.line))
        elif item.depth <= depth:
            category = "general"


def _constraint_category(item: Item) -> ConstraintCategory | None:
    title = _without_aside(item.text)
    if re.search(
        rf"{_FORBIDDING}|\b(?:(?:must|do|should|shall|may) not|not allowed|never)\b|n['’]t|不[得要允]", title
    ):
        return "must_not"
    if re.search(r"\bdecided\b|已定", title):
        return "decided"
    if meant := near_miss(title, ("must not", "forbidden", "decided")):
        raise LineError(
            item.line, f"{quote(item.text)} is not a category. Did you mean `### {meant.title()}`?"
        )
    if re.search(r"\bmust|必须", title):
        return "must_not" if re.search(r"\bnot\b", title) else "must"
    return None


def read_boundaries(lines: list[Line], unread: list[Unread]) -> Iterator[Boundary]:
    category: BoundaryCategory = "general"
    listed = False
    for item in _read_items(lines, labels=True):
        if item.form == "row":
            raise LineError(item.line, "a table sets no boundary. Write one bullet for each path.")
        if item.form in ("heading", "label"):
            if named := _boundary_category(item, category, listed):
                category, listed = named, False
                continue
        elif item.form == "bullet" or _is_path(item.text) or (item.form, category) == ("paragraph", "deny"):
            listed = True
            yield Boundary(item.text, category, item.line)
            continue
        unread.append(Unread("prose", item.text, item.line))


def _boundary_category(item: Item, current: BoundaryCategory, listed: bool) -> BoundaryCategory | None:
    """A heading that could be read either way is refused: a wrong guess would turn a ban into a permit."""
    title = _without_aside(item.text)
    negated, forbids, allows = (
        bool(re.search(words, title)) for words in (_NEGATION, _FORBIDDING, _ALLOWING)
    )
    introduces_list = item.form == "label" and not listed and not near_miss(title, _CATEGORY_WORDS)
    if introduces_list and current != "general" and title not in _PLAIN_LABELS and not (negated or forbids):
        return None
    if forbids and not (negated or allows):
        return "deny"
    if negated and not forbids and (allows or re.search(_CHANGING, title)):
        return "deny"
    if allows and not forbids:
        return "allow"
    if re.search(r"\bsymbols?\b|符号", title) and not forbids:
        return "symbols"
    if introduces_list:
        return None
    advice = did_you_mean(title, _BOUNDARY_HEADINGS)
    raise LineError(
        item.line,
        f"{quote(item.text)} does not say whether its paths are allowed or forbidden.{advice} "
        "The sub-headings are `### Allowed Changes`, `### Forbidden` and `### Symbols`.",
    )


def _without_aside(heading: str) -> str:
    """`Allowed (nothing else may change)` allows."""
    return keywords.title(heading[:400]).replace("（", "(").partition("(")[0].strip()
