"""Suggests real test names for a selector that found none."""

import re
from collections.abc import Iterable

from owed.languages.runners.matching import grouped

_PARAMETERS = r"\[.*\]$"
# Comparing names is slow, and a contract whose tests are all still to be written misses with every selector.
_COMPARISONS = 100_000


class NearestNames:
    def __init__(self, known: Iterable[str]) -> None:
        names = dict.fromkeys(re.sub(_PARAMETERS, "", name) for name in known)
        self._by_last_segment = grouped((_last_segment(name), name) for name in names)
        self._comparisons_left = _COMPARISONS

    def to(self, selector: str) -> list[str]:
        from difflib import get_close_matches

        if self._comparisons_left <= 0:
            return []
        self._comparisons_left -= len(self._by_last_segment)
        wanted = _last_segment(re.sub(_PARAMETERS, "", selector))
        close = get_close_matches(wanted, self._by_last_segment, n=3, cutoff=0.6)
        longer = [segment for segment in self._by_last_segment if len(wanted) > 2 and wanted in segment]
        segments = dict.fromkeys([*close, *sorted(longer, key=len)])
        return [name for segment in segments for name in self._by_last_segment[segment]][:3]


def _last_segment(name: str) -> str:
    """Without the prefix that every test has, which would make any two short names alike."""
    return re.sub(r"^test_?(?=.)", "", re.split(r"::| > |/", name)[-1].lower())
