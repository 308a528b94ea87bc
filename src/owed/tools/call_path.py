"""The tool that looks for a chain of calls, in a target on disk or among REA's dossiers."""

from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, Struct
from msgspec.structs import asdict, replace

from owed.compare.call_path import search_target
from owed.compare.calls.search import Result
from owed.compare.pages import page_of
from owed.contract.places import project_root
from owed.evidence.records import mint
from owed.state.outputs import Outputs
from owed.tools.requests import read_arguments, refusal

_DOSSIER_DEPTH = 8


class Address(Struct, frozen=True, forbid_unknown_fields=True):
    address: str


class CallPathRequest(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Either `target`, a source file, a folder or an ELF binary, or `functions`, REA's dossiers."""

    target: str | None = None
    functions: list[dict[str, Any] | list[dict[str, Any]]] | None = None
    start: str | Address
    goal: str | Address
    max_depth: Annotated[int, Meta(ge=0)] | None = None
    max_paths: Annotated[int, Meta(ge=1, le=100)] = 10
    offset: Annotated[int, Meta(ge=0)] = 0
    limit: Annotated[int, Meta(ge=1)] = 100
    evidence_bundle: dict[str, Any] | None = None
    unknown_registry_approved: bool = False


def build(arguments: object) -> Result:
    request = read_arguments(arguments, CallPathRequest, "build_call_path")
    start, goal = (end if isinstance(end, str) else end.address for end in (request.start, request.goal))
    if request.target and request.functions is None:
        result = search_target(Path(request.target), start, goal, request.max_depth, request.max_paths)
    elif request.functions and request.target is None:
        from owed.compare.rea_call_path import search_dossiers

        depth = _DOSSIER_DEPTH if request.max_depth is None else request.max_depth
        result = search_dossiers(request.functions, start, goal, depth, request.max_paths)
    else:
        raise refusal("give either `target`, a path, or `functions`, a list of dossiers")
    paths = page_of(result.paths.items, request.offset, request.limit)
    return replace(
        result,
        paths=replace(result.paths, **(asdict(paths) | {"total": result.paths.total})),
        frontier=page_of(result.frontier.items, request.offset, request.limit),
        evidence_id=_keep(result, request.target),
    )


def _keep(result: Result, target: str | None) -> str | None:
    """The id of its record, or `None` where that cannot be written."""
    scope = result.search_scope
    record = mint(
        predicate_type="owed.call-path/v1",
        operation="build_call_path",
        parameters={
            "target": target,
            "start": result.start,
            "goal": result.goal,
            "max_depth": scope.max_depth,
            "max_paths": scope.max_paths,
        },
        result=result,
        authority="analyst-inference",
        confidence="derived",
        links=result.evidence_links,
        limitations=result.limitations,
    )
    with Outputs(project_root()) as outputs:
        return outputs.keep_record(record)
