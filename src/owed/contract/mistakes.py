"""How the grammar refuses a line, and how it guesses what was meant."""

from collections.abc import Iterable


class LineError(Exception):
    """A mistake on one line. `load` adds the name of the file."""

    def __init__(self, line: int, message: str) -> None:
        super().__init__(message)
        self.line = line
        self.message = message


def quote(text: str) -> str:
    return f"`{text}`" if len(text) <= 80 else f"`{text[:60]}` (and {len(text) - 60} more characters)"


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A sentence to append, or nothing. For error messages only: it is slow."""
    from difflib import get_close_matches

    by_folded = {choice.lower()[:200]: choice for choice in choices}
    close = get_close_matches(word.lower()[:200], by_folded, n=1)
    return f" Did you mean {quote(by_folded[close[0]])}?" if close else ""


def near_miss(word: str, keywords: Iterable[str]) -> str | None:
    """The keyword that `word` misses by a slip of the fingers: by two slips, if it is a long one."""
    candidates = [keyword for keyword in keywords if keyword.isascii() and len(keyword) > 2]
    for slips in (1, 2):
        for keyword in candidates:
            if (slips == 1 or len(keyword) >= 8) and _within(word, keyword, slips):
                return keyword
    return None


def _within(left: str, right: str, slips: int) -> bool:
    if abs(len(left) - len(right)) > slips:
        return False
    same = 0
    while same < min(len(left), len(right)) and left[same] == right[same]:
        same += 1
    left, right = left[same:], right[same:]
    if not left or not right:
        return True
    return slips > 0 and (
        _within(left[1:], right[1:], slips - 1)
        or _within(left[1:], right, slips - 1)
        or _within(left, right[1:], slips - 1)
        or (left[:2] == right[1::-1] and _within(left[2:], right[2:], slips - 1))
    )
