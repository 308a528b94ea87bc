"""Cuts an answer to a size. The first page has the answer's shape; later ones bring what was left out."""

from collections import deque
from collections.abc import Sequence
from typing import Annotated, Any

from msgspec import Meta, Struct

from owed.tools.mcp.messages import encode

DEFAULT_BYTES = 8000
LEAST_BYTES = 2000
MOST_BYTES = 400_000
_VERDICT_KEYS = ("passed", "status")
# Ids and enumerated values are shorter than this, and so stay whole.
_SHORT_TEXT = 100
_PLACES_NAMED = 5


class Piece(Struct, frozen=True):
    """Goes at the end of the list, text or object at `path`, of which `offset` parts were sent before."""

    path: Annotated[str, Meta(description="a JSON Pointer into the answer")]
    offset: int
    value: Any


class Omitted(Struct, frozen=True):
    path: str
    count: Annotated[int, Meta(description="items of a list, or characters of a text")]


class LeftOut(Struct, frozen=True):
    bytes: int
    places: int
    largest: tuple[Omitted, ...]


class Paging(Struct, frozen=True, kw_only=True):
    """The keys that a reply has only when the answer did not fit."""

    left_out: LeftOut | None = None
    cursor: Annotated[str | None, Meta(description="repeat the call with it to get the rest")] = None
    rest: tuple[Piece, ...] = ()


class Page(Struct, frozen=True):
    reply: dict[str, Any]
    remaining: tuple[Piece, ...] = ()


def verdict_of(answer: dict[str, Any]) -> dict[str, Any]:
    return {key: answer[key] for key in _VERDICT_KEYS if key in answer}


def first_page(answer: dict[str, Any], limit: int, cursor: str) -> Page:
    verdict = verdict_of(answer)
    if _size(answer) <= limit:
        return Page(verdict | answer)
    room = limit
    while _least(answer) <= room:
        remaining: list[Piece] = []
        page = _page(verdict, _cut(answer, room, "", 0, remaining), remaining, cursor)
        if (excess := _size(page.reply) - limit) <= 0:
            return page
        room -= max(excess, 32)
    others = {key: value for key, value in answer.items() if key not in verdict}
    return later_page(verdict, [Piece("", len(verdict), others)], limit, cursor)


def later_page(verdict: dict[str, Any], pieces: Sequence[Piece], limit: int, cursor: str) -> Page:
    room = limit
    while True:
        sent, remaining = _fill(pieces, room)
        page = _page(verdict, {"rest": sent}, remaining, cursor)
        # Only a key that is longer than a page can use up all the room.
        if (excess := _size(page.reply) - limit) <= 0 or room < 0:
            return page
        room -= max(excess, 32)


def _page(verdict: dict[str, Any], body: dict[str, Any], remaining: list[Piece], cursor: str) -> Page:
    if not remaining:
        return Page(verdict | body)
    sizes = [(_size(piece.value), piece) for piece in remaining]
    largest = sorted(sizes, key=lambda each: -each[0])[:_PLACES_NAMED]
    left_out = LeftOut(
        sum(size for size, _ in sizes),
        len(remaining),
        tuple(Omitted(piece.path[:_SHORT_TEXT], len(piece.value)) for _, piece in largest),
    )
    return Page(verdict | {"left_out": left_out, "cursor": cursor} | body, tuple(remaining))


def _fill(pieces: Sequence[Piece], room: int) -> tuple[list[Piece], list[Piece]]:
    """Always sends something, so that following the cursor comes to an end."""
    sent: list[Piece] = []
    waiting = deque(pieces)
    while waiting and (size := _size(waiting[0]) + 1) <= room:
        sent.append(waiting.popleft())
        room -= size
    remaining: list[Piece] = []
    if waiting and not sent:
        piece = waiting.popleft()
        room -= _size(Piece(piece.path, piece.offset, ""))
        value = _cut(piece.value, room, piece.path, piece.offset, remaining, insist=True)
        sent.append(Piece(piece.path, piece.offset, value))
    return sent, [*remaining, *waiting]


def _cut(value: Any, room: int, path: str, offset: int, rest: list[Piece], *, insist: bool = False) -> Any:
    """The part of `value` that fits. With `insist` that is never nothing, and an object may lose keys."""
    if not isinstance(value, str | list | dict) or not value or _size(value) <= room:
        return value
    if isinstance(value, dict) and _least(value) <= room and not insist:
        return _shared_out(value, room, path, rest)
    head: Any
    if isinstance(value, str):
        head = _start_of(value, room)
        tail: Any = value[len(head) :]
    elif isinstance(value, list):
        head = value[: _how_many_fit(value, room)]
        if not head and (insist or _least(value[0]) <= room - 2):
            head = [_cut(value[0], room - 2, f"{path}/{offset}", 0, rest)]
        tail = value[len(head) :]
    else:
        members = list(value.items())
        head = dict(members[: _how_many_fit(members, room)])
        if not head:
            key, first = members[0]
            head = {key: _cut(first, room - _size(key) - 3, _below(path, key), 0, rest)}
        tail = dict(members[len(head) :])
    if tail:
        rest.append(Piece(path, offset + len(head), tail))
    return head


def _shared_out(value: dict[str, Any], room: int, path: str, rest: list[Piece]) -> dict[str, Any]:
    """Every key stays. Small members stay whole, and the large ones share what room is left."""
    spare, kept = room - _least(value), {}
    for done, key in enumerate(sorted(value, key=lambda key: _size(value[key]))):
        least = _least(value[key])
        kept[key] = _cut(value[key], least + spare // (len(value) - done), _below(path, key), 0, rest)
        spare -= _size(kept[key]) - least
    return {key: kept[key] for key in value}


def _start_of(text: str, room: int) -> str:
    length = max(room, _SHORT_TEXT)
    while length > _SHORT_TEXT and (size := _size(text[:length])) > room:
        length = max(_SHORT_TEXT, min(length - 1, length * room // size))
    return text[:length]


def _how_many_fit(items: Sequence[object], room: int) -> int:
    for count, item in enumerate(items):
        room -= _size(item) + 1
        if room < 1:
            return count
    return len(items)


def _least(value: object) -> int:
    """The size of the smallest part of `value` that has its shape."""
    if isinstance(value, dict):
        return 2 + sum(_size(key) + 2 + _least(member) for key, member in value.items())
    if isinstance(value, list):
        return 2
    return _size(value[:_SHORT_TEXT] if isinstance(value, str) else value)


def _below(path: str, key: str) -> str:
    return f"{path}/{key.replace('~', '~0').replace('/', '~1')}"


def _size(value: object) -> int:
    return len(encode(value))
