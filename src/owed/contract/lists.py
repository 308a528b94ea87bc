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


def _read_items(lines: list[Line], *, labels: bool = False, paths: bool = False) -> list[Item]:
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
        is_entry = paths and bool(items) and _is_next_entry(*items[-1], line)
        if found and found[0].form == "paragraph" and not is_entry and _continues(above, line, after_blank):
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


def _is_next_entry(above: Item, pieces: list[str], line: Line) -> bool:
    """In a list without dashes, a line of paths stands alone, and a new sentence after a path does too."""
    if above.form == "bullet" and line.indent:
        return False
    if _lists_paths(line.text) or (len(pieces) == 1 and _lists_paths(pieces[0], whole=True)):
        return not line.text.startswith(("(", "（", "except "))
    ends_in_path = _is_path(pieces[-1].rpartition(" ")[2])
    return above.form == "paragraph" and ends_in_path and not re.match(r"[a-z(（`]", line.text)


def _lists_paths(text: str, *, whole: bool = False) -> bool:
    """Paths alone, or with a remark. A `whole` line does not break off inside the remark."""
    head, *remark = re.split(r"\s\(|[（—]|\s[-–#]+\s", text, maxsplit=1)
    is_open = (
        whole and bool(remark) and text.count("(") + text.count("（") > text.count(")") + text.count("）")
    )
    return not is_open and all(_is_path(each.strip()) for each in re.split("[,，、]", head))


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
    """What stands under an unknown heading is not read: a wrong guess would turn a ban into a permit."""
    category: BoundaryCategory | None = "general"
    listed, depth = False, 0
    for item in _read_items(lines, labels=True, paths=True):
        if item.form == "row":
            if item.text.strip("|-: "):
                unread.append(Unread("boundary", item.text, item.line))
            continue
        if item.form in ("heading", "label"):
            introduces = item.form == "label" and not listed
            if named := _boundary_category(item, is_caption=introduces and category not in ("general", None)):
                category, listed, depth = named, False, item.depth
                continue
            is_inside = 0 < depth < item.depth or (item.form == "label" and category == "deny" and depth > 0)
            if not (introduces or is_inside):
                category, depth = None, item.depth or depth
        elif (
            item.form == "bullet" or _lists_paths(item.text) or (item.form, category) == ("paragraph", "deny")
        ):
            listed = True
            if category:
                yield Boundary(item.text, category, item.line)
            else:
                unread.append(Unread("boundary", item.text, item.line))
            continue
        unread.append(Unread("prose", item.text, item.line))


def _boundary_category(item: Item, *, is_caption: bool) -> BoundaryCategory | None:
    """A heading that is misspelt, or could be read either way, is refused."""
    title = _without_aside(item.text)
    negated, forbids, allows = (
        bool(re.search(words, title)) for words in (_NEGATION, _FORBIDDING, _ALLOWING)
    )
    is_misspelt = near_miss(title, _CATEGORY_WORDS)
    if is_caption and title not in _PLAIN_LABELS and not (negated or forbids or is_misspelt):
        return None
    if forbids and not (negated or allows):
        return "deny"
    if negated and not forbids and (allows or re.search(_CHANGING, title)):
        return "deny"
    if allows and not forbids:
        return "allow"
    if re.search(r"\bsymbols?\b|符号", title) and not forbids:
        return "symbols"
    if not (is_misspelt or (forbids and item.form == "heading")):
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
