import pytest

from owed.contract.values import Request, parse_request
from owed.errors import OwedError
from support import SPEC

JSON = ("Content-Type", "application/json")
FORM = ("Content-Type", "application/x-www-form-urlencoded")


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("GET /a?b=%20", ("GET", "/a?b=%20", (), b"")),
        ("GET /é\x00 HTTP/1.1", ("GET", "/%C3%A9%00", (), b"")),
        ('POST /a {"b":  1', ("POST", "/a", (JSON,), b'{"b":  1')),
        ("POST /a b=1\nX-Id:  7 ", ("POST", "/a", (("X-Id", "7"), FORM), b"b=1")),
        ("PUT /a\ncontent-type: a/b\n\nc: d\n\ne", ("PUT", "/a", (("content-type", "a/b"),), b"c: d\n\ne")),
    ],
)
def test_a_request_is_read_into_its_parts(text, parts):
    assert parse_request(text) == Request(*parts)


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("GET items", "a method and a path"),
        ('POST /a\n{"b": 1}', "empty line before a body"),
        ("GET /a\nX: 1\rY: 2", "is no header"),
        ("POST /a one\n\ntwo", "Keep one"),
    ],
)
def test_a_bad_request_is_refused_with_advice(text, advice):
    with pytest.raises(OwedError, match=advice):
        parse_request(text)


def test_a_bad_request_is_found_when_the_contract_is_read(project):
    project.spec("## Completion Criteria\nScenario: s\n  Request:\n  ```\n  POST /a\n  body\n  ```")
    run = project.owed("parse", SPEC)
    assert run.code == 1
    assert "task.spec.md:7" in run.stdout + run.stderr and "is no header" in run.stdout + run.stderr
