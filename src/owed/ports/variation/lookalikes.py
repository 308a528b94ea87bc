"""Fresh data of the kind that a case already has. What a port needs for the case, it needs for these."""

import re
from collections.abc import Callable
from itertools import pairwise
from random import Random
from string import ascii_lowercase
from typing import Any

from owed.ports.variation import json_tree
from owed.ports.variation.edges import lines_of
from owed.ports.variation.json_tree import Node

# Escapes, tags, days, times and the like come first, and are passed over whole.
_TOKEN = re.compile(
    rb"\\u[\dA-Fa-f]{4}|\\x[\dA-Fa-f]{2}|\\\d+|\\.|%[\dA-Fa-f]{2}|%[\d.]*[a-z]|&#?\w+;|<[/?!]?[A-Za-z][^<>\n]*>"
    rb"|(?<=\d{4})-\d\d-\d\d(?:T[\d:.]+Z?)?|\d\d:\d\d(?::\d\d)?"
    rb"|\x1b\[[\d;]*.|\w+://[^/\s]*|(?m:^[\w.-]+ ?(?==|: ))|([A-Za-z\d]+)"
)
_KEYWORDS = frozenset(
    b"true false null none nil nan inf yes no on off jan feb mar apr may jun jul aug sep oct nov dec "
    b"mon tue wed thu fri sat sun utc".split()
)
_ORDERS: tuple[Callable[[bytes], Any], ...] = (
    lambda line: line,
    bytes.lower,
    lambda line: float(found[0]) if (found := re.match(rb"\s*-?\d+(?:\.\d+)?", line)) else 0.0,
)


