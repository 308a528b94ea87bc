"""Serves the tool table over stdio, with the official SDK."""

import asyncio
import signal
from functools import cache
from itertools import count
from typing import Any

import msgspec
from mcp import types
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server

from owed import __version__
from owed.errors import OwedError
from owed.tools.mcp.calls import Calls, Turning
from owed.tools.mcp.messages import encode
from owed.tools.mcp.paging import Paging
from owed.tools.table import TOOLS, Tool, describe, schema_of

_INSTRUCTIONS = (
    "owed decides whether work meets its contract. Read `contract`, write the code, then call `lifecycle` and"
    " do what `next` says until `passed` is true. Fix the code, never the contract or its tests; if a"
    " scenario is wrong, `dispute` it and tell the person. A reply with `left_out` is incomplete: repeat the"
    " call with its `cursor` for the rest."
)
_MESSAGE_BYTES = 1600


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
