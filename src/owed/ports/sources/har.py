"""Cases from an HTTP Archive. Its host is never contacted: the requests go to the original's own service."""

import binascii
import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote, urlencode, urlsplit

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from owed.contract.actions import VARIABLE
from owed.contract.values import parse_request
from owed.errors import OwedError
from owed.model.contract import Action, Case
from owed.ports.sources import Draft, Found, Lost, Replay
from owed.ports.sources.secrets import HOLDS_A_SECRET, holds_secret, is_secret_name

_MOST_MIB, _MOST_REQUESTS, _MOST_ROUNDS = 200, 2000, 20
_KEPT_HEADERS = re.compile(
    r"content-type|accept|authorization|range|if-.*|x-(?!forwarded|real-ip|request-id).*"
)
_SHORTEST_VALUE = 8
_NEEDS_ANOTHER = "it needs a value from a request that was not kept"


class _Pair(Struct):
    name: str
    value: str = ""


class _Body(Struct, rename="camel"):
    text: str | None = None
    encoding: str | None = None
    mime_type: str | None = None
    params: list[_Pair] | None = None


class _Request(Struct, rename="camel"):
    method: str
    url: str
    headers: list[_Pair] = []
    post_data: _Body | None = None


class _Response(Struct):
    status: int
    headers: list[_Pair] = []
    content: _Body | None = None


class _Entry(Struct):
    request: _Request
    response: _Response


class _Log(Struct):
    entries: list[_Entry]


class _Archive(Struct):
    log: _Log


def from_har(path: Path, public: bytes, replay: Replay) -> Found:
    entries = _entries(path)
    hosts = [urlsplit(each.request.url).netloc for each in entries]
    host = Counter(filter(None, hosts)).most_common(1)[0][0] if any(hosts) else None
    own = [entry for entry, its in zip(entries, hosts, strict=True) if its == host]
    if len(own) > _MOST_REQUESTS:
        raise OwedError("bad-har", f"{path} has more than {_MOST_REQUESTS:,} requests, the limit. Split it.")
    lost = [Lost("it went to another host")] * (len(entries) - len(own))
    steps: list[tuple[Case, int]] = []
    given: dict[str, Action] = {}
    since_a_write: set[tuple[str, int]] = set()
    duplicates = 0
    for entry in own:
        text, status = _text(entry.request, given), entry.response.status
        actions = tuple(_captures(entry.response, given, own))
        if entry.request.method not in ("GET", "HEAD"):
            since_a_write.clear()
        if fault := _fault(text, status, public):
            lost.append(Lost(fault, "" if fault == HOLDS_A_SECRET else _title(text)))
        elif (text, status) in since_a_write and not actions:
            duplicates += 1
        else:
            since_a_write.add((text, status))
            steps.append((Case("request", text, 0, actions=actions), status))
    cases = _replayed(steps, {each.name for each in given.values()}, replay, lost)
    refused = any(status in (401, 403) for case, status in steps if case in cases)
    drafts = (Draft(cases=cases, kind="negative" if refused else "positive"),) if cases else ()
    return Found(noun="request", seen=len(entries), duplicates=duplicates, drafts=drafts, lost=tuple(lost))


