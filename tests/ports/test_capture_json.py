import json
import os

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from owed.errors import OwedError
from owed.ports.capture_json import from_json, to_json
from owed.ports.model import Capture, FileChange, Response


@given(st.binary())
@example(b"100%E9 \xe9 %")
@example(b"\xed\xa0\x80")
def test_any_bytes_survive_in_every_place(content):
    name = os.fsdecode(content)
    capture = Capture(
        stdout=content,
        files=(FileChange(path=name, change="made", kind="file", mode=0o4755, content=content),),
        processes=(name,),
        responses=(Response(status=None, headers=((name, name),), body=content),),
        cut=("stderr",),
        started=False,
        trouble=name,
    )
    assert from_json(json.loads(json.dumps(to_json(capture), ensure_ascii=False).encode())) == capture


def test_text_stays_readable_and_defaults_are_left_out():
    file = FileChange(path="a", change="made", kind="file", mode=0o644, content=b"\0\xff")
    assert to_json(Capture(exit=0, stdout="é\n".encode(), stderr=b"caf\xe9 5%", files=(file,))) == {
        "exit": 0,
        "stdout": "é\n",
        "stderr": {"escaped": "caf%E9 5%25"},
        "files": [
            {"path": "a", "change": "made", "kind": "file", "mode": "644", "content": {"base64": "AP8="}}
        ],
    }


@pytest.mark.parametrize(
    "raw",
    [
        [],
        {"exit": "0"},
        {"out": ""},
        {"stdout": {}},
        {"stdout": {"base64": "!"}},
        {"reached": ["original"]},
        {"files": [[[[[[[]]]]]]]},
        {"files": [{"path": "a", "change": "made", "kind": "file", "mode": 420}]},
    ],
)
def test_what_is_no_capture_is_refused(raw):
    with pytest.raises(OwedError, match="the capture is not valid"):
        from_json(raw)
