"""A slice of a long list, with the totals of the whole."""

from collections.abc import Sequence
from typing import Generic, TypeVar

from msgspec import Struct

DEFAULT_LIMIT = 100
_Item = TypeVar("_Item")


class Page(Struct, Generic[_Item], frozen=True, kw_only=True):
    items: tuple[_Item, ...]
    offset: int
    limit: int | None
    total: int
    returned: int
    next_offset: int | None


def page_of(items: Sequence[_Item], offset: int = 0, limit: int | None = None) -> Page[_Item]:
    shown = tuple(items[offset : None if limit is None else offset + limit])
    end = offset + len(shown)
    return Page(
        items=shown,
        offset=offset,
        limit=limit,
        total=len(items),
        returned=len(shown),
        next_offset=end if end < len(items) else None,
    )
