import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from owed.contract.values import Value
from owed.evidence.records import plain, read_record
from owed.ports.compare import compare, comparison_id, comparison_record
from owed.ports.diffing import formats
from owed.ports.diffing.display import gaps
from owed.ports.model import Capture, FileChange, Response, Terms
from owed.ports.suggestions import suggest


def printed(text, **fields):
    return Capture(exit=0, stdout=text.encode() if isinstance(text, str) else text, **fields)


def made(*files):
    return Capture(exit=0, files=files)


def file(path, content=b"", mode=0o644, kind="file", change="made"):
    return FileChange(path=path, change=change, kind=kind, mode=mode, content=content)


def answered(body=b"", status=200, **headers):
    return Capture(responses=(Response(status=status, headers=tuple(headers.items()), body=body),))


def status(expected, actual, **terms):
    return compare(expected, actual, Terms(**terms)).status


def told(expected, actual, **terms):
    results = compare(expected, actual, Terms(**terms)).dimensions
    return "\n".join(f"{result.summary}\n{result.diff}" for result in results if result.summary) + "\n"


@pytest.mark.parametrize(
    ("format", "original", "same", "different"),
    [
        ("words", " a  b\nc\n", ["a b c", "a\tb\r\n\nc"], ["ab c", "b a c", "a\xa0b c"]),
        ("words", "a\0 b", [], ["a\0  b"]),
        ("lines", "a\nb\nb\n", ["b\na\nb\n"], ["a\nb\n", "a\na\nb\n", "b\nb\na", "\na\nb\nb"]),
        (
            "json",
            '{"a":1,"b":"é"}',
            ['{"b": "\\u00e9", "a": 1.0}\n'],
            ['{"a":true,"b":"é"}', '{"a":"1","b":"é"}'],
        ),
        ("json", '{"a":1}', [], ['{"a":2,"a":1}', '{"a":1} x', '[["a",1]]']),
        ("json", "9007199254740993", ["9.007199254740993e15"], ["9007199254740992", "9007199254740992.0"]),
        ("json", "0.1", ["1e-1", "0.10"], ["0.10000000000000001", "-0.1", "1e999999999999"]),
        ("json", "0\n1\n[]\n", ["0 1 [ ]"], ["1\n0\n[]\n", "01 []", "0 1 {}"]),
        ("json", "[NaN]", [], ["[ NaN]"]),
        ("json", "", [], ["\n", "null"]),
        ("json", "[" * 3000, [], ["[" * 3001]),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_format_ignores_what_it_says_and_no_more(format, original, same, different):
    for text in same:
        assert status(printed(original), printed(text), format=format) == "unchanged", text
        assert status(printed(original), printed(text)) == "changed"
    for text in different:
        assert status(printed(original), printed(text), format=format) == "changed", text


@pytest.mark.parametrize(
    "capture",
    [
        printed,
        lambda text: Capture(exit=0, stderr=text.encode()),
        lambda text: printed("x" * 40_000 + text),
        lambda text: made(file(text)),
        lambda text: made(file("log", text.encode())),
        lambda text: made(file("link", text.encode(), kind="link")),
        lambda text: answered(text.encode()),
        lambda text: answered(location=text),
    ],
)
def test_a_mask_applies_everywhere_but_only_when_asked_and_only_to_its_matches(capture):
    assert status(capture("id 1"), capture("id 22")) == "changed"
    assert status(capture("id 1"), capture("id 22"), masks=(r"\d+",)) == "unchanged"
    for forged in ("id ", "id <masked>", "ID 1"):
        assert status(capture("id 1"), capture(forged), masks=(r"\d*",)) == "changed"


@pytest.mark.parametrize("mask", [r'"pid":\d+', r'"pid": \d+', r"\d{3,}"])
def test_a_mask_works_on_json_in_any_layout(mask):
    original = printed('{"pid":123,"n":1}')
    assert status(original, printed('{"n": 1, "pid": 4567}'), format="json", masks=(mask,)) == "unchanged"
    assert status(original, printed('{"n": 2, "pid": 4567}'), format="json", masks=(mask,)) == "changed"


def test_files_that_a_mask_gives_one_name_each_need_a_partner():
    original, terms = made(file("t1", b"a"), file("t2", b"b")), {"masks": (r"\d",)}
    assert status(original, made(file("t3", b"b"), file("t4", b"a")), **terms) == "unchanged"
    assert status(original, made(file("t3", b"a")), **terms) == "changed"
    assert status(original, made(file("t3", b"a"), file("t4", b"a")), **terms) == "changed"


def test_an_endless_mask_is_stopped_in_any_thread_and_equal_bytes_never_meet_it(monkeypatch):
    monkeypatch.setattr(formats, "_SECONDS", 0.1)
    one, other = printed("a" * 60 + "!"), printed("a" * 60 + "?")
    assert "was stopped" in told(one, other, masks=("(a+)+$",))
    with ThreadPoolExecutor() as pool:
        assert pool.submit(status, one, other, masks=("(a+)+$",)).result() == "unknown"
    assert status(one, one, masks=("(a+)+$",)) == "unchanged"


@pytest.mark.parametrize(
    ("expected", "actual", "shown"),
    [
        (printed("a\n"), printed("a  \n"), "-a\n+a··\n"),
        (printed("a\\tb\n"), printed("a\tb\r\n"), "-a\\\\tb\n+a\\tb\\r\n"),
        (printed("a\n"), printed("a"), "-a\n+a\n\\ no newline at the end"),
        (printed("a\0b\n"), printed("a\x1bb\n"), "-a\\0b\n+a\\x1bb\n"),
        (printed("café\n"), printed(b"caf\xe9\n"), "-café\n+caf\\xe9\n"),
        (printed("a b\n"), printed("a\xa0b\n"), "+a\\u00a0b\n"),
        (printed("cat\n"), printed("c\u0430t\n"), "column 2: U+0061 LATIN SMALL LETTER A against U+0430 CYR"),
        (printed(bytes(99)), printed(bytes(50) + b"\xff" + bytes(48)), "+00000030  00 00 ff 00"),
        (printed("x" * 9000 + "a\n"), printed("x" * 9000 + "b\n"), f"+[8,960 characters alike]{'x' * 40}b\n"),
        (
            printed("a\n" * 9 + "b\n"),
            printed("a\n" * 9),
            "at line 10\n--- original\n+++ rebuild\n@@ line 8\n",
        ),
        (printed(""), Capture(signal="INT"), "the original exited 0, the rebuild was ended by SIGINT"),
        (printed(""), printed("", processes=("sleep",)), "left nothing running, the rebuild left sleep"),
        (made(file("a")), made(file("a", mode=0o755)), "`a` has mode 644 from the original, 755 from"),
        (made(file("a")), made(), "the original made the file `a`, the rebuild did not"),
        (made(), made(file("a\n", change="removed")), "only the rebuild removed the file `a\\n`"),
        (made(file("a")), made(file("a", kind="link")), "the rebuild made the link"),
        (
            answered(),
            answered(status=404),
            "response 1: the original gave status 200, the rebuild status 404",
        ),
        (answered(), Capture(exit=1), "the rebuild no answer"),
        (answered(allow="GET"), answered(), "-allow: GET\n"),
    ],
)
def test_a_difference_is_made_visible(expected, actual, shown):
    assert status(expected, actual) == "changed"
    assert shown in told(expected, actual)


def test_the_gaps_turn_one_list_of_lines_into_the_other():
    chance = random.Random(1)
    for _ in range(500):
        words = [str(number) for number in range(chance.choice([2, 10, 200]))]
        left, right = (chance.choices(words, k=chance.choice([0, 1, 5, 60])) for _ in range(2))
        patched = list(left)
        for gap in reversed(list(gaps(left, right))):
            assert gap.left or gap.right
            patched[gap.left.start : gap.left.stop] = right[gap.right.start : gap.right.stop]
        assert patched == right


def test_two_edits_in_a_large_output_give_a_short_diff():
    lines = [f"line {number}\n" for number in range(100_000)]
    edited = [*lines[:10], *lines[11:90_000], "new\n", *lines[90_000:]]
    assert told(printed("".join(lines)), printed("".join(edited))).count("\n") < 20
    assert told(printed("y\n" * 9000), printed("n\n" + "y\n" * 9000 + "n\n")).count("\n") < 20


def test_what_was_not_seen_whole_equals_nothing():
    cut, late, fine = printed("a", cut=("stdout",)), printed("a", timed_out=True), printed("a")
    assert status(cut, cut) == status(fine, cut) == status(late, late) == status(late, fine) == "unknown"
    assert status(cut, cut, dimensions=("exit",)) == "unchanged"
    assert status(fine, fine, dimensions=("response",)) == "unknown"
    assert status(fine, late, dimensions=("stdout",)) == "changed"
    assert status(fine, printed("a", trouble="the cue never came")) == "changed"


def test_a_service_is_not_judged_by_its_log_or_its_exit():
    assert status(answered(), Capture(exit=1, stderr=b"log", responses=answered().responses)) == "unchanged"


def test_a_comparison_record_is_bound_to_the_captures_and_terms():
    def record(actual, terms):
        expected = made(file("\udcff"))
        return comparison_record(
            compare(expected, actual, terms), expected=expected, actual=actual, terms=terms
        )

    records = [
        record(printed("a"), Terms()),
        record(printed("b"), Terms()),
        record(printed("a"), Terms(masks=("z",))),
    ]
    assert len({read_record(plain(record)).evidence_id for record in records}) == 3
    assert records[0].normalized_result["dimensions"]["stdout"] == "changed"


@pytest.mark.parametrize(
    ("template", "first", "second", "another_day"),
    [
        ("at {} n=3", "2026-01-02T03:04:05.123", "2026-01-02T03:04:05.456", "2031-11-12T13:14:15"),
        (
            "{} n=3",
            "Fri Dec 25 08:03:47 UTC 2026",
            "Fri Dec 25 08:03:48 UTC 2026",
            "Mon Jan  4 11:00:00 UTC 2027",
        ),
        ("pid {}, n=3", "4100", "4101", "7"),
        ("{}\nn=3", "4100", "4101", "7"),
        ("[{}] n=3", "4100", "4101", "7"),
        ("took {}ms, n=3", "1.25", "2", "130.5"),
        ("wrote `/tmp.{}` n=3", "aB3dE6gH9j", "aXcDeFgHiJ", "0123456789"),
        ("{} n=3", "tmpab_de123", "tmpa9876543", "tmpzzzzzzzz"),
        ("n=3 {}", *(f"{c * 8}-1111-2222-3333-{c * 12}" for c in "ab0")),
    ],
)
def test_a_suggested_mask_holds_on_another_day_and_hides_nothing_else(template, first, second, another_day):
    first, second, later = (printed(template.format(value) + "\n") for value in (first, second, another_day))
    field, _, written = suggest(first, second, Terms()).partition(": ")
    mask = Value(field, written.strip(), 1).pattern()
    assert field == "Mask"
    assert status(first, later, masks=(mask,)) == "unchanged"
    assert status(first, printed(later.stdout.replace(b"n=3", b"n=4")), masks=(mask,)) == "changed"


@pytest.mark.parametrize(
    ("first", "second", "line"),
    [
        (printed("1\n2\n"), printed("2\n1\n"), "Format: lines"),
        (printed('{"a":1,"b":2}'), printed('{"b":2,"a":1}'), "Format: json"),
        (made(file("run.12", b"pid 12")), made(file("run.13", b"pid 13")), r"Mask: run\.\d+|pid \d+"),
        (printed("heads"), printed("tails"), None),
        (
            printed("heads", stderr=b"a"),
            printed("tails", stderr=b"a"),
            "Compare: exit, stderr, files, processes",
        ),
        (printed("heads"), Capture(exit=1), None),
        (printed("a"), printed("a"), None),
        (printed("pid 1", cut=("stderr",)), printed("pid 2"), None),
    ],
)
def test_the_narrowest_line_that_works_is_suggested(first, second, line):
    assert suggest(first, second, Terms()) == line


@pytest.mark.parametrize("printed", [b"a1", b"a2", b"b"])
def test_the_quick_id_of_a_comparison_is_that_of_its_record(printed):
    terms = Terms(masks=(r"\d", 'left_sha256":"'), tolerance=0.5)
    sides = {"expected": Capture(exit=0, stdout=b"a1"), "actual": Capture(exit=0, stdout=printed)}
    found = compare(*sides.values(), terms)
    assert (found.status == "unchanged") is (printed != b"b")
    record = comparison_record(found, **sides, terms=terms)
    assert comparison_id(found, **sides, terms=terms) == record.evidence_id
