"""Every tool: one JSON object in, one out. A tool's code is imported only when it is called or described."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

import msgspec
from msgspec import Struct

from owed.errors import UsageError

Progress = Callable[[str], None]
_DIALECT = "https://json-schema.org/draft/2020-12/schema"


class Tool(Struct, frozen=True, kw_only=True):
    """The types and the handler are named as `module:attribute`."""

    name: str
    description: str
    input: str
    output: str
    handler: str
    """Takes decoded JSON, refuses a bad input with an `OwedError`, and returns what `output` describes."""
    read_only: bool
    """True when it runs none of the project's programs, and writes only under `.owed/`."""
    takes_progress: bool = False
    contracts: str | None = None
    """The input that names contracts, or folders of them."""
    paths: tuple[str, ...] = ()
    """The other inputs that name files, as dotted keys. The MCP server confines both kinds to the project."""

    def call(self, arguments: object, progress: Progress = lambda _: None) -> object:
        handler = resolve(self.handler)
        return handler(arguments, progress) if self.takes_progress else handler(arguments)


TOOLS = {
    tool.name: tool
    for tool in (
        Tool(
            name="status",
            description=(
                "Say what is proven and what is still owed, for every contract, from the stored proofs and"
                " the tree as it is now. Runs nothing."
            ),
            input="owed.tools.loop_types:StatusRequest",
            output="owed.report.status_json:Status",
            handler="owed.tools.loop:status",
            read_only=True,
            contracts="spec_dir",
        ),
        Tool(
            name="contract",
            description=(
                "Read a contract with all that it inherits: intent, constraints, the paths that may change,"
                " and the scenarios to prove."
            ),
            input="owed.tools.loop_types:ContractRequest",
            output="owed.report.contract_json:ContractJson",
            handler="owed.tools.loop:contract",
            read_only=True,
            contracts="spec",
        ),
        Tool(
            name="lifecycle",
            description=(
                "Run a contract's checks and judge. The work is done only when `passed` is true; until then"
                " `next` says what to do, and the most severe results come first."
            ),
            input="owed.tools.loop_types:LifecycleRequest",
            output="owed.report.gate_json:Lifecycle",
            handler="owed.tools.loop:lifecycle",
            read_only=False,
            takes_progress=True,
            contracts="spec",
        ),
        Tool(
            name="resolve_ai",
            description=(
                "Apply your decisions to the scenarios that have no test, after `lifecycle` with `ai_mode`"
                " caller. They are marked inferential, and overrule no check."
            ),
            input="owed.tools.loop_types:ResolveRequest",
            output="owed.report.gate_json:Lifecycle",
            handler="owed.tools.loop:resolve_ai",
            read_only=False,
            takes_progress=True,
            contracts="spec",
        ),
        Tool(
            name="dispute",
            description=(
                "Tell the reviewer that a scenario is wrong, instead of working around it. The gate stays"
                " red until a person settles the dispute, or you withdraw it."
            ),
            input="owed.tools.loop_types:DisputeRequest",
            output="owed.app.amend:Disputed",
            handler="owed.tools.loop:dispute",
            read_only=False,
            contracts="spec",
        ),
        Tool(
            name="record",
            description=(
                "Run the contract's original on the cases that are new or stale, and keep what it did beside"
                " the contract."
            ),
            input="owed.tools.loop_types:RecordRequest",
            output="owed.app.ports.record:Summary",
            handler="owed.tools.loop:record",
            read_only=False,
            takes_progress=True,
            contracts="specs",
        ),
        Tool(
            name="explore",
            description=(
                "Look, in a sandbox, for inputs on which the rebuild and the original differ. Finding none"
                " does not prove them the same."
            ),
            input="owed.tools.loop_types:ExploreRequest",
            output="owed.app.ports.explore:Outcome",
            handler="owed.tools.loop:explore",
            read_only=False,
            takes_progress=True,
            contracts="spec",
        ),
        Tool(
            name="show",
            description="Read in full an output or a record that another answer names by its id.",
            input="owed.tools.loop_types:ShowRequest",
            output="owed.tools.loop_types:Shown",
            handler="owed.tools.loop:show",
            read_only=True,
        ),
        Tool(
            name="build_reconstruction_obligation_ledger",
            description=(
                "Compute from evidence, reviewed obligations and a manifest which obligations are proven"
                " and what would close the others. Runs nothing and reads no file."
            ),
            input="owed.tools.ledger:LedgerRequest",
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
            read_only=True,
            paths=("investigation_run.left_path", "investigation_run.right_path"),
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
            read_only=True,
        ),
        Tool(
            name="compare_functions",
            description=(
                "Compare two functions, each named as PATH::name in source or an ELF binary, or given as"
                " REA's dossiers. Gives a status and a diff for each dimension, and stores the evidence."
            ),
            input="owed.tools.functions:FunctionsRequest",
            output="owed.compare.functions.comparison:FunctionsAnswer",
            handler="owed.tools.functions:compare_functions",
            read_only=True,
            paths=("left", "right"),
        ),
        Tool(
            name="compare_artifacts",
            description=(
                "Compare two folders, files or archives, or two of REA's inventories, by content,"
                " executable bit and link target. Unpacks nothing, and keeps the result as evidence."
            ),
            input="owed.tools.artifacts:ArtifactsRequest",
            output="owed.compare.artifacts.comparison:Comparison",
            handler="owed.tools.artifacts:compare_artifacts",
            read_only=True,
            paths=("left", "right"),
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
            read_only=True,
            paths=("target",),
        ),
        Tool(
            name="verify_reconstruction",
            description=(
                "Give pass, fail or unknown for each of a list of behavioural, function and artifact claims."
                " A claim cites a comparison, or names two functions or artifacts. Runs nothing."
            ),
            input="owed.compare.claims.request:ClaimsRequest",
            output="owed.compare.claims.verdicts:Verification",
            handler="owed.tools.claims:verify_reconstruction",
            read_only=True,
            paths=("claims.left", "claims.right", "specification.claims.left", "specification.claims.right"),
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


class Description(Struct, frozen=True, kw_only=True):
    name: str
    description: str
    read_only: bool
    input_schema: dict[str, object]
    output_schema: dict[str, object]


def describe(tool: Tool) -> Description:
    return Description(
        name=tool.name,
        description=tool.description,
        read_only=tool.read_only,
        input_schema=schema_of(resolve(tool.input)),
        output_schema=schema_of(resolve(tool.output)),
    )


def schema_of(shape: type) -> dict[str, object]:
    schema = msgspec.json.schema(shape)
    # Tool clients want an object at the root, not a reference to one.
    root = schema["$defs"].pop(schema["$ref"].rpartition("/")[2])
    return {"$schema": _DIALECT, **root, "$defs": schema["$defs"]}
