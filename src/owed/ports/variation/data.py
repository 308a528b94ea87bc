"""New data grown from a case's own, so that the program still takes it: edge values, and lookalikes."""

import re
from collections.abc import Callable, Iterator
from itertools import pairwise, zip_longest
from random import Random
from string import ascii_lowercase
from typing import Any

from owed.ports.variation import json_tree
from owed.ports.variation.json_tree import Node, Values

NUMBERS = tuple(
    b"0 -1 007 1.5 +1 -0 2147483648 9007199254740993 9223372036854775808 1e3 0.1 2.5 1.0 256 1e-7 0x10 "
    b"100000000000000000000 1e1000".split()
)
_ODD_BYTES = (
    *map(str.encode, ("é", "É", "日本", "😀", "e\u0301", "ß", "İ")),
    *map(str.encode, "\xa0\u2028\x85\u3000\ufeff\u0663"),
    *(b"\xff", b"\xc3", b"\xed\xa0\x80", b"  "),
    *(bytes([each]) for each in b"\0\r\t \v\f\x1c\x1b\x7f\b\\\"',:;#%&<*._-="),
)
_JSON_VALUES = (
    *'null "" [] {} false "é😀" 0 -1 1.0 "A" 9007199254740993'.encode().split(),
    *rb'1e1000 1.5e-7 -0 true "1" [[]] 1e17 "\u0000\n\u007f" "<\"\\/&" "\ud83d" "\u00e9"'.split(),
    *(b'[3,1,null,"a",1]', b'{"b":1,"a":{"d":2,"c":3}}'),
)
_PROSE = (
    "pear\napple\napple\nApple\n  fig  tree \nBanana\tsplit\n\n\n\n_kiwi, Éclair\x01\r\npear\n"
    f"{'the quick brown fox ' * 5}\n# 10\n9\nend"
).encode()
_TABLE = b"b\t2\tx,q:1 z\na\t10\tx,p:3 y\na\t10\ty,p:2 y\nplain\nB\t2\tw,r:2 x\nb\t2\tx,q:1 z\n"
_FIGURES = b"10\n9\n-3\n9\n2K\n1e3\n1.10\n1.9\n0\nFeb\nJan\n007\n100\n"
_MIXED_JSON = '{"z":"é","a":[2,1,{"c":null}]}\n"two\\nlines"\n1.50\nnull\n'.encode()
_WORD = re.compile(rb"[A-Za-z]+|\d+")
_NUMBER = re.compile(rb"\d+(?:\.\d+)?")
# Past the usual sizes of a buffer: 4 KiB and 64 KiB.
_LONG, _VERY_LONG = 5000, 70_000


def lines_of(content: bytes) -> list[bytes]:
    return content.removesuffix(b"\n").split(b"\n")


def _joined(*lines: bytes) -> bytes:
    return b"\n".join(lines) + b"\n"


def _inside(content: bytes, piece: bytes) -> bytes:
    """With `piece` after the first character of its first word."""
    at = found.start() + 1 if (found := _WORD.search(content)) else 0
    return content[:at] + piece + content[at:]


def of_input(content: bytes) -> Iterator[bytes]:
    """Each differs from `content` in one way, so that a finding has one cause. The likeliest come first."""
    rows = zip_longest(_of_text(content or b"a b\n"), _of_json(json_tree.read(content), content))
    return (each for row in rows for each in row if each is not None)


