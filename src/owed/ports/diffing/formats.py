"""What `Mask:` and `Format:` leave of two outputs."""

import re
from typing import NamedTuple

from owed.ports.diffing.masks import decoded, masked
from owed.ports.model import Terms

# In a message, these stand for the names of the two sides. A program's own text is escaped, so has neither.
EXPECTED, ACTUAL = "\x01", "\x02"

_SPACING = re.compile(r"[ \t\r\f\v]+")


class Unlike(NamedTuple):
    """Two texts that differ, as they were compared."""

    expected: str
    actual: str
    note: str = ""


def unlike(expected: bytes, actual: bytes, terms: Terms) -> Unlike | None:
    """`None` if they are the same under the terms."""
    if expected == actual:
        return None
    printed = decoded(expected), decoded(actual)
    left, right = (masked(text, terms.masks) for text in printed)
    if left == right:
        return None
    if terms.format == "json":
        return _unlike_json(printed, Unlike(left, right), terms.masks)
    if terms.format == "text":
        return Unlike(left, right)
    if "\0" in left or "\0" in right:
        return Unlike(left, right, "compared as bytes, since it holds NUL")
    if terms.format == "lines":
        left, right = _sorted_lines(left), _sorted_lines(right)
        return None if left == right else Unlike(left, right, "lines sorted")
    left, right = _single_spaced(left), _single_spaced(right)
    same = left.replace("\n", " ") == right.replace("\n", " ")
    return None if same else Unlike(left, right, "spacing ignored")


def normal_form(text: str, terms: Terms) -> str:
    """Texts with one normal form are the same under the terms. It pairs off many texts at once."""
    if terms.format == "json":
        from owed.ports.diffing.json_layout import laid_out

        text = laid_out(text) or text
    text = masked(text, terms.masks)
    if terms.format in ("text", "json") or "\0" in text:
        return text
    return _sorted_lines(text) if terms.format == "lines" else _single_spaced(text).replace("\n", " ")


def _sorted_lines(text: str) -> str:
    ending = "\n" if text.endswith("\n") else ""
    return "\n".join(sorted(text.removesuffix("\n").split("\n"))) + ending


def _single_spaced(text: str) -> str:
    lines = (line.strip(" ") for line in _SPACING.sub(" ", text).split("\n"))
    return "".join(f"{line}\n" for line in lines if line)


def _unlike_json(printed: tuple[str, str], as_text: Unlike, masks: tuple[str, ...]) -> Unlike | None:
    from owed.ports.diffing.json_layout import laid_out

    left, right = map(laid_out, printed)
    if left is None or right is None:
        which = "neither is" if left == right else f"the {EXPECTED if left is None else ACTUAL}'s is not"
        return as_text._replace(note=f"compared as bytes, since {which} JSON")
    left, right = masked(left, masks), masked(right, masks)
    if left == right:
        return None
    # A mask was written for the text that its author saw, which may be spelt otherwise than ours.
    for colon, as_written in ((":", False), (": ", True), (":", True)) if masks else ():
        one, other = (laid_out(text, colon=colon, numbers_as_written=as_written) for text in printed)
        if one and other and masked(one, masks) == masked(other, masks):
            return None
    return Unlike(left, right, "as JSON, keys sorted")
