"""Every tool: one JSON object in, one out. A tool's code is imported only when it is called or described."""

from importlib import import_module
from typing import Any

from msgspec import Struct

from owed.errors import UsageError


class Tool(Struct, frozen=True, kw_only=True):
    """The types and the handler are named as `module:attribute`."""

    name: str
    description: str
    input: str
    output: str
    handler: str
    """Takes decoded JSON, refuses a bad input with an `OwedError`, and returns an `output`."""
    read_only: bool

    def call(self, arguments: object) -> object:
        return resolve(self.handler)(arguments)


TOOLS = {
    tool.name: tool
    for tool in (
        Tool(
            name="build_reconstruction_obligation_ledger",
            description=(
                "Compute from evidence, reviewed obligations and a manifest which obligations are proven"
                " and what would close the others. Runs nothing and reads no file."
            ),
            input="owed.tools.ledger_input:LedgerRequest",
            output="owed.ledger.result:Ledger",
            handler="owed.tools.ledger:build",
            read_only=True,
        ),
        Tool(
            name="compare_process_captures",
            description=(
                "Compare two captures of a program's run, and give a status and a diff for each dimension."
                " Runs neither program and reads no file."
            ),
            input="owed.tools.process_captures:CapturesRequest",
            output="owed.tools.process_captures:CapturesAnswer",
            handler="owed.tools.process_captures:compare_captures",
            read_only=True,
        ),
    )
}


def find_tool(name: str) -> Tool:
    # REA's command line spells the same names with hyphens.
    if tool := TOOLS.get(name.replace("-", "_")):
        return tool
    raise UsageError(f"there is no tool `{name}`. The tools are: {', '.join(TOOLS)}.")


def resolve(reference: str) -> Any:
    module, _, attribute = reference.partition(":")
    return getattr(import_module(module), attribute)
