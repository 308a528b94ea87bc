"""Suggests the line that would settle what differs between two runs of the original."""

from collections.abc import Iterator
from contextlib import suppress

from msgspec.structs import replace

from owed.model.contract import Dimension, OutputFormat
from owed.ports.compare import compare
from owed.ports.diffing.mask_guessing import mask_for
from owed.ports.diffing.masks import EndlessMaskError
from owed.ports.diffing.mismatches import masked_path, mismatches
from owed.ports.model import TELLING_DIMENSIONS, Capture, Terms

_NARROWEST_FIRST: tuple[OutputFormat, ...] = ("json", "words", "lines")


def suggest(first: Capture, second: Capture, terms: Terms) -> str | None:
    """A `Format:`, `Mask:` or `Compare:` line that was tried and works, or `None`."""
    results = compare(first, second, terms).dimensions
    unstable = [result.dimension for result in results if result.status == "changed"]
    if not unstable:
        return None
    stable = tuple(result.dimension for result in results if result.status == "unchanged")
    for line, settled in _candidates(first, second, terms, unstable, stable):
        if _agree(first, second, settled, unstable):
            return line
    return None


def _agree(first: Capture, second: Capture, terms: Terms, unstable: list[Dimension]) -> bool:
    # Asked first, because a candidate that fails should not cost a diff.
    with suppress(EndlessMaskError):
        if any(mismatches(name, first, second, terms) for name in unstable if name in terms.dimensions):
            return False
    return compare(first, second, terms).status == "unchanged"


def _candidates(
    first: Capture, second: Capture, terms: Terms, unstable: list[Dimension], stable: tuple[Dimension, ...]
) -> Iterator[tuple[str, Terms]]:
    if terms.format == "text":
        for name in _NARROWEST_FIRST:
            yield f"Format: {name}", replace(terms, format=name)
    try:
        mask = mask_for(_unlike_texts(first, second, terms, unstable))
    except EndlessMaskError:
        mask = None
    if mask:
        yield f"Mask: {mask}", replace(terms, masks=(*terms.masks, mask))
    if TELLING_DIMENSIONS.intersection(stable):
        yield f"Compare: {', '.join(stable)}", replace(terms, dimensions=stable)


def _unlike_texts(
    first: Capture, second: Capture, terms: Terms, unstable: list[Dimension]
) -> Iterator[tuple[str, str]]:
    if terms.format != "json":
        # A mask meets the text as it was printed, before it is sorted or respaced.
        terms = replace(terms, format="text")
    if "files" in unstable:
        olds, news = ({masked_path(file, terms): file for file in side.files} for side in (first, second))
        renamed = dict(zip(sorted(news.keys() - olds), sorted(olds.keys() - news), strict=False))
        yield from renamed.items()
        files = (
            replace(file, path=olds[renamed.get(name, name)].path)
            for name, file in news.items()
            if name in olds or name in renamed
        )
        second = replace(second, files=tuple(files))
    for dimension in unstable:
        for _, texts in mismatches(dimension, first, second, terms):
            if texts:
                yield texts.expected, texts.actual