class Renamer:
    """Words that were equal stay equal, also across case, and words that differed still differ."""

    def __init__(self, random: Random, fixed: bytes) -> None:
        self._random = random
        self._fixed = {word.lower() for word in re.findall(rb"(?<![\w-])[A-Za-z\d]+", fixed)}
        self._names: dict[bytes, bytes] = {}
        # Sometimes only a part changes, so that an input with keywords in it can still be valid.
        self._share = random.choice((1.0, 1.0, 0.5, 0.25))

    def input(self, content: bytes) -> bytes:
        if values := json_tree.read(content):
            return self._json(values, content)
        if not content or content.lstrip().startswith((b"{", b'["', b"[{")):
            return content
        lines = lines_of(content)
        has_heading = len(lines) > 1 and _is_heading(lines[0], lines[1])
        heading, rows = lines[:has_heading], lines[has_heading:]
        fresh = [self._lengthened(self.words(row), rows) for row in rows]
        if b"\n" in content and self._random.random() < 0.5:
            at = self._random.randrange(len(rows))
            extra = self._other().words(rows[at])
            if extra not in fresh:
                fresh.insert(at, extra)
        ordered = _in_order_of(rows, fresh)
        return b"\n".join(heading + (ordered or rows)) + (b"\n" if content.endswith(b"\n") else b"")

    def _other(self) -> "Renamer":
        other = Renamer(self._random, b" ".join(self._fixed))
        other._share = 1.0
        return other

    def _lengthened(self, row: bytes, rows: list[bytes]) -> bytes:
        """Prose may gain a word. A table, whose rows are all as wide, may not."""
        if self._random.random() > 0.3 or not re.fullmatch(rb"[A-Za-z]+(?: [A-Za-z]+)+", row):
            return row
        is_table = len(rows) > 1 and len({each.count(b" ") for each in rows[:20]}) == 1
        if is_table or len(set(rows)) < len(rows):
            return row
        return row + b" " + self._other().words(row.rpartition(b" ")[2])

    def _json(self, values: json_tree.Values, content: bytes) -> bytes:
        fresh = tuple(map(self._node, values))
        if json_tree.write(values, content) == content:
            return json_tree.write(fresh, content)
        # Its layout stays, so only the leaves change.
        renamed = iter(json_tree.TOKEN.findall(json_tree.write(tuple(map(self._leaves, values)), b"")))
        return json_tree.TOKEN.sub(lambda _: next(renamed), content)

    def _leaves(self, node: Node) -> Node:
        return self._node(node, may_grow=False)

    def _node(self, node: Node, *, may_grow: bool = True) -> Node:
        if not node.is_container:
            return Node(self.words(node.text), key=node.key)
        children = [self._node(each, may_grow=may_grow) for each in node.children]
        if node.text == b"[" and children:
            if may_grow and len(children) > 2 and self._random.random() < 0.4:
                extra = self._other()._leaves(node.children[-1])
                children += [extra] if extra not in children else []
            if not any(each.is_container for each in children):
                texts = _in_order_of([each.text for each in node.children], [each.text for each in children])
                return Node(b"[", tuple(map(Node, texts)), node.key) if texts else node
        return Node(node.text, tuple(children), node.key)

    def words(self, text: bytes) -> bytes:
        return _TOKEN.sub(lambda found: self._word(found[1]) if found[1] else found[0], text)

    def _word(self, word: bytes) -> bytes:
        key = word.lower()
        if key in self._fixed or key in _KEYWORDS:
            return word
        if key not in self._names:
            fresh = self._invent(key) if self._random.random() < self._share else key
            self._names[key] = key if fresh in self._names.values() or fresh in _KEYWORDS else fresh
        name = self._names[key]
        if name == key or word == key:
            return word if name == key else name
        cases = word.ljust(len(name), word[-1:])
        return bytes(
            new - 32 if 65 <= old <= 90 and new >= 97 else new for old, new in zip(cases, name, strict=False)
        )

    def _invent(self, word: bytes) -> bytes:
        random = self._random
        if word.isalpha():
            length = len(word) + (random.choice((-1, 0, 1, 2)) if len(word) > 2 else 0)
            letters = "abcdef" if len(word) > 3 and not word.strip(b"abcdef") else ascii_lowercase
            return "".join(random.choices(letters, k=length)).encode()
        # In `2K`, `1e3` or `0x1f` the letters mean something, and what follows them may be an exponent.
        return re.sub(rb"^\d+|(?<=[a-df-z])\d+$", lambda found: self._number(found[0]), word)

    def _number(self, digits: bytes) -> bytes:
        """As many digits, and within a factor of two or so. Zero and leading zeros stay."""
        if not (significant := digits.lstrip(b"0")):
            return digits
        head, tail = significant[:9], significant[9:]
        value, least = int(head), 10 ** (len(head) - 1)
        # A large one only falls, so that it stays within the integer type that held it.
        most = value if len(significant) > 2 else min(10 * least - 1, 2 * value + 3)
        # Four digits may be a year.
        lowest = value - 30 if len(significant) == 4 else value // 2
        fresh = self._random.randint(max(least, lowest), most)
        return digits[: -len(significant)] + b"%d" % fresh + tail


def _is_heading(first: bytes, second: bytes) -> bool:
    is_table = any(0 < first.count(mark) == second.count(mark) for mark in (b",", b"\t", b";"))
    return is_table and not re.search(rb"\d", first) and bool(re.search(rb"\d", second))


def _in_order_of(old: list[bytes], fresh: list[bytes]) -> list[bytes] | None:
    """`fresh`, sorted in every way that `old` is. `None` if no order of them is."""

    def holds(lines: list[bytes], key: Callable[[bytes], Any], falling: bool) -> bool:
        keys = list(map(key, lines))
        return all(b <= a if falling else a <= b for a, b in pairwise(keys))

    orders = [
        (key, falling)
        for key in _ORDERS
        for falling in (False, True)
        if holds(old, key, falling) and not holds(old, key, not falling)
    ]
    for key, falling in orders:
        fresh = sorted(fresh, key=key, reverse=falling)
    return fresh if all(holds(fresh, *order) for order in orders) else None
