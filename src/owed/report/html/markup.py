"""Builds HTML in which every plain string is text."""

from collections.abc import Iterable
from html import escape
from typing import TypeAlias

from owed.report.terminal import safe


class Html(str):
    """Markup that is ours, and so is not escaped again."""

    __slots__ = ()


Content: TypeAlias = "str | Iterable[Content] | None"


def tag(selector: str, /, *content: Content, **attributes: object) -> Html:
    """`selector` is `name.class.class`. An attribute that is `None` or `False` is left out."""
    name, *classes = selector.split(".")
    opening = f'{name} class="{" ".join(classes)}"' if classes else name
    for key, value in attributes.items():
        if value is not None and value is not False:
            text = "" if value is True else escape(safe(str(value)))
            opening += f' {key.replace("_", "-")}="{text}"'
    return Html(f"<{opening}>" if name in ("input", "meta") else f"<{opening}>{joined(content)}</{name}>")


def joined(content: Content) -> Html:
    if isinstance(content, Html):
        return content
    if isinstance(content, str):
        return Html(escape(safe(content), quote=False))
    return Html("".join(map(joined, content or ())))


def prose(text: str) -> Html:
    """One of the gate's sentences, with its backticks as code."""
    parts = text.split("`")
    if len(parts) % 2 == 0:
        return joined(text)
    return joined(tag("code", part) if place % 2 else part for place, part in enumerate(parts))


def badge(tone: str, text: str) -> Html:
    return tag(f"span.badge.{tone}", text)


def listing(selector: str, items: Iterable[Content], shown: int | None = None) -> Html | None:
    """Items beyond the first `shown` are folded away."""
    rows = [tag("li", item) for item in items]
    if shown is None or len(rows) <= shown + 1:
        return tag(selector, rows) if rows else None
    rest = tag("details.more", tag("summary", f"{len(rows) - shown:,} more"), tag(selector, rows[shown:]))
    return joined([tag(selector, rows[:shown]), rest])


def preformatted(text: str) -> Html | None:
    return tag("pre", text.strip("\n")) if text.strip() else None


def card(title: str, anchor: str, *content: Content) -> Html:
    return tag("section.card", tag("h2", title), content, id=anchor)
