"""The command still answers as each release did. Keys may be added, and wording may change.

A failure here means that a user's script or approval would break: mend the code, and leave the stored
answers as they are. `samples/answers.py` holds the projects.
"""

import json

import pytest
from samples.answers import ANY, SAMPLES, TOPICS, answers

from support import SCRIPTS


def broken(released, present, path=""):
    """Each place at which `present` lacks or contradicts something in `released`."""
    if isinstance(released, dict) and isinstance(present, dict):
        for key, value in released.items():
            if key in present:
                yield from broken(value, present[key], f"{path}/{key}")
            else:
                yield f"{path}/{key} is gone"
    elif isinstance(released, list) and isinstance(present, list) and len(released) == len(present):
        for index, pair in enumerate(zip(released, present, strict=True)):
            yield from broken(*pair, f"{path}/{index}")
    elif (type(released), released) != (type(present), present):
        yield f"{path} was {released!r}, and is {present!r}"


@pytest.mark.parametrize("topic", TOPICS, ids=lambda topic: topic.__name__)
def test_the_answers_of_each_release_still_hold(topic, tmp_path):
    stored = sorted(SAMPLES.glob(f"*/answers/{topic.__name__}.json"))
    assert stored
    present = answers(topic, SCRIPTS / "owed", tmp_path)
    for file in stored:
        differences = list(broken(json.loads(file.read_bytes()), present))
        assert not differences, "\n".join([str(file), *differences])


def test_only_an_added_key_is_no_difference():
    released = {"exit": 1, "ids": ["a"], "reason": ANY}
    assert not list(broken(released, {**released, "findings": []}))
    assert list(broken(released, {"exit": True, "ids": ["a", "b"]})) == [
        "/exit was 1, and is True",
        "/ids was ['a'], and is ['a', 'b']",
        "/reason is gone",
    ]
