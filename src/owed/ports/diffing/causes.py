"""Says how a case differs, in words that cases with the same fault are likely to share.

This is a guess that orders the work. No verdict rests on it.
"""

import re
from collections import Counter
from collections.abc import Iterator

from owed.phrases import one_line
from owed.ports.diffing.answers import cause_of
from owed.ports.diffing.display import common_ends, gaps, is_binary, visible
from owed.ports.diffing.formats import ACTUAL, EXPECTED, TermError, Unlike, decoded
from owed.ports.diffing.mismatches import mismatches
from owed.ports.model import Capture, Comparison, Terms

_TOKEN = re.compile(r"\w+|\s+|.")
_VARYING = re.compile(r"(?<![\w])(?=[0-9a-f]*\d)[0-9a-f]{2,}(?![\w])|\d+")
_LONGEST_EXACT = 40
_MOST_MARKS = 4


def causes(
    comparison: Comparison, expected: Capture, actual: Capture, terms: Terms, file: str | None
) -> tuple[str, str]:
    """In general, and exactly. Each names every sort of difference, so that a group hides no second one."""

    def general(text: str) -> str:
        return _VARYING.sub("*", text.replace(file, "$FILE") if file else text)

    if actual.timed_out or actual.trouble:
        return "the rebuild runs out of time" if actual.timed_out else general(actual.trouble), ""
    if expected.is_call:
        return cause_of(comparison.changed[0].dimension, expected, actual, terms), ""
    found: dict[tuple[str, str], None] = {}
    for result in comparison.changed:
        try:
            listed = mismatches(result.dimension, expected, actual, terms)
        except TermError:
            listed = []
        # All else that differs follows from a wrong status. The complaint tells its reasons apart.
        if result.dimension == "exit" and listed:
            ending = re.sub(
                r"^in the call with `(\S*).*`, ", r"in a call with `\1`, ", _named(listed[0].what)
            )
            ending = ending.replace(file, "$FILE") if file else ending
            said = (
                decoded(actual.stderr).strip().rpartition("\n")[2] if actual.stderr != expected.stderr else ""
            )
            return ending, f"{ending}: {one_line(visible(general(said)))}" if said else ""
        for what, texts, path in listed:
            subject = general(_named(what)) if path else _named(what)
            for broad, exact in _of_texts(texts) if texts else [("", "")]:
                found[f"{subject} {broad}".strip(), f"{subject} {exact or broad}".strip()] = None
    broad, exact = ("; ".join(sorted({each[side] for each in found})) for side in (0, 1))
    return broad or "the rebuild differs", "" if exact == broad else exact


def _named(template: str) -> str:
    return template.replace(EXPECTED, "original").replace(ACTUAL, "rebuild")


def _of_texts(texts: Unlike) -> Iterator[tuple[str, str]]:
    if not texts.actual or not texts.expected:
        yield "is empty" if texts.expected else "should be empty", ""
        return
    if is_binary(texts.expected) or is_binary(texts.actual):
        yield "has other bytes", ""
        return
    left, right = texts.expected.split("\n"), texts.actual.split("\n")
    for gap in gaps(left, right):
        olds, news = (
            "".join(f"{line}\n" for line in lines[span.start : span.stop])
            for lines, span in ((left, gap.left), (right, gap.right))
        )
        broad = _sort_of(olds, news)
        yield broad, "" if olds.split() == news.split() else _exactly(olds, news)


def _sort_of(old: str, new: str) -> str:
    if "".join(old.split()) == "".join(new.split()):
        if not (old + new).strip():
            return "differs in blank lines"
        return "differs in spacing" if old.count("\n") == new.count("\n") else "breaks lines elsewhere"
    if not (old.strip() and new.strip()):
        return "lacks lines" if old.strip() else "has extra lines"
    if old.casefold() == new.casefold():
        return "differs in letter case"
    if re.sub(r"[\d.]+", "0", old) == re.sub(r"[\d.]+", "0", new):
        return "has other numbers"
    if re.findall(r"\w+", old) != re.findall(r"\w+", new):
        return "has other words"
    olds, news = (Counter(re.findall(r"[^\w\s]", text)) for text in (old, new))
    marks = sorted((olds - news) + (news - olds))
    return (
        f"differs in `{visible(''.join(marks))}`"
        if 0 < len(marks) <= _MOST_MARKS
        else "differs in punctuation"
    )


def _exactly(old: str, new: str) -> str:
    olds, news = _TOKEN.findall(old), _TOKEN.findall(new)
    start, end = common_ends(olds, news)
    old, new = ("".join(tokens[start : len(tokens) - end]).strip() for tokens in (olds, news))
    if max(len(old), len(new)) > _LONGEST_EXACT or not (old or new) or re.search(r"\d", old + new):
        return ""
    old, new = visible(old), visible(new)
    return f"has `{new}` for `{old}`" if old and new else f"lacks `{old}`" if old else f"adds `{new}`"
