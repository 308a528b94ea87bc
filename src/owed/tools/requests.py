"""What the tools share in reading their input."""

from collections.abc import Mapping
from typing import Any, TypeVar

import msgspec

from owed.errors import OwedError
from owed.evidence.bundle import read_bundle
from owed.evidence.records import Record

_Request = TypeVar("_Request")


def read_arguments(arguments: object, shape: type[_Request], tool: str) -> _Request:
    try:
        for value in arguments.values() if isinstance(arguments, dict) else ():
            if isinstance(value, str):
                value.encode(errors="surrogateescape")  # Half a surrogate pair can name no file.
        return msgspec.convert(arguments, shape)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise refusal(f"{error}. `owed schema {tool}` shows what it takes") from None


def records_in(bundle: dict[str, Any] | None) -> Mapping[str, Record]:
    return {} if bundle is None else read_bundle(bundle).records


def refusal(cause: str) -> OwedError:
    return OwedError("invalid-request", cause)
