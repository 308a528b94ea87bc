"""The tool that looks for a chain of calls, in a target on disk or among REA's dossiers."""

from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, Struct

from owed.compare.calls.build import keep, paged, search_target
from owed.compare.calls.rea import search_dossiers
from owed.compare.calls.search import Result
from owed.errors import OwedError
from owed.tools.requests import read_arguments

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
        depth = _DOSSIER_DEPTH if request.max_depth is None else request.max_depth
        result = search_dossiers(request.functions, start, goal, depth, request.max_paths)
    else:
        raise OwedError(
            "invalid-request", "give either `target`, a path, or `functions`, a list of dossiers."
        )
    return paged(keep(result, request.target), request.offset, request.limit)
