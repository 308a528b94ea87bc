"""The stored format, and when a record applies. Nothing runs here."""

import codecs
import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from owed.contract.load import load_contract
from owed.errors import OwedError
from owed.evidence.records import mint, plain
from owed.ports.cases import trials_of
from owed.ports.model import Capture
from owed.ports.recording import Recording, recorded_from
from owed.state import evidence_file
from support import SPEC

EVIDENCE = "specs/task.evidence.jsonl"
BODY = """
## Completion Criteria
Scenario: counts
  Files: files
  Env: A=1
  Run: wc poem
"""


def opened(folder):
    contract = load_contract(folder.root / SPEC)
    scenario = contract.scenarios[-1]
    return Recording.load(contract), trials_of(contract, scenario)[-1]


def found(folder):
    recording, trial = opened(folder)
    answer = recording.find(trial)
    return answer if isinstance(answer, str) else answer.first.stdout


def keep(folder, stdout):
    recording, trial = opened(folder)
    inputs, capture = recording.inputs_of(trial), Capture(exit=0, stdout=stdout)
    recording.save({inputs: recorded_from(inputs, capture, capture)})


@pytest.fixture
def recorded(folder):
    folder.spec(BODY, "original: /usr/bin/wc")
    folder.write("specs/files/poem", "a b\n")
    (folder.root / "specs/files/link").symlink_to("poem")
    keep(folder, b"1 2\n")
    return folder


def test_the_first_format_is_written_and_read_as_it_always_was(recorded):
    assert recorded.read(EVIDENCE) == (
        '{"parameters":{"run":"wc poem","env":[["A","1"]],"program":"wc",'
        '"files_sha256":"c9e00f0272c0ab26589b0818892671394ac4551cf709dd020b06ab472ba6c9b6",'
        '"original_sha256":"a64ee9be5150f23a6a9e94ac7e6e39450972479c17ecd91e389148a5fa514a8e","format":1},'
        '"normalized_result":{"runs":[{"exit":0,"stdout":"1 2\\n"}]},'
        '"evidence_id":"ev_5c3e65f393e7da009b3116966b096ded2db9b226f7ac40ee0dc972cd8db87ade",'
        '"subject":null,"provider":{"id":"owed","name":"owed","version":"1"},"analysis_profile":null,'
        '"relationship_coverage":null,"predicate_type":"owed.process-capture",'
        '"operation":"capture_process_scenario","raw_result":null,"confidence":"observed",'
        '"authority":"controlled-replay","environment":null,"limitations":[],"locations":[],'
        '"evidence_links":[]}\n'
    )
    assert found(recorded) == b"1 2\n"


@pytest.mark.parametrize(
    ("old", "new", "answer"),
    [
        ("wc poem", "wc -l poem", "stale"),
        ("A=1", "A=2", "stale"),
        ("  Env", "  Signal: INT after 1s\n  Env", "stale"),
        ("  Env", "  Terminal: 80x24\n  Env", "stale"),
        ("/usr/bin/wc", "/bin/wc", "stale"),
        ("original:", "program: count\noriginal:", "stale"),
        ("wc poem", "wc poem\n  Run: wc link", "missing"),
        ("counts", "renamed", b"1 2\n"),
        ("  Env", "  Mask: x\n  Compare: exit\n  Format: words\n  Timeout: 1s\n  Env", b"1 2\n"),
        ("wc poem", "wc poem\n  Expect: 3\n  Exit: 1", b"1 2\n"),
        ("original:", "rebuild: ./wc\noriginal:", b"1 2\n"),
    ],
)
def test_a_record_goes_stale_only_with_what_the_original_sees(recorded, old, new, answer):
    recorded.replace(SPEC, old, new)
    assert found(recorded) == answer


def test_a_service_goes_stale_with_its_arguments(folder):
    folder.spec("## Completion Criteria\nScenario: s\n  Request: GET /", "original: app\nserve: --port $PORT")
    keep(folder, b"log")
    assert found(folder) == b"log"
    folder.replace(SPEC, "--port", "--debug --port")
    assert found(folder) == "stale"


@pytest.mark.parametrize(
    "change",
    [
        lambda files: (files / "poem").write_text("a c\n"),
        lambda files: (files / "poem").chmod(0o755),
        lambda files: (files / "poem").rename(files / "ode"),
        lambda files: (files / "empty").mkdir(),
        lambda files: ((files / "link").unlink(), (files / "link").symlink_to("./poem")),
    ],
)
def test_a_changed_fixture_stales_the_record(recorded, change):
    change(recorded.root / "specs/files")
    assert found(recorded) == "stale"


def test_what_differs_between_clones_stales_nothing(recorded):
    shutil.move(recorded.root / "specs/files", recorded.root / "specs/moved")
    recorded.replace(SPEC, "Files: files", "Files: moved")
    recorded.write("specs/moved/poem", "a b\n").chmod(0o600)
    assert found(recorded) == b"1 2\n"


def test_the_file_may_be_saved_as_windows_saves_it(recorded):
    text = recorded.read(EVIDENCE)
    for content in (codecs.BOM_UTF8 + f"{text}\n".replace("\n", "\r\n").encode(), text.encode("utf-16")):
        recorded.write(EVIDENCE, content)
        assert found(recorded) == b"1 2\n"


def test_a_tool_may_respell_a_line_without_changing_its_value(recorded):
    respelled = json.dumps(json.loads(recorded.read(EVIDENCE), parse_int=float), sort_keys=True)
    recorded.write(EVIDENCE, respelled)
    assert found(recorded) == b"1 2\n"


def reminted(line, **parameters):
    raw = json.loads(line)
    record = mint(
        predicate_type=raw["predicate_type"],
        operation=raw["operation"],
        parameters=raw["parameters"] | parameters,
        result={"runs": [{"exit": 1}]},
        authority=raw["authority"],
    )
    return json.dumps(plain(record))


@pytest.mark.parametrize(
    ("damage", "code", "fix"),
    [
        (lambda line: line.replace("1 2", "1 3"), "record-id-mismatch", "delete that line"),
        (lambda line: line[:90], "invalid-record", "delete that line"),
        (lambda line: "<<<<<<< HEAD", "merge-conflict", "keep both sides"),
        (lambda line: line.replace('"version":"1"', '"version":"2"'), "newer-format", "Upgrade"),
        (lambda line: reminted(line, format=2), "newer-format", "Upgrade"),
        (lambda line: reminted(line, run=3), "invalid-record", "delete that line"),
        (reminted, "doubled-record", "line 1"),
    ],
)
def test_a_damaged_line_is_refused_with_its_number_and_the_fix(recorded, damage, code, fix):
    line = recorded.read(EVIDENCE)
    recorded.write(EVIDENCE, line + damage(line))
    with pytest.raises(OwedError, match=f"task.evidence.jsonl:2: .*{fix}") as refusal:
        opened(recorded)
    assert refusal.value.code == code


def test_writers_at_once_lose_nothing_and_other_records_stay(recorded):
    path = recorded.root / EVIDENCE

    def add(number):
        note = mint(
            predicate_type="owed.note",
            operation="note",
            parameters={},
            result=number,
            authority="analyst-inference",
        )
        evidence_file.update(path, lambda entries: [*(entry.record for entry in entries), note])

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(add, range(16)))
    keep(recorded, b"new")
    assert sorted(entry.record.normalized_result for entry in evidence_file.read_entries(path)[1:]) == [
        *range(16)
    ]
    assert found(recorded) == b"new"