def _of_text(content: bytes) -> Iterator[bytes]:
    lines = lines_of(content)
    first, last, whole = lines[0], lines[-1], _joined(*lines)
    filler = b"1" if first[:1].isdigit() else b"a"
    yield from (b"", whole[:-1], whole, _joined(first, b"", *lines[1:], last), _joined(first, *lines))
    yield from (_joined(first.swapcase(), *lines, last.title()), _inside(content, "é".encode()))
    yield from (whole.replace(b"\n", b"\r\n"), _inside(content, filler * _LONG), _inside(content, b"\xff"))
    yield from (_joined(b"  " + first + b" ", *lines), _inside(content, b"\0"), _joined(*reversed(lines)))
    yield from (b"\n", _joined(*lines, b"", b""), _joined(b"", *lines), _joined(*lines, b"~", *lines))
    yield from (content.upper(), _inside(content, filler * _VERY_LONG), _joined(first, b" \t", *lines))
    yield from (
        content.replace(b" ", b"\t"),
        content.replace(b" ", b"  "),
        _joined(first),
        _joined(first) * 1200,
    )
    yield from (_joined(first, first.upper(), first.lower(), first), _joined(first, first, first, *lines))
    yield from ("\ufeff".encode() + content, content[: len(content) // 2], _joined(*sorted(lines)))
    yield from (_joined(*lines, b"word"), _joined(*lines, b"42"), _joined(first + b" " + last, *lines))
    yield from revealing(content)
    for number, odd in zip_longest(NUMBERS, _ODD_BYTES):
        yield _inside(content, odd)
        if number:
            yield _NUMBER.sub(number, content, count=1)
    for separator in (b",", b"\t", b":", b"="):
        if separator in first:
            yield from (content.replace(separator, each, 1) for each in (b"", separator * 2))
            yield from (
                _joined(*lines, each) for each in (separator, last + separator, b'"a%bb"' % separator)
            )


def _of_json(values: Values, like: bytes) -> Iterator[bytes]:
    places = list(json_tree.places(values))[:24]
    if not places:
        return
    leaves = [path for path, node in places if not node.children] or [places[0][0]]
    changes: list[tuple[tuple[int, ...], tuple[Node, ...]]] = [
        (leaves[turn % len(leaves)], (Node(text),)) for turn, text in enumerate(_JSON_VALUES)
    ]
    for path, node in places:
        changes += [(path, nodes) for nodes in _instead_of(node)]
    changes += [(path, (Node(text),)) for text in _JSON_VALUES for path, _ in places]
    for path, nodes in changes:
        yield json_tree.write(json_tree.put(values, path, *nodes), like)


def _instead_of(node: Node) -> list[tuple[Node, ...]]:
    found = [(), (node, node), (Node(b"[", (node,)),)]
    if node.children:
        found += [(Node(node.text, node.children[::-1]),), (Node(node.text),)]
    elif node.text.startswith(b'"'):
        found += [(Node(b'"%b"' % text),) for text in (b"a" * _LONG, b" %b " % node.text[1:-1])]
    if node.key:
        found += [(node, Node(b"1", key=key)) for key in (node.key, b'"A"', '"é"'.encode())]
    return found


def revealing(content: bytes) -> list[bytes]:
    """Inputs on which most flags matter: with repeats, both cases, disorder, blanks, columns and numbers."""
    if values := json_tree.read(content):
        text = json_tree.write(values, b"\n")
        return [content, text + _MIXED_JSON, _MIXED_JSON, text * 2]
    lines = lines_of(content)[:6]
    first, last = lines[0], lines[-1]
    tens, nines = (_NUMBER.sub(number, first) for number in (b"10", b"9"))
    alike = _joined(
        *lines, last, last.swapcase(), tens, nines, *reversed(lines), first.upper(), *lines, *lines
    )
    return [_joined(*lines) + _PROSE, alike, _TABLE, _FIGURES, content, b"b\0a\nc\0a\0a\0"]


def of_word(word: bytes) -> Iterator[bytes]:
    """For data that is given as an argument."""
    if _NUMBER.search(word):
        yield from (_NUMBER.sub(number, word, count=1) for number in (b"2", b"13", *NUMBERS))
    yield from (b"", word.swapcase(), b"x", word * 2, word[:-1], word + b"/", b" " + word, word + b"\n")
    yield from (_inside(word, odd) for odd in (*_ODD_BYTES[:4], b"\xff", b" ", b"\\", b".", b"%"))
    if not word.isdigit():
        yield _inside(word, b"a" * _LONG)


def mutated(content: bytes, random: Random) -> bytes:
    """With one change, at a random place."""
    if random.random() < 0.8 and (values := json_tree.read(content)):
        path, node = random.choice(list(json_tree.places(values)))
        nodes = (
            random.choice(_instead_of(node))
            if random.random() < 0.4
            else (Node(random.choice(_JSON_VALUES)),)
        )
        return json_tree.write(json_tree.put(values, path, *nodes), content)
    lines = lines_of(content)
    at, other = random.randrange(len(lines)), random.choice(lines)
    line = lines[at]
    cut, odd = random.randint(0, len(line)), random.choice(_ODD_BYTES)
    changes: tuple[Callable[[], list[bytes]], ...] = (
        list,
        lambda: [line, other],
        lambda: [line, line],
        lambda: [b"", line],
        lambda: [line.swapcase(), line],
        lambda: [line[:cut] + odd + line[cut:]],
        lambda: [line, line[:cut] + odd + line[cut:]],
        lambda: [line + odd],
        lambda: [odd + line],
        lambda: [line[:cut], line],
        lambda: [line[:cut] + b"a" * random.choice((9, 81, 300, 1025)) + line[cut:]],
        lambda: [line, _NUMBER.sub(lambda _: random.choice(NUMBERS), line)],
        lambda: [line, _NUMBER.sub(lambda _: b"%d" % random.randint(0, 120), line)],
        lambda: [line, random.choice(lines_of(random.choice((_PROSE, _TABLE, _FIGURES))))],
    )
    lines[at : at + 1] = random.choice(changes)()
    keeps_its_end = random.random() < 0.9
    return b"\n".join(lines) + (b"\n" if content.endswith(b"\n") == keeps_its_end else b"")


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
    """Words that were equal stay equal, also across case, and words that differed still differ.

    So a port that can handle the case needs nothing more for its lookalikes.
    """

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
