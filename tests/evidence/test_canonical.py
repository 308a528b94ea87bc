import json

import msgspec
import pytest
import rfc8785
from hypothesis import given, settings
from hypothesis import strategies as st

from owed.errors import OwedError
from owed.evidence.canonical import canonical

TEXT = st.text(max_size=6) | st.text('\ue000\ufb33\U0001f600\u02c0\u03c0a:,]1.e"\\\n\x7f', max_size=6)
NUMBERS = st.integers(-(2**53) + 1, 2**53 - 1) | st.floats(allow_nan=False, allow_infinity=False)
VALUES = st.recursive(
    st.none() | st.booleans() | NUMBERS | TEXT,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(TEXT, inner, max_size=4),
    max_leaves=10,
)


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(VALUES)
def test_the_encoder_equals_the_rfc8785_package(value):
    assert canonical(value) == rfc8785.dumps(value)


def test_every_number_is_printed_as_its_nearest_double():
    floats = [
        digits * 10.0**power for digits in (0.0, 1, 1.5, 1.2345678901234567) for power in range(-30, 30)
    ]
    for number in [*floats, 5e-324, 203, 2**53 + 1, 2**63 + 1, 10**21, 10**30]:
        for signed in (number, -number):
            assert canonical(signed) == rfc8785.dumps(float(signed))
            assert canonical([signed]) == rfc8785.dumps([float(signed)])


def test_keys_sort_by_utf16_unit_and_only_unpaired_surrogates_are_escaped():
    assert list(json.loads(canonical({"\ufb33": 1, "\U0001f600": 2}))) == ["\U0001f600", "\ufb33"]
    assert canonical({"\udc00": "\ud83d\ude00\ud800"}) == '{"\\udc00":"\U0001f600\\ud800"}'.encode()


@pytest.mark.parametrize("number", [1, 1.0])
def test_structs_and_tuples_encode_as_objects_and_lists(number):
    pair = msgspec.defstruct("Pair", ["z", "a"])
    assert canonical(pair((number,), None)) == b'{"a":null,"z":[1]}'


@pytest.mark.parametrize("value", [float("nan"), [float("inf")], {"a": -float("inf")}, 10**400, {1: 2}, len])
def test_what_json_cannot_hold_is_refused(value):
    with pytest.raises(OwedError) as refusal:
        canonical(value)
    assert refusal.value.code == "invalid-json"
