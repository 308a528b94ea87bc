import codecs
from pathlib import Path

import pytest

from owed.contract.draft import with_scenario
from owed.contract.load import decode_contract, parse_contract
from owed.errors import OwedError
from owed.model.contract import Case, Scenario
from owed.model.essence import essence

PATH = Path("task.spec.md")
HEAD = 'spec: task\nname: "任务"\n---\n\n## Completion Criteria\n\n### Rule: one — One\n'
ENDINGS = {
    "plain": "Scenario: old\n  Run: a\n\n### Rule: two — Two\nScenario: later\n  Run: b\n",
    "no last newline": "Scenario: old\n  Run: a",
    "a block": "#### Scenario: old\nRun:\n```\na\n```\n\n## Out of Scope\n- x\n",
    "a comment": "Scenario: old\n  Run: a\n  When it runs <!-- a\nnote -->\n",
    "gherkin": "```gherkin\nScenario: old\n  Run: a\n```\n",
    "chinese": "场景: old\n  Run: a\n",
}


def scenario(*cases, **fields):
    return Scenario(name="new", line=0, end_line=0, rule="one", cases=cases, **fields)


@pytest.mark.parametrize("ending", ENDINGS.values(), ids=ENDINGS)
@pytest.mark.parametrize(
    ("mark", "codec", "newline"),
    [
        (b"", "utf-8", "\n"),
        (codecs.BOM_UTF8, "utf-8", "\r\n"),
        (codecs.BOM_UTF16_BE, "utf-16-be", "\r"),
        (codecs.BOM_UTF32_LE, "utf-32-le", "\r\n"),
    ],
)
def test_a_scenario_is_one_insertion_in_the_encoding_and_line_ends_of_the_file(ending, mark, codec, newline):
    data = mark + (HEAD + ending).replace("\n", newline).encode(codec)
    new = scenario(Case("run", "printf 'é\\n' | a", 0), kind="negative")
    edited = with_scenario(data, PATH, new, like="old")
    grown = len(edited) - len(data)
    assert any(edited[:at] + edited[at + grown :] == data for at in range(len(data) + 1))
    text = decode_contract(edited, PATH)
    assert not {"\r", "\n"} & set(text.replace(newline, ""))
    assert essence(new) in essence(parse_contract(text, PATH).scenarios)


def test_awkward_values_read_back_as_they_were():
    new = scenario(
        Case("run", "printf '<!-- ``` `x`' | a", 0),
        Case("request", "POST /a\nContent-Type: text/plain\n\none\n two", 0),
        env=(("A", " it's "), ("B", ""), ("C", '"x"')),
        masks=(r"\d+ ms", "<!--.*"),
        compare=("exit", "stdout"),
        format="json",
        timeout=100.0,
    )
    edited = with_scenario((HEAD + ENDINGS["plain"]).encode(), PATH, new, like="old")
    assert essence(parse_contract(edited.decode(), PATH).scenarios[1]) == essence(new)


def test_a_case_that_would_not_read_back_is_refused():
    with pytest.raises(OwedError, match="nothing was added"):
        with_scenario((HEAD + ENDINGS["plain"]).encode(), PATH, scenario(Case("run", "a\rb", 0)), like="old")
