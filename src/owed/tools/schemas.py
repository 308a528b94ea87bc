"""JSON Schemas, generated from the types that the tools read and write."""

import msgspec
from msgspec import Struct

from owed.tools.table import Tool, resolve

_DIALECT = "https://json-schema.org/draft/2020-12/schema"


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
