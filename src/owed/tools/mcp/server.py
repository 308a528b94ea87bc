"""Serves the tool table over stdio, with the official SDK."""

import asyncio
import secrets
import signal
import sys
from collections.abc import Awaitable, Callable
from functools import cache
from itertools import count
from typing import Annotated, Any

import msgspec
from mcp import types
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server
from msgspec import Meta, Struct
from msgspec.structs import replace

from owed import __version__
from owed.errors import OwedError
from owed.process.tethered import tethered
from owed.tools.mcp import paging
from owed.tools.mcp.messages import Activity, Answer, Call, Refusal, encode
from owed.tools.mcp.paging import Paging
from owed.tools.table import TOOLS, Tool, describe, find_tool, schema_of

Report = Callable[[str], Awaitable[None]]

# -P keeps the project's own modules from standing in for ours.
_WORKER = (sys.executable, "-P", "-Xutf8", "-m", "owed.tools.mcp.worker")
_MESSAGES: msgspec.json.Decoder[Activity | Answer | Refusal] = msgspec.json.Decoder(
    Activity | Answer | Refusal
)
_HEARTBEAT_SECONDS = 10
_CURSORS_KEPT = 64
_CALL_MIB = 64
_INSTRUCTIONS = (
    "owed decides whether work is done. Call `check` before you say so. Where the task has a contract, read"
    " `contract`, write the code, then call `lifecycle`."
    " Do what `next` says until `passed` is true. Fix the code, never the contract or its tests; if a"
    " scenario is wrong, `dispute` it and tell the person. A reply with `left_out` is incomplete: repeat the"
    " call with its `cursor` for the rest."
)
_MESSAGE_BYTES = 1600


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
        if len(encode(given)) > _CALL_MIB * 2**20:
            message = f"the arguments are over {_CALL_MIB} MiB. Put them in a file, and run `owed tool`"
            raise OwedError("invalid-request", message)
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


def serve(base: str | None) -> None:
    """The project is the working directory."""
    # An exception would wait for the thread that reads stdin. Workers end by themselves once we are gone.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, signal.SIG_DFL)
    asyncio.run(_serve(Calls(base)))


async def _serve(calls: Calls) -> None:
    async def list_tools(_context: object, _parameters: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[_listed(tool) for tool in TOOLS.values()])

    async def call_tool(
        context: ServerRequestContext[Any], parameters: types.CallToolRequestParams
    ) -> types.CallToolResult:
        steps = count(1)

        async def report(activity: str) -> None:
            await context.session.report_progress(next(steps), message=activity)

        try:
            reply = encode(await calls.reply(parameters.name, parameters.arguments or {}, report))
        except OwedError as error:
            return types.CallToolResult(content=[_refusal(error)], is_error=True)
        return types.CallToolResult(
            content=[types.TextContent(text=reply.decode())], structured_content=msgspec.json.decode(reply)
        )

    server = Server(
        "owed",
        version=__version__,
        instructions=_INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())


def _refusal(error: OwedError) -> types.TextContent:
    """A long message quotes a long input in its middle: the cause is before it, and the fix after."""
    message, kept = error.message, _MESSAGE_BYTES // 2
    while len(encode(message)) > _MESSAGE_BYTES:
        kept = min(kept, len(error.message) // 2) * 3 // 4
        gap = f" [{len(error.message) - 2 * kept:,} characters left out] "
        message = error.message[:kept] + gap + error.message[-kept:]
    return types.TextContent(text=encode({"error": {"code": error.code, "message": message}}).decode())


@cache
def _listed(tool: Tool) -> types.Tool:
    description = describe(tool)
    output = _without_least_lengths(_joined(description.output_schema, schema_of(Paging)))
    output["anyOf"] = [{"required": output.pop("required", [])}, {"required": ["rest"]}]
    return types.Tool(
        name=tool.name,
        description=tool.description,
        input_schema=_joined(description.input_schema, schema_of(Turning)),
        output_schema=output,
        annotations=types.ToolAnnotations(read_only_hint=tool.read_only, open_world_hint=not tool.read_only),
    )


def _joined(schema: dict[str, Any], added: dict[str, Any]) -> dict[str, Any]:
    for key in ("properties", "$defs"):
        assert schema[key].keys().isdisjoint(added[key]), schema["title"]
    return schema | {key: schema[key] | added[key] for key in ("properties", "$defs")}


def _without_least_lengths(schema: Any) -> Any:
    """A page may hold fewer of a list's items than any whole answer does."""
    if isinstance(schema, dict):
        return {key: _without_least_lengths(value) for key, value in schema.items() if key != "minItems"}
    return [_without_least_lengths(each) for each in schema] if isinstance(schema, list) else schema
