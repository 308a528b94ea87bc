"""Cutting an answer into pages."""

import json

from hypothesis import given, settings
from hypothesis import strategies as st

from owed.tools.mcp.messages import encode
from owed.tools.mcp.paging import LEAST_BYTES, first_page, later_page, verdict_of
from pages import joined

TEXTS = st.builds(lambda text, times: text * times, st.text('a"\n中😀', max_size=3), st.integers(0, 600))
KEYS = st.text("k/~0", max_size=3)
VALUES = st.recursive(
    st.none() | st.integers() | TEXTS,
    lambda inner: (
        st.lists(inner, max_size=4)
        | st.dictionaries(KEYS, inner, max_size=4)
        | st.builds(lambda text: {f"key{n}": text[:150] for n in range(40)}, TEXTS)
    ),
    max_leaves=8,
)


@settings(max_examples=30)
@given(st.dictionaries(KEYS, VALUES, max_size=4))
def test_every_page_fits_and_leads_with_the_verdict_and_together_they_lose_nothing(body):
    answer = body | {"passed": False}
    pages = [first_page(answer, LEAST_BYTES, "c")]
    while pages[-1].remaining:
        pages.append(later_page(verdict_of(answer), pages[-1].remaining, LEAST_BYTES, "c"))
    sent = [encode(page.reply) for page in pages]
    assert all(len(each) <= LEAST_BYTES and each.startswith(b'{"passed":false') for each in sent)
    assert joined([json.loads(each) for each in sent]) == answer
