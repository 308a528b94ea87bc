import gzip
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from owed.errors import OwedError
from owed.evidence.canonical import MAX_DEPTH
from owed.state import json_input
from owed.state.json_input import decode_json, read_json

VALUE = {"title": 'Größe: 😀 "[{', "path": "C:\\", "list": [1, 2.5, None, True, {}]}
TRICKY = st.text('a:"\\[]{}é', max_size=4)
VALUES = st.recursive(
    st.none() | st.integers() | TRICKY,
    lambda inner: st.lists(inner) | st.dictionaries(TRICKY, inner),
    max_leaves=8,
)


def refusal(content):
    with pytest.raises(OwedError) as caught:
        decode_json(content if isinstance(content, bytes) else content.encode(), "in.json")
    assert caught.value.code == "invalid-json"
    return caught.value.message


@pytest.mark.parametrize(
    ("mark", "encoding"), [("", "utf-8"), *(("\ufeff", f"utf-{x}") for x in ("8", "16-le", "16-be", "32-le"))]
)
def test_the_encoding_and_line_ends_change_nothing(encoding, mark):
    text = mark + json.dumps(VALUE, indent=1, ensure_ascii=False).replace("\n", "\r\n")
    assert decode_json(text.encode(encoding), "in.json") == VALUE


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("", "in.json is empty"),
        ("\ufeff \n", "in.json is empty"),
        (gzip.compress(b"{}", mtime=0), "in.json is binary"),
        (b"\xff\xfe{\x00}", "in.json:1: byte 0x7d is not UTF-16"),
        ("{}".encode("utf-16-le"), "save it as UTF-8"),
        (b'{\n"a": "\xe9"}', "in.json:2: byte 0xe9 is not UTF-8"),
        ('{"a": 1,\n "b": {"a": 2},\n "a": 3}', 'in.json:3:2: the key "a" is in this object twice'),
        ('{"a": 1, "\\u0061": 1}', "twice"),
        ('{"a": 1, "a": "\\u003a"}', "twice"),
        ('{"a": "NaN",\n"b": NaN}', "in.json:2:6: `NaN` is no number"),
        ("[-Infinity]", "`-Infinity` is no number"),
        ("[1e999]", "`1e999` is no number"),
        (f"[{'9' * 5000}]", "...` is no number"),
        ('{"a": [1,\n]}', "in.json:2:1: not valid JSON at `]}`: remove the comma"),
        ('{"a": 1, }', "in.json:1:10: not valid JSON at `}`: remove the comma"),
        ('{\n// why\n"a": 1}', "in.json:2:1: not valid JSON at `// why`: JSON has no comments"),
        ("{'a': 1}", "straight double quotes"),
        ('{"a": True}', "write true"),
        ("```json\n{}\n```", "Markdown fence"),
        ("{}\n{}", "in.json:2:1: not valid JSON at `{}`: more follows"),
        ('{"a": [1', "ends too early"),
        ('{"a": "b', "ends too early"),
        ('{"a" 1}', "expecting ':'"),
        ("[" * 100_000, "never closed"),
        ("[" * 100_000 + "]" * 100_000, f"more than {MAX_DEPTH}"),
    ],
    ids=lambda value: ascii(value[:24]),
)
def test_bad_input_is_refused_with_its_place_and_cause(content, expected):
    assert expected in refusal(content)


def test_the_nesting_limit_is_exact_and_ignores_brackets_in_text():
    def nested(depth):
        return '{"]\\"\\\\":' * depth + json.dumps("[" * 500 + "]" * 500) + "}" * depth

    assert decode_json(nested(MAX_DEPTH).encode(), "in.json") == json.loads(nested(MAX_DEPTH))
    assert f"more than {MAX_DEPTH}" in refusal(nested(MAX_DEPTH + 1))


def test_an_unpaired_surrogate_is_read():
    assert decode_json(b'{"a": "\\ud800", "b": "\\u003a"}', "in.json") == {"a": "\ud800", "b": ":"}


@pytest.mark.parametrize("text", ["plain", "\\ud800"])
def test_a_whole_number_is_an_integer_however_it_is_spelt(text):
    numbers = decode_json(f'["{text}", 1.0, 1e2, 1.5, 1e21]'.encode(), "in.json")[1:]
    assert repr(numbers) == "[1, 100, 1.5, 1e+21]"


def test_a_file_over_the_size_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(json_input, "MAX_BYTES", 4)
    file = tmp_path / "in.json"
    file.write_text("[12]")
    assert read_json(file) == [12]
    file.write_text("[123]")
    with pytest.raises(OwedError, match="the limit for JSON input"):
        read_json(file)


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(TRICKY, VALUES, VALUES)
def test_any_value_is_read_as_written_and_any_repeated_key_is_found(key, first, second):
    assert decode_json(json.dumps([first, second]).encode(), "in.json") == [first, second]
    members = ", ".join(f"{json.dumps(key)}: {json.dumps(value)}" for value in (first, second))
    assert "twice" in refusal(f"[{{{members}}}]")
