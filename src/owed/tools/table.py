"""Every tool: one JSON object in, one out. A tool's code is imported only when it is called or described."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

import msgspec
from msgspec import Struct

from owed.errors import OwedError, UsageError

Progress = Callable[[str], None]
_DIALECT = "https://json-schema.org/draft/2020-12/schema"


class Tool(Struct, frozen=True, kw_only=True):
    name: str
    description: str
    handler: str
    """As `module:function`. It takes `request`, and may take `progress`. Its types give the schemas."""
    input: str | None = None
    """The request's type, named likewise, if the handler takes decoded JSON and reads that itself."""
    output: str | None = None
    """The answer's type, if the handler gives plain JSON."""
    read_only: bool
    """True when it runs none of the project's programs, and writes only under `.owed/`."""
    contracts: str | None = None
    """The input that names contracts, or folders of them."""
    paths: tuple[str, ...] = ()
    """The other inputs that name files, as dotted keys. The MCP server confines both kinds to the project."""

    def types(self) -> tuple[type, type]:
        """Of the request and of the answer."""
        hints = resolve(self.handler).__annotations__
        request = resolve(self.input) if self.input else hints["request"]
        return request, resolve(self.output) if self.output else hints["return"]

    def call(self, arguments: object, progress: Progress = lambda _: None) -> Any:
        handler = resolve(self.handler)
        request = (
            arguments
            if self.input
            else _read_request(arguments, handler.__annotations__["request"], self.name)
        )
        return handler(request, progress) if "progress" in handler.__annotations__ else handler(request)


TOOLS = {
    tool.name: tool
    for tool in (
        Tool(
            name="check",
            description=(
                "Run the project's tests, and say what this branch broke and which changed code is proven."
                " Needs no contract. The work is done only when `passed` is true; `next` says what to do."
            ),
            handler="owed.tools.loop:check",
            output="owed.report.gate_json:Check",
            read_only=False,
            contracts="specs",
        ),
        Tool(
            name="status",
            description=(
                "Say what is proven and what is still owed, for every contract, from the stored proofs and"
                " the tree as it is now. Runs nothing."
            ),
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
            handler="owed.tools.loop:contract",
            output="owed.report.contract_json:ContractJson",
            read_only=True,
            contracts="spec",
        ),
        Tool(
            name="lifecycle",
            description=(
                "Run a contract's checks and judge. The work is done only when `passed` is true; until then"
                " `next` says what to do, and the most severe results come first."
            ),
            handler="owed.tools.loop:lifecycle",
            read_only=False,
            contracts="spec",
        ),
        Tool(
            name="resolve_ai",
            description=(
                "Apply your decisions to the scenarios that have no test, after `lifecycle` with `ai_mode`"
                " caller. They are marked inferential, and overrule no check."
            ),
            handler="owed.tools.loop:resolve_ai",
            read_only=False,
            contracts="spec",
        ),
        Tool(
            name="dispute",
            description=(
                "Tell the reviewer that a scenario is wrong, instead of working around it. The gate stays"
                " red until a person settles the dispute, or you withdraw it."
            ),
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
            handler="owed.tools.loop:record",
            read_only=False,
            contracts="specs",
        ),
        Tool(
            name="coverage",
            description=(
                "Measure how much of the original the recorded cases reach. `owed` lists the subcommands and"
                " files that need cases, largest first, with the flags or lines to read."
            ),
            handler="owed.tools.loop:coverage",
            read_only=False,
            contracts="spec",
        ),
        Tool(
            name="grow",
            description=(
                "Search, in a sandbox, for cases that reach more of the original, and add them to the"
                " contract, recorded. A call that was stopped is resumed by the next."
            ),
            handler="owed.tools.loop:grow",
            read_only=False,
            contracts="spec",
        ),
        Tool(
            name="explore",
            description=(
                "Look, in a sandbox, for inputs on which the rebuild and the original differ. Finding none"
                " does not prove them the same."
            ),
            handler="owed.tools.loop:explore",
            read_only=False,
            contracts="spec",
        ),
        Tool(
            name="show",
            description="Read in full an output or a record that another answer names by its id.",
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
            handler="owed.tools.ledger:build",
            read_only=True,
        ),
        Tool(
            name="compare_process_captures",
            description=(
                "Compare two captures of a program's run, and give a status and a diff for each dimension."
                " Runs neither program and reads no file."
            ),
            handler="owed.tools.process_captures:compare_captures",
            read_only=True,
        ),
        Tool(
            name="find_changed_behavior",
            description=(
                "Sort the differences in comparisons of runs, functions and artifacts into changes that were"
                " observed and static candidates. Runs nothing."
            ),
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
            handler="owed.tools.behaviour:correlate_static_and_runtime",
            read_only=True,
        ),
        Tool(
            name="compare_functions",
            description=(
                "Compare two functions, each named as PATH::name in source or an ELF binary, or given as"
                " REA's dossiers. Gives a status and a diff for each dimension, and stores the evidence."
            ),
            handler="owed.tools.comparisons:compare_functions",
            read_only=True,
            paths=("left", "right"),
        ),
        Tool(
            name="compare_artifacts",
            description=(
                "Compare two folders, files or archives, or two of REA's inventories, by content,"
                " executable bit and link target. Unpacks nothing, and keeps the result as evidence."
            ),
            handler="owed.tools.comparisons:compare_artifacts",
            read_only=True,
            paths=("left", "right"),
        ),
        Tool(
            name="build_call_path",
            description=(
                "Find the chains of calls from one function to another, in source, an ELF binary or REA's"
                " dossiers, and list the calls that cannot be followed. Stores the result as evidence."
            ),
            handler="owed.tools.comparisons:build_call_path",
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


def _read_request(arguments: object, shape: type, tool: str) -> object:
    try:
        for value in arguments.values() if isinstance(arguments, dict) else ():
            if isinstance(value, str):
                value.encode(errors="surrogateescape")  # Half a surrogate pair can name no file.
        return msgspec.convert(arguments, shape)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise OwedError("invalid-request", f"{error}. `owed schema {tool}` shows what it takes") from None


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
    request, answer = tool.types()
    return Description(
        name=tool.name,
        description=tool.description,
        read_only=tool.read_only,
        input_schema=schema_of(request),
        output_schema=schema_of(answer),
    )


def schema_of(shape: type) -> dict[str, object]:
    schema = msgspec.json.schema(shape)
    # Tool clients want an object at the root, not a reference to one.
    root = schema["$defs"].pop(schema["$ref"].rpartition("/")[2])
    return {"$schema": _DIALECT, **root, "$defs": schema["$defs"]}