def _entries(path: Path) -> list[_Entry]:
    try:
        if path.stat().st_size > _MOST_MIB << 20:
            raise ValueError(f"it has more than {_MOST_MIB} MiB, the limit")
        text = (data := path.read_bytes()).decode(json.detect_encoding(data))
        entries = msgspec.json.decode(text, type=_Archive).log.entries
        for each in entries:
            urlsplit(each.request.url)
    except (OSError, ValueError, msgspec.DecodeError, RecursionError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise OwedError("bad-har", f"cannot read {path} as a HAR file: {cause}. Export it again.") from None
    return entries


def _text(request: _Request, given: dict[str, Action]) -> str:
    url, data = urlsplit(request.url), request.post_data or _Body()
    headers = {each.name.lower(): each.value for each in request.headers}
    body = data.text or urlencode([(each.name, each.value) for each in data.params or ()])
    if body and data.mime_type:
        headers.setdefault("content-type", data.mime_type)
    lines = [f"{request.method} {url.path or '/'}{'?' * bool(url.query)}{url.query}"]
    lines += [f"{k}: {v}" for k, v in headers.items() if _KEPT_HEADERS.fullmatch(k) and v != "*/*"]
    # Only cookies that the archive shows being set. Any other is somebody's session.
    cookies = (
        each.strip() for h in request.headers if h.name.lower() == "cookie" for each in h.value.split(";")
    )
    if known := [each for each in cookies if each.partition("=")[2] in given]:
        lines.append(f"cookie: {'; '.join(known)}")
    text = "\n".join([*lines, *(["", body] if body else [])])
    for value, action in sorted(given.items(), key=lambda item: -len(item[0])):
        for spelling in _spellings(value):
            if len(value) >= _SHORTEST_VALUE:
                text = text.replace(spelling, f"${{{action.name}}}")
        if action.text.startswith("cookie "):
            name = re.escape(action.text.removeprefix("cookie "))
            text = re.sub(
                rf"(?m)(?<=[:;] )({name}=){re.escape(value)}(?=;|$)", rf"\1${{{action.name}}}", text
            )
    return text


def _spellings(value: str) -> set[str]:
    return {value, quote(value, safe="", errors="replace"), quote(value, errors="replace")}


def _captures(response: _Response, given: dict[str, Action], entries: list[_Entry]) -> Iterator[Action]:
    """For each cookie, each value with a secret's name, and each that looks made up and is sent later."""
    at = next(number for number, each in enumerate(entries) if each.response is response)
    for name, source, value in _values(response):
        if value in given or not value:
            continue
        if not source.startswith("cookie "):
            if len(value) < _SHORTEST_VALUE:
                continue
            if not is_secret_name(name) and not (
                re.fullmatch(r"(?=.*\d)[\w.+/=-]+", value) and _first_sent(value, entries) > at
            ):
                continue
        base, taken = (
            re.sub(r"\W|^(?=\d)", "_", name, flags=re.ASCII) or "value",
            {a.name for a in given.values()},
        )
        given[value] = Action("capture", source, 0, f"{base}_{len(taken)}" if base in taken else base)
        yield given[value]


def _first_sent(value: str, entries: list[_Entry]) -> int:
    for number, request in enumerate(each.request for each in entries):
        parts = [
            request.url,
            request.post_data and request.post_data.text,
            *(h.value for h in request.headers),
        ]
        if any(part and spelling in part for spelling in _spellings(value) for part in parts):
            return number
    return -1


def _values(response: _Response) -> Iterator[tuple[str, str, str]]:
    """The name, source and value of all that a client could take from it."""
    for header in response.headers:
        if header.name.lower() == "set-cookie":
            for line in header.value.splitlines():
                name, _, value = line.partition(";")[0].strip().partition("=")
                yield name, f"cookie {name}", value
        elif header.name.lower() == "etag" or is_secret_name(header.name):
            yield header.name.lower(), f"header {header.name}", header.value
    body = response.content or _Body()
    with suppress(ValueError, RecursionError):
        text = binascii.a2b_base64(body.text or "").decode() if body.encoding == "base64" else body.text or ""
        for name, value in re.findall(r'name="([\w-]+)"[^<>]{0,80} value="([^"&]+)"', text):
            yield name, f'/name="{name}"[^<>]* value="([^"]+)"/', value
        yield from _leaves(json.loads(text), "value", "$")


def _leaves(node: object, name: str, path: str) -> Iterator[tuple[str, str, str]]:
    if isinstance(node, str):
        yield name, path, node
    elif isinstance(node, list):
        for index, each in enumerate(node):
            yield from _leaves(each, name, f"{path}[{index}]")
    elif isinstance(node, dict):
        for key in filter(re.compile(r"[\w-]+").fullmatch, node):
            yield from _leaves(node[key], key, f"{path}.{key}")


def _fault(text: str, status: int, public: bytes) -> str:
    head = text.partition("\n\n")[0]
    pairs = re.findall(r"(?m)^([\w-]+): (?:\w+ )?(.*)", head) + re.findall(r"[?&]([\w-]+)=([^&\s]*)", head)
    values = [value.encode() for name, value in pairs if is_secret_name(name) and value and "${" not in value]
    if holds_secret(text.encode(), values, public):
        return HOLDS_A_SECRET
    if status < 200:
        return "the archive has no final answer to it"
    with suppress(OwedError):
        if parse_request(text) and text.replace("\n", "").replace("\t", "").isprintable():
            return ""
    return "a contract cannot hold it as text"


def _title(text: str) -> str:
    return re.split(r"[?\n]", text, maxsplit=1)[0]


def _replayed(
    steps: list[tuple[Case, int]], names: set[str], replay: Replay, lost: list[Lost]
) -> tuple[Case, ...]:
    """Those that get the status that they had. One that goes may change the rest, so they run again."""
    for _ in range(_MOST_ROUNDS):
        known: set[str] = set()
        usable = []
        for case, status in steps:
            if {name for _, name in VARIABLE.findall(case.text)} & names - known:
                lost.append(Lost(_NEEDS_ANOTHER, _title(case.text)))
                continue
            known.update(action.name for action in case.actions)
            text = VARIABLE.sub(
                lambda m: m[0] if m[1] or m[2] in names or not names else f"${m[0]}", case.text
            )
            usable.append((replace(case, text=text), status))
        if not (cases := tuple(case for case, _ in usable)):
            return cases
        (seen,) = replay([Draft(cases=cases)])
        statuses = [each.status for each in seen.responses]
        if not any(statuses):
            raise OwedError("cannot-start", f"with the original, {seen.trouble}.")
        # After a fault nothing more was sent.
        end = statuses.index(None) if None in statuses else len(statuses)
        broken = (end - 1 if seen.trouble.startswith("`Capture:") else end) if seen.trouble else None
        wrong = {
            at for at in range(len(cases)) if at == broken or (at < end and statuses[at] != usable[at][1])
        }
        if not wrong:
            return cases
        lost += [
            Lost("the original, started afresh, answers otherwise", _title(cases[at].text))
            for at in sorted(wrong)
        ]
        steps = [step for at, step in enumerate(usable) if at not in wrong]
    lost += [Lost("too many requests before it did not replay", _title(case.text)) for case, _ in steps]
    return ()
