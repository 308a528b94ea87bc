"""Answers one session's calls, and keeps the pages that its cursors lead to."""

import asyncio
import secrets
import sys
from collections.abc import Awaitable, Callable
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from owed.errors import OwedError
from owed.process.tethered import tethered
from owed.tools.mcp import paging
from owed.tools.mcp.messages import Activity, Answer, Call, Refusal, encode
from owed.tools.table import find_tool

Report = Callable[[str], Awaitable[None]]

# -P keeps the project's own modules from standing in for ours.
_WORKER = (sys.executable, "-P", "-Xutf8", "-m", "owed.tools.mcp.worker")
_MESSAGES: msgspec.json.Decoder[Activity | Answer | Refusal] = msgspec.json.Decoder(
    Activity | Answer | Refusal
)
_HEARTBEAT_SECONDS = 10
_CURSORS_KEPT = 64


class Turning(Struct, frozen=True):
    """The inputs that every tool has over MCP."""

    cursor: Annotated[str | None, Meta(description="from a reply that left something out")] = None
    max_bytes: Annotated[
        int, Meta(ge=paging.LEAST_BYTES, le=paging.MOST_BYTES, description="the reply's size at most")
    ] = paging.DEFAULT_BYTES


class _Bookmark(Struct, frozen=True):
    call: Call
    state: str
    verdict: dict[str, Any]
    remaining: tuple[paging.Piece, ...] = ()


class Calls:
    def __init__(self, base: str | None) -> None:
        self._base = base
        self._bookmarks: dict[str, _Bookmark] = {}

    async def reply(self, name: str, given: dict[str, Any], report: Report) -> dict[str, Any]:
        tool = find_tool(name)
        try:
            turning = msgspec.convert(given, Turning)
        except (msgspec.ValidationError, UnicodeError) as error:
            raise OwedError("invalid-request", str(error)) from None
        arguments = {key: value for key, value in given.items() if key not in Turning.__struct_fields__}
        call = Call(tool=tool.name, arguments=arguments, base=self._base, max_bytes=turning.max_bytes)
        cursor = secrets.token_hex(8)
        if turning.cursor:
            mark = await self._still_standing(turning.cursor, call, report)
            page = paging.later_page(mark.verdict, mark.remaining, call.max_bytes, cursor)
        else:
            answer = await _work(call, report)
            if not tool.read_only:
                self._supersede(call)
            mark = _Bookmark(call, answer.state, paging.verdict_of(answer.value))
            page = paging.first_page(answer.value, call.max_bytes, cursor)
        if page.remaining:
            self._bookmarks[cursor] = replace(mark, remaining=page.remaining)
            if len(self._bookmarks) > _CURSORS_KEPT:
                del self._bookmarks[next(iter(self._bookmarks))]
        return page.reply

    def _supersede(self, call: Call) -> None:
        """A newer run on a contract may judge the same tree differently."""
        self._bookmarks = {
            cursor: mark
            for cursor, mark in self._bookmarks.items()
            if find_tool(mark.call.tool).read_only
            or mark.call.arguments.get("spec") != call.arguments.get("spec")
        }

    async def _still_standing(self, cursor: str, call: Call, report: Report) -> _Bookmark:
        again = f"Call `{call.tool}` again without `cursor`"
        if (mark := self._bookmarks.get(cursor)) is None:
            raise OwedError("stale-cursor", f"the cursor is unknown, or its result was replaced. {again}")
        if mark.call.tool != call.tool or call.arguments not in ({}, mark.call.arguments):
            raise OwedError(
                "wrong-cursor", f"the cursor is from another call, of `{mark.call.tool}`. Repeat that"
            )
        try:
            state = (await _work(replace(mark.call, state_only=True), report)).state
        except OwedError as error:
            raise OwedError("stale-cursor", f"the result no longer stands: {error.message}") from None
        if state != mark.state:
            raise OwedError("stale-cursor", f"the project has changed since that result. {again}")
        return mark


async def _work(call: Call, report: Report) -> Answer:
    activity = "working"
    async with tethered(_WORKER, encode(call)) as lines:
        while True:
            try:
                async with asyncio.timeout(_HEARTBEAT_SECONDS):
                    line = await lines.readline()
            except TimeoutError:
                # Some clients give up on a call that is silent for long.
                await report(activity)
                continue
            if not line.endswith(b"\n"):
                raise OwedError(
                    "interrupted", "the run ended with no answer, so nothing was proven. Call again"
                )
            message = _MESSAGES.decode(line)
            if isinstance(message, Refusal):
                raise OwedError(message.code, message.message)
            if isinstance(message, Answer):
                return message
            activity = message.text
            await report(activity)
