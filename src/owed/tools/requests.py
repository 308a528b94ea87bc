"""What the tools share in reading their input."""

from collections.abc import Mapping
from typing import Any

from owed.errors import OwedError
from owed.evidence.bundle import read_bundle
from owed.evidence.records import Record


def records_in(bundle: dict[str, Any] | None) -> Mapping[str, Record]:
    return {} if bundle is None else read_bundle(bundle).records


def refusal(cause: str) -> OwedError:
    return OwedError("invalid-request", cause)
