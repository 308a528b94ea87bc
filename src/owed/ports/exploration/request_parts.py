"""A request as parts that can be changed, and written back as a `Request:`."""

import re
from typing import Self

from msgspec import Struct

from owed.contract.requests import parse_request


class RequestParts(Struct, frozen=True):
    method: str
    path: str
    headers: tuple[tuple[str, str], ...] = ()
    """Only those written, without the `Content-Type` that a body implies."""
    body: bytes = b""

    @classmethod
    def read(cls, text: str) -> Self:
        request = parse_request(text)
        head = re.split(r"\n\s*\n", text, maxsplit=1)[0].rstrip()
        return cls(request.method, request.path, request.headers[: head.count("\n")], request.body)

    @property
    def text(self) -> str | None:
        """`None` if a contract could not hold it."""
        body = self.body.decode(errors="surrogateescape")
        if not body.replace("\n", "").replace("\t", "").isprintable() or body != body.strip():
            return None
        if "```" in body or body.startswith("HTTP/"):
            return None
        head = [f"{self.method} {self.path}", *(f"{name}: {value}" for name, value in self.headers)]
        if "\n" in body:
            return "\n".join([*head, "", body])
        return "\n".join([f"{head[0]} {body}".rstrip(), *head[1:]])
