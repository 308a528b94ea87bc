"""What one run of a scenario carries from its responses to later requests: captured values and cookies."""

import json
import os
import re
from collections.abc import Sequence
from email.message import Message
from types import SimpleNamespace
from typing import Any, cast
from urllib.parse import quote_from_bytes

from msgspec.structs import replace

from owed.contract.actions import VARIABLE, json_steps
from owed.contract.values import Request
from owed.model.contract import Action
from owed.ports.diffing.formats import EndlessMaskError, decoded, masked
from owed.ports.kinds.service.exchange import Answer
from owed.ports.model import Response, Trial

# A shorter value may be part of another word or number by chance.
_DISTINCT = 8
_JSON_TOKEN = re.compile(rb'"(?>(?:[^"\\]+|\\.)*)"|-?\d[\d.eE+-]*+')
_UNRESERVED = "".join(map(chr, range(ord("!"), ord("~") + 1))).replace("#", "")


class Memory:
    def __init__(self, trial: Trial) -> None:
        self._captures = any(case.actions for case in trial.cases)
        self._values: dict[str, bytes] = {}
        self._names: dict[bytes, bytes] = {}
        self._jar = None
        if trial.cookies:
            from http.cookiejar import CookieJar

            self._jar = CookieJar()

    def filled(self, request: Request) -> Request:
        """With each `${name}` spelled as its place requires, and with the cookies that are due."""
        if self._captures:
            path, mark, query = request.path.partition("?")
            kind = "".join(value.lower() for name, value in request.headers if name.lower() == "content-type")
            in_body = "json" if "json" in kind else "query" if "urlencoded" in kind else "plain"
            request = Request(
                request.method,
                self._fill(path, "path") + mark + self._fill(query, "query"),
                tuple((name, self._fill(value, "header")) for name, value in request.headers),
                os.fsencode(self._fill(os.fsdecode(request.body), in_body)),
            )
        if self._jar and not any(name.lower() == "cookie" for name, _ in request.headers):
            self._jar.add_cookie_header(asked := _for_jar(request))
            if cookies := asked.get_header("Cookie"):
                return replace(request, headers=(*request.headers, ("Cookie", cookies)))
        return request

    def _fill(self, text: str, place: str) -> str:
        def value(found: re.Match[str]) -> str:
            if found[1] or found[2] not in self._values:
                return found[0].removeprefix(found[1])
            return os.fsdecode(_spelled(self._values[found[2]], place))

        return VARIABLE.sub(value, text)

    def learn(self, request: Request, answer: Answer, actions: Sequence[Action]) -> str:
        """Says why, if a value is not there."""
        if self._jar is not None:
            head = Message()
            for name, text in answer.headers:
                head[name] = text
            self._jar.extract_cookies(cast(Any, SimpleNamespace(info=lambda: head)), _for_jar(request))
        for action in actions:
            try:
                value = _value(action.text, answer)
            except EndlessMaskError:
                return f"{action.cited} took too long and was stopped. Simplify it"
            if not value:
                return f"{action.cited} found nothing in the response (status {answer.response.status})"
            self._values[action.name] = value
            spellings = [_spelled(value, place) for place in ("plain", "query", "json")]
            for each in (*spellings, spellings[-1].replace(b"/", b"\\/")):
                self._names.setdefault(each, action.name.encode())
        return ""

    def masked(self, content: bytes) -> bytes:
        """JSON stays JSON, so that `Format:` still applies."""
        if not self._names:
            return content
        values = (
            re.escape(value)
            if len(value) >= _DISTINCT
            else rb"(?<![A-Za-z0-9])(?<!\d\.)%b(?![A-Za-z0-9]|\.\d)" % re.escape(value)
            for value in sorted(self._names, key=len, reverse=True)
        )
        # A placeholder that the service prints itself must not pass for the value.
        pattern = re.compile(b"|".join([*values, rb"\$\{"]))

        def in_text(text: bytes) -> bytes:
            return pattern.sub(lambda m: b"${%b}" % n if (n := self._names.get(m[0])) else b"$${", text)

        def in_json(token: re.Match[bytes]) -> bytes:
            if token[0].startswith(b'"'):
                return b'"%b"' % in_text(token[0][1:-1])
            return b'"${%b:number}"' % name if (name := self._names.get(token[0])) else token[0]

        is_json = isinstance(_parsed(content), dict | list)
        return _JSON_TOKEN.sub(in_json, content) if is_json else in_text(content)

    def masked_response(self, response: Response) -> Response:
        if self._jar is None and not self._captures:
            return response
        headers = tuple((name, self._masked_header(name, value)) for name, value in response.headers)
        return replace(response, headers=headers, body=self.masked(response.body))

    def _masked_header(self, name: str, value: str) -> str:
        if name == "set-cookie":
            pair, *attributes = (part.strip() for part in value.split(";"))
            spelled = (
                key.lower() + mark + rest for key, mark, rest in (a.partition("=") for a in attributes)
            )
            value = "; ".join([pair, *sorted(spelled)])
        return value if name == "content-type" else self.masked(value.encode()).decode(errors="replace")


def _for_jar(request: Request) -> Any:
    """Only read, never opened. It says https because browsers send `Secure` cookies to the loopback too."""
    import urllib.request

    return urllib.request.Request(f"https://127.0.0.1{request.path}")


def _spelled(value: bytes, place: str) -> bytes:
    if place == "json":
        return json.dumps(os.fsdecode(value))[1:-1].encode()
    if place == "plain":
        return value
    return quote_from_bytes(value, {"query": "", "path": _UNRESERVED}.get(place, f"{_UNRESERVED} #")).encode()


def _parsed(content: bytes) -> object:
    try:
        return json.loads(content, parse_int=str, parse_float=str)
    except (ValueError, RecursionError):
        return None


def _value(source: str, answer: Answer) -> bytes:
    body = answer.response.body
    if source.startswith("$"):
        node: Any = _parsed(body)
        for step in json_steps(source):
            try:
                node = None if isinstance(node, str) else node[step]
            except (LookupError, TypeError):
                return b""
        return node.encode(errors="replace") if isinstance(node, str) else b""
    if source.startswith("/"):
        # As a mask first, since that stops a pattern that would never finish.
        masked(text := decoded(body), (source[1:-1],))
        found = re.search(source[1:-1], text, re.MULTILINE)
        return os.fsencode(found[1 if found.groups() else 0] or "") if found else b""
    kind, wanted = source.split()
    if kind == "header":
        values = [value for name, value in answer.headers if name.lower() == wanted.lower()]
    else:
        pairs = (v.partition(";")[0].partition("=") for k, v in answer.headers if k.lower() == "set-cookie")
        values = [value for name, _, value in pairs if name.strip() == wanted]
    return values[-1].strip().encode() if values else b""
