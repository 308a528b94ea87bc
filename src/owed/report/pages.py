"""A slice of a ledger's obligations. The totals and digests stay those of the whole."""

from msgspec import Struct


class Page(Struct, frozen=True, kw_only=True):
    offset: int
    limit: int | None
    total: int
    returned: int
    next_offset: int | None

    @property
    def span(self) -> slice:
        return slice(self.offset, self.offset + self.returned)


def page_of(total: int, offset: int, limit: int | None) -> Page:
    left = max(total - offset, 0)
    returned = left if limit is None else min(left, limit)
    next_offset = offset + returned if returned < left else None
    return Page(offset=offset, limit=limit, total=total, returned=returned, next_offset=next_offset)
