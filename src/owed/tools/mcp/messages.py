"""What the server and a worker tell each other, one JSON object to a line."""

import json
from typing import Any

import msgspec
from msgspec import Struct


class Call(Struct, frozen=True, kw_only=True):
    tool: str
    arguments: dict[str, Any]
    base: str | None
    max_bytes: int
    state_only: bool = False
    """Asks whether an earlier answer still stands."""


class Activity(Struct, frozen=True, tag=True):
    text: str


class Answer(Struct, frozen=True, tag=True):
    value: dict[str, Any]
    state: str
    """Differs once the answer no longer stands. Empty for one that needs no cursor."""


class Refusal(Struct, frozen=True, tag=True):
    code: str
    message: str


def encode(value: object) -> bytes:
    try:
        return msgspec.json.encode(value)
    except UnicodeEncodeError:
        # A file name that is not UTF-8 holds lone surrogates, which the protocol cannot carry.
        text = json.dumps(msgspec.to_builtins(value), ensure_ascii=False, separators=(",", ":"))
        return text.encode(errors="replace")
