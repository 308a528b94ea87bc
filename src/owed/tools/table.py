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
        Tool(
            name="find_changed_behavior",
            description=(
                "Sort the differences in comparisons of runs, functions and artifacts into changes that were"
                " observed and static candidates. Runs nothing."
            ),
            input="owed.tools.behaviour:BehaviourRequest",
            output="owed.tools.behaviour:BehaviourAnswer",
            handler="owed.tools.behaviour:find_changed_behavior",
            read_only=False,
        ),
        Tool(
            name="correlate_static_and_runtime",
            description=(
                "Check stated hypotheses that pair a difference in code with one in a run. A match is a"
                " hypothesis, never a cause. Runs nothing."
            ),
            input="owed.tools.behaviour:CorrelationRequest",
            output="owed.tools.behaviour:CorrelationAnswer",
            handler="owed.tools.behaviour:correlate_static_and_runtime",
            read_only=False,
        ),
        Tool(
            name="compare_functions",
            description=(
                "Compare two functions, each named as PATH::name in source or an ELF binary, or given as"
                " REA's dossiers. Gives a status and a diff for each dimension, and stores the evidence."
            ),
            input="owed.tools.functions:FunctionsRequest",
            output="owed.compare.functions.answer:FunctionsAnswer",
            handler="owed.tools.functions:compare_functions",
            read_only=False,
        ),
        Tool(
            name="compare_artifacts",
            description=(
                "Compare two folders, files or archives, or two of REA's inventories, by content,"
                " executable bit and link target. Unpacks nothing, and keeps the result as evidence."
            ),
            input="owed.tools.artifacts:ArtifactsRequest",
            output="owed.compare.artifacts.result:Comparison",
            handler="owed.tools.artifacts:compare_artifacts",
            read_only=False,
        ),
        Tool(
            name="build_call_path",
            description=(
                "Find the chains of calls from one function to another, in source, an ELF binary or REA's"
                " dossiers, and list the calls that cannot be followed. Stores the result as evidence."
            ),
            input="owed.tools.call_path:CallPathRequest",
            output="owed.compare.calls.search:Result",
            handler="owed.tools.call_path:build",
            read_only=False,
        ),
        Tool(
            name="verify_reconstruction",
            description=(
                "Give pass, fail or unknown for each of a list of behavioural, function and artifact claims."
                " A claim cites a comparison, or names two sides, which are then read or run."
            ),
            input="owed.compare.claims.request:ClaimsRequest",
            output="owed.compare.claims.result:Verification",
            handler="owed.tools.claims:verify_reconstruction",
            read_only=False,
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
