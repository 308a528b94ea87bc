"""JSON as a tree whose leaves keep their spelling, so that `1.0` and `1e1000` survive a change nearby."""

import json
import re
from collections.abc import Iterator

from msgspec import Struct

TOKEN = re.compile(rb'"(?>(?:[^"\\]+|\\.)*)"|[][{}:,]|[^][{}:,"\s]+')
_DEEPEST = 40


class Node(Struct, frozen=True):
    text: bytes
    """A leaf's whole text, or the opening bracket."""
    children: tuple["Node", ...] = ()
    key: bytes = b""
    """Quoted, for a member of an object."""

    @property
    def is_container(self) -> bool:
        return self.text in (b"[", b"{")


Values = tuple[Node, ...]


def read(content: bytes) -> Values:
    """The values of a JSON text or stream. Empty for anything else, and for bare numbers, which are text."""
    if not content.lstrip().startswith((b"{", b"[", b'"')) or not is_valid(content):
        return ()
    levels: list[tuple[bytes, bytes, list[Node]]] = [(b"", b"", [])]
    key = b""
    for token in TOKEN.findall(content):
        if token in (b"[", b"{"):
            levels.append((token, key, []))
            key = b""
            if len(levels) > _DEEPEST:
                return ()
        elif token in (b"]", b"}"):
            bracket, own_key, children = levels.pop()
            levels[-1][2].append(Node(bracket, tuple(children), own_key))
        elif token == b":":
            key = levels[-1][2].pop().text
        elif token != b",":
            levels[-1][2].append(Node(token, (), key))
            key = b""
    return tuple(levels[0][2])


def is_valid(content: bytes) -> bool:
    decoder = json.JSONDecoder(parse_int=str, parse_float=str)
    try:
        rest = content.decode().strip(" \t\r\n")
        while rest:
            rest = rest[decoder.raw_decode(rest)[1] :].lstrip(" \t\r\n")
    except (ValueError, RecursionError):
        return False
    return True


def write(values: Values, like: bytes) -> bytes:
    """Compact, and with a final newline if `like` has one."""
    return b"\n".join(map(_text, values)) + (b"\n" if like.endswith(b"\n") else b"")


def _text(node: Node) -> bytes:
    if node.text == b"[":
        return b"[%b]" % b",".join(map(_text, node.children))
    if node.text == b"{":
        return b"{%b}" % b",".join(b"%b:%b" % (each.key, _text(each)) for each in node.children)
    return node.text


def places(values: Values, above: tuple[int, ...] = ()) -> Iterator[tuple[tuple[int, ...], Node]]:
    """Each node with its path, parents first."""
    for index, node in enumerate(values):
        yield (*above, index), node
        yield from places(node.children, (*above, index))


def put(values: Values, path: tuple[int, ...], *nodes: Node) -> Values:
    """With `nodes` in the place of the one at `path`. They take its key, unless they bring their own."""
    index, old = path[0], values[path[0]]
    if len(path) > 1:
        nodes = (Node(old.text, put(old.children, path[1:], *nodes)),)
    keyed = (Node(each.text, each.children, old.key and (each.key or old.key)) for each in nodes)
    return (*values[:index], *keyed, *values[index + 1 :])


def shortened(values: Values, like: bytes, most_bytes: int) -> bytes:
    """Arrays lose their tails, and objects keep their keys."""

    def cut(node: Node, items: int) -> Node:
        children = node.children[:items] if node.text == b"[" else node.children
        return Node(node.text, tuple(cut(each, items) for each in children), node.key)

    for items in (32, 8, 3, 1):
        text = write(tuple(cut(each, items) for each in values[:items]), like)
        if len(text) <= most_bytes:
            break
    return text
