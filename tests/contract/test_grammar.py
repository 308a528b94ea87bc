import json
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from owed.contract import keywords
from owed.contract.load import load_contract, merge, parse_contract
from owed.errors import OwedError
from owed.model.contract import Case, Selector, Settings, Signal
from owed.report.contract_json import contract_json, parse_json
from owed.report.contract_text import render_contract
from support import REPOSITORY, corpus_files

HEAD = "spec: task\nname: Parcels\n---\n"
PLAIN = f"""{HEAD}## Intent
Price a parcel.
## Constraints
### Must Not
- call `eval` on a weight
## Boundaries
### Allowed Changes
- src/**
### Forbidden
- vault/
## Completion Criteria
Rule: bands — Heavier costs more
Scenario: zero is refused
  Test: refuses_zero
  Given a parcel of "0" grams
  When it is priced
  Then it is refused
Scenario: one gram
  Test: one_gram
  When it is priced
  Then it costs "1"
"""
FULL = r"""spec: task
id: wc.port
runner: pytest
test_command: "uv run" pytest -k "a # b"
test_report: 'out/report.xml' # for CI
original: /usr/bin/wc
rebuild: python3 ./wc.py
program: wc
build: make
serve: --port $PORT
compare: [exit, stdout]
mask: \d{1,3}, ms
env: A=1,2
timeout: 2m
ledger: report
---
## Questions
- Q1: what about tabs?
- [x] Q2: and locales?
## Completion Criteria
Rule: base
Rule: options — Options
Owner: `wc.py::Parser::parse`
Requires: positive, malformed
Types: wc.py::Options, wc.py::Counts
Needs: base, other.rule
Unknowns: Q1
Authority: packaged-process
Version: 2
Required: no
Scenario: columns
  Kind: malformed
  Files: wc-files
  Env: B=x y
  Compare: stdout
  Mask: <!-- \d+
  Format: json
  Signal: INT after "ready"
  Terminal: 80x24
  Timeout: 500ms
  Run: echo '<!-- a -->'  b
  Expect: a
  Exit: 0
  Run:
    ```sh
    # Scenario: no
      wc
    ```
  Expect:
    ```
    ```
  Request: POST /items {"a": 1}
"""


def parse(text):
    return parse_contract(text, Path("task.spec.md"))


def criteria(text):
    return parse(f"{HEAD}## Completion Criteria\n{text}")


def meaning(contract):
    """All that a contract says, without where it says it."""

    def placeless(value):
        if isinstance(value, dict):
            return {key: placeless(item) for key, item in value.items() if key != "span"}
        return [placeless(item) for item in value] if isinstance(value, list | tuple) else value

    return placeless(contract_json(contract))


def sub(pattern, replacement, text=PLAIN):
    changed = re.sub(pattern, replacement, text, flags=re.MULTILINE)
    assert changed != text
    return changed


FIELD, STEP = "(Rule|Scenario|Test)", "(Given|When|Then)"
SAME = {
    "byte order mark": "\ufeff" + PLAIN,
    "CR LF": sub("\n", "\r\n"),
    "CR": sub("\n", "\r"),
    "blank lines": sub("\n", "\n\n"),
    "opening dashes": "---\n" + PLAIN,
    "yaml fence": "```yaml\n" + sub("^---", "```"),
    "dashes in a yaml fence": "```yaml\n---\n" + sub("^---", "---\n```"),
    "title above": "# Parcels\n\n---\n" + PLAIN,
    "title below": sub("^---", "---\n# Decision engine"),
    "nested unknown keys": sub("^---", "author:\n  name: Kim\n  spec: org\n---"),
    "yaml comments": sub("spec: task", "# note\nspec: task # or project"),
    "all indented": sub("^", "    "),
    "colour codes": sub("^(- .*|Rule.*)", "\x1b[32m\\1\x1b[0m"),
    "emoji": sub("^(## |(?=Scenario))", r"\1✅ "),
    "tabs": sub("^  |(?<=:) ", "\t"),
    "no-break spaces": PLAIN.replace(" ", "\u00a0").replace("Price\u00a0a\u00a0", "Price a "),
    "zero-width spaces": sub("^Scenario", "\u200bScenario"),
    "full-width colons": sub(": ", "："),
    "space before the colon": sub(": ", " : "),
    "capitals": sub(f"{FIELD}|{STEP}|^#.*", lambda found: found[0].upper()),
    "bold around the colon": sub(f"{FIELD}:", r"**\1:**"),
    "bold before the colon": sub(f"{FIELD}:", r"__\1__:"),
    "bold lines": sub("^((Scenario|Rule):.*)", r"**\1**"),
    "bold steps": sub(STEP, r"**\1**"),
    "bold headings": sub("^#+ (.*)", r"**\1**"),
    "headings as labels": sub("^#+ (.*)", r"\1:"),
    "numbered sections": sub("^## ", "## 1. "),
    "sections with an aside": sub("^(#.*)", r"\1 (do not skip)"),
    "shallow headings": sub("^#", ""),
    "heading keywords": sub("^(Scenario|Rule)", r"## \1"),
    "steps as bullets": sub("^  ", "- "),
    "star bullets": sub("^- ", "* "),
    "numbered bullets": sub("^- ", "1. "),
    "wrapped bullet": sub("` on", "`\n  on"),
    "lazily wrapped bullet": sub("` on", "`\non"),
    "wrapped step": sub("parcel of", "parcel\n    of"),
    "step wrapped at its own margin": sub("parcel of", "parcel\n  of"),
    "a note below a step": sub("^Scenario: one", "  Note: rounds up\nScenario: one"),
    "a field twice": sub("(  Test: .*)", r"\1\n\1"),
    "a field in both languages": sub("  Test: (.*)", r"  Test: \1\n  测试: \1\n  Review: auto\n  审核: 自动"),
    "a name in both languages": sub("^name: .*", "name: Parcels\n名称: 包裹"),
    "a heading about rules": sub("^Rule", "### Rule 与解析\nRule"),
    "an unknown heading": sub("^### Forbidden", "### Must Create\n- a.rs\n#### Later\n- b.rs\n### Forbidden"),
    "a table": sub("^### Forbidden", "| path | why |\n|---|---|\n### Forbidden"),
    "an unknown caption": sub("^### Forbidden", "**Out of bounds:**\n- lib/**\n### Forbidden"),
    "a heading inside a list": sub("^- (src|vault)", r"#### Backend\n- \1"),
    "paths without bullets": sub("^- (src|vault)", r"\1"),
    "paths in a fence": sub("^- ((src|vault).*)", r"```\n\1\n```"),
    "a label with its path": sub("### Forbidden\n- ", "Forbidden: "),
    "labels as bullets": sub("### (Forbidden|Allowed Changes)\n", r"- \1:\n  "),
    "an introduction": sub("^- src", "Only these files:\n- src"),
    "disallowed": sub("Forbidden", "Disallowed"),
    "not allowed": sub("Forbidden", "Not Allowed"),
    "do not touch": sub("Forbidden", "Don't touch"),
    "backticked selectors": sub("Test: (.*)", r"Test: `\1`"),
    "quoted selectors": sub("Test: (.*)", r'Test: "\1"'),
    "selector blocks": sub("Test: ", "Test:\n  Why: it matters\n  Filter: "),
    "horizontal rules": sub("^(## [BC]|Scenario)", r"---\n\1"),
    "trailing comments": sub(f"({FIELD}.*)", r"\1 <!-- note -->"),
    "prose like a section": sub("^Scenario: one", "Decision tables follow.\nScenario: one"),
    "a field like a section": sub("^Scenario: one", "Decision: keep it\nScenario: one"),
    "a sub-heading like a section": sub("^Scenario: one", "### Boundary values\nScenario: one"),
    "prose like a keyword": sub("^Scenario: one", "Code: see below\nThe end is near\nScenario: one"),
    "prose like a step": sub("^Scenario: zero", "When in doubt, round up.\nScenario: zero"),
    "a scenario in a comment": PLAIN + "<!--\nScenario: off\n  Test: off\n-->",
    "a scenario in a fence": PLAIN + "Like so:\n~~~\n# note\nScenario: off\n  Test: off\n~~~",
    "scenarios in a gherkin fence": sub("^Rule", "```gherkin\nRule") + "```",
}


@pytest.mark.parametrize("text", SAME.values(), ids=SAME)
def test_a_habit_of_writing_does_not_change_the_meaning(text):
    assert meaning(parse(text)) == meaning(parse(PLAIN))


def test_the_plain_contract_means_what_it_says():
    contract = parse(PLAIN)
    first, second = contract.scenarios
    assert (first.name, first.rule, first.line, first.end_line) == ("zero is refused", "bands", 16, 20)
    assert (first.selector, second.selector) == (Selector("refuses_zero"), Selector("one_gram"))
    assert [(step.kind, step.params) for step in first.steps] == [
        ("given", ("0",)),
        ("when", ()),
        ("then", ()),
    ]
    merged = merge(contract)
    assert (merged.allowed_changes, merged.forbidden) == (("src/**",), ("vault/",))
    assert merged.must_not == ("call `eval` on a weight",)


@pytest.mark.parametrize(
    "entries",
    [
        ["docs/**", "vault/**", "sleeps in tests"],
        ["sleeps in tests", "vault/** (keys)", "retries"],
        ["a.py, b.py", "sleeps in tests"],
        ["Do not edit a.py", "Do not edit b.py"],
        ["- vault/**", "sleeps in tests"],
    ],
)
def test_a_path_in_a_list_without_dashes_is_not_joined_to_the_prose_beside_it(entries):
    contract = parse(PLAIN.replace("- vault/", "\n".join(entries)))
    assert merge(contract).forbidden == tuple(each.removeprefix("- ") for each in entries)


def test_a_caption_under_forbidden_ends_no_ban():
    contract = parse(PLAIN.replace("- vault/", "- vault/\n\n**Generated code:**\n- gen/**"))
    assert merge(contract).forbidden == ("vault/", "gen/**")


SECOND = "Scenario: one gram"
# The text replaced, its replacement (whose last line is at fault), and words of the message.
MISTAKES = [
    (SECOND, "Senario: one gram", "Did you mean `Scenario:`"),
    (SECOND, "**Scenraio:** one gram", "Did you mean `Scenario:`"),
    (SECOND, "Scenario 2: one gram", "Did you mean `Scenario:`"),
    (SECOND, "場景: one gram", "Did you mean `场景:`"),
    (SECOND, "Scenario one gram", "lacks a colon"),
    (SECOND, "Scenario Outline: one gram", "has no row"),
    (SECOND, "Senario one gram", "Write `Scenario: ...`"),
    (SECOND, "Negative scenario: one gram", "Did you mean `Scenario:`"),
    (SECOND, "Background:", "follows a scenario"),
    (SECOND, "Scenario: zero is refused", "already used on line 16"),
    (SECOND, "Scenario:", "name"),
    ("Rule: bands — Heavier costs more", "Rule: bands\nRule: bands", "already used on line 15"),
    (SECOND, "  Test: other", "already given on line 17"),
    (SECOND, "  Filter: other\nScenario: b\n  Filter: a\n  When it runs\n  Filter: b", "already given"),
    ("  Test: one_gram", "  Review: human\n  Review: auto", "already given"),
    (SECOND, "### One gram\n  Test: x", "belongs to a scenario"),
    (SECOND, "## Questions\nScenario: lost", "would never be checked"),
    (SECOND, "## Notes", "is not a section"),
    (SECOND, "<<<<<<< HEAD", "conflict"),
    (SECOND, "```", "never closed"),
    (SECOND, "<!-- off", "never closed"),
    ("  Test: one_gram", "  Tset: one_gram", "Did you mean `Test:`"),
    ("  Test: one_gram", "  Test one_gram", "lacks a colon"),
    ("  Test: one_gram", "  Test:", "comes with no test"),
    ("  Test: one_gram", "  Package: a", "comes with no test"),
    ("  Test: one_gram", "  Gvien a parcel", "Did you mean `Given`"),
    ("  Test: one_gram", "  Review: humans", "Did you mean `human`"),
    ("  Test: one_gram", "  Reveiw: human", "Did you mean `Review:`"),
    ("  Test: one_gram", "  Mode: optimise", "Did you mean `optimize`"),
    ("  Test: one_gram", "  Kind: bad", "positive, negative"),
    ("  Test: one_gram", "  Compare: stdout, sterr", "Did you mean `stderr`"),
    ("  Test: one_gram", "  Timeout: 0s", "above zero"),
    ("  Test: one_gram", "  Mask: (", "regular expression"),
    ("  Test: one_gram", "  Env: A", "NAME=value"),
    ("  Test: one_gram", "  Env: A=1\n  Env: A=2", "set twice"),
    ("  Test: one_gram", "  Signal: INT soon", "after"),
    ("  Test: one_gram", "  Terminal: wide", "80x24"),
    ("  Test: one_gram", "  Run:", "fenced block"),
    ("  Test: one_gram", "  Request: /items", "GET /items"),
    ("  Test: one_gram", "  Expect: 1", "belongs to a case"),
    ("  Test: one_gram", "  Exit: 1", "belongs to a case"),
    ("  Test: one_gram", "  Run: a\n  Exit: 0\n  Exit: 1", "already given"),
    ("  Test: one_gram", "  Owner: a.py", "belongs to a rule"),
    ("Rule: bands — Heavier costs more", "Rule: a\nNeeds: b", "no rule of this contract"),
    ("Rule: bands — Heavier costs more", "Rule: a\nUnknowns: Q1", "Questions"),
    ("Rule: bands — Heavier costs more", "Rule: a\nTypes: Options", "required"),
    ("Rule: bands — Heavier costs more", "Rule: R-1\nOwner: a.py", "lower-case-id"),
    ("### Forbidden", "### Forbiden", "Did you mean `Forbidden`"),
    ("### Forbidden", "Forbiden:", "Did you mean `Forbidden`"),
    ("### Forbidden", "### Not forbidden", "allowed or forbidden"),
    ("### Forbidden", "### Allowed and forbidden", "allowed or forbidden"),
    ("### Must Not", "### Must Nto", "Did you mean `### Must Not`"),
    ("## Boundaries", "## Boundries", "Did you mean `Boundaries`"),
    ("## Boundaries", "### Boundries", "Did you mean `Boundaries`"),
    ("spec: task", "spec: tsak", "Did you mean `task`"),
    ("name: Parcels", "inherit: project", "Did you mean `inherits`"),
    ("name: Parcels", "inherits project", "no colon"),
    ("name: Parcels", "name: a\nname: b", "already given on line 2"),
    ("name: Parcels", "runner: pytests", "Did you mean `pytest`"),
    ("name: Parcels", "risk: high", "A, B, C"),
    ("name: Parcels", "id: 1 a", "a letter"),
    ("---\n## Intent", "## Intent", "`---`"),
]


@pytest.mark.parametrize(("old", "new", "words"), MISTAKES, ids=[new for _, new, _ in MISTAKES])
def test_a_mistake_is_refused_with_its_line_and_a_way_out(old, new, words):
    line = (PLAIN[: PLAIN.index(old)] + new).count("\n") + 1
    with pytest.raises(OwedError) as refusal:
        parse(PLAIN.replace(old, new, 1))
    assert refusal.value.message.startswith(f"task.spec.md:{line}: ")
    assert words in refusal.value.message


@pytest.mark.parametrize(("forgotten", "later"), [("<!-- a", "<!-- b -->"), ("```sh", "```sh\nb\n```")])
def test_a_later_ending_does_not_close_what_was_left_open(forgotten, later):
    with pytest.raises(OwedError, match=r":21: .*never closed"):
        parse(PLAIN.replace(SECOND, f"{forgotten}\n{SECOND}") + later)


def test_every_added_field_is_read():
    contract = parse(FULL)
    assert contract.id == "wc.port"
    assert contract.settings == Settings(
        runner="pytest",
        test_command='"uv run" pytest -k "a # b"',
        test_report="out/report.xml",
        original="/usr/bin/wc",
        rebuild="python3 ./wc.py",
        program="wc",
        build="make",
        serve="--port $PORT",
        compare=("exit", "stdout"),
        masks=(r"\d{1,3}, ms",),
        env=(("A", "1,2"),),
        timeout=120,
        ledger="report",
    )
    assert [(item.label, item.resolved) for item in contract.questions] == [("Q1", False), ("Q2", True)]
    rule, (scenario,) = contract.rules[1], contract.scenarios
    assert (rule.owner, rule.requires) == ("wc.py::Parser::parse", ("positive", "malformed"))
    assert (rule.types, rule.needs) == (("wc.py::Options", "wc.py::Counts"), ("base", "other.rule"))
    assert (rule.unknowns, rule.authority, rule.version, rule.required) == (
        ("Q1",),
        "packaged-process",
        2,
        False,
    )
    assert (scenario.kind, scenario.files, scenario.env) == ("malformed", "wc-files", (("B", "x y"),))
    assert (scenario.compare, scenario.masks, scenario.format) == (("stdout",), (r"<!-- \d+",), "json")
    assert (scenario.signal, scenario.terminal, scenario.timeout) == (Signal("INT", "ready"), (80, 24), 0.5)
    assert scenario.cases == (
        Case("run", "echo '<!-- a -->'  b", 41, "a\n", 0),
        Case("run", "# Scenario: no\n  wc", 44, ""),
        Case("request", 'POST /items {"a": 1}', 52),
    )


@pytest.mark.parametrize("english", [PLAIN, FULL], ids=["plain", "full"])
def test_chinese_keywords_mean_the_same(english):
    words = keywords.FRONT_KEYS | keywords.RULE_FIELDS | keywords.SCENARIO_FIELDS
    words |= {"rule": "规则", "scenario": "场景"}
    chinese = sub(r"^ *(\w+): ?", lambda found: f"{words[found[1].lower()]}：", english)
    headings = {"Intent": "意图", "Constraints": "约束", "Boundaries": "边界", "Questions": "问题"}
    headings |= {"Must Not": "禁止做", "Allowed Changes": "允许修改", "Forbidden": "禁止做"}
    headings |= {"Completion Criteria": "完成条件"}
    steps = {"Given ": "假设", "When ": "当", "Then ": "那么"}
    for pair in (headings | steps).items():
        chinese = chinese.replace(*pair)
    assert meaning(parse(chinese)) == meaning(parse(english))


def test_the_printed_contract_reads_back_the_same():
    for contract in map(parse, (PLAIN, FULL)):
        printed = re.sub(r"## Settings\n(- .*\n)*", "", render_contract(contract))
        again = replace(parse(HEAD + printed), name=contract.name, settings=contract.settings)
        assert meaning(again) == meaning(contract)


def test_front_matter_lists_and_texts_may_be_written_as_in_yaml():
    contract = parse(
        'spec: task\nname: "Say \\"hi\\""\ntags:\n- a\n- "b"\ntags: [c]\ninherits:\n'
        "env:\n  A: b\nbuild: |\n  make\n  name: x\nsatisfies: ['req-1']\n---\n"
    )
    assert (contract.name, contract.tags, contract.satisfies) == ('Say "hi"', ("a", "b", "c"), ("REQ-1",))
    assert (contract.settings.env, contract.settings.build) == ((("A", "b"),), "make\nname: x")
    assert contract.inherits is None


def test_a_package_counts_after_an_inline_test():
    (scenario,) = criteria("Scenario: a\nTest: t\nPackage: p\nLevel: unit").scenarios
    assert scenario.selector == Selector("t", "p", "unit")


@pytest.mark.parametrize("written", ["a, then b, c", '["a, then b", "c"]', "a, then b，c"])
def test_a_prerequisite_may_have_a_comma_in_its_name(written):
    contract = criteria(f"Scenario: d\nDepends: {written}\nScenario: a, then b\nScenario: c\nScenario: a")
    assert contract.scenarios[0].depends_on == ("a, then b", "c")


def test_an_unknown_prerequisite_is_not_dropped():
    assert criteria("Scenario: a\nScenario: b\nDepends: [x, a]").scenarios[1].depends_on == ("x", "a")


def test_a_step_keeps_its_table_its_block_and_a_quoted_comment():
    text = 'Scenario: a\nGiven “x” and "<!--"\n| a | b |\n| | |\nThen it prints\n"""\nThen no\n"""'
    first, second = criteria(text).scenarios[0].steps
    assert (first.params, first.table, second.block) == (("x", "<!--"), (("a", "b"),), "Then no\n")


def test_scenarios_below_a_malformed_rule_are_ungrouped():
    contract = criteria("Rule: fine\nRule: R-1\nScenario: a")
    assert ([rule.raw for rule in contract.malformed_rules], contract.scenarios[0].rule) == (["R-1"], None)


def test_text_without_effect_is_on_record():
    contract = parse(sub("^---", "owner: kim\n---") + "- it is quick\n<!--\nScenario: off\n-->")
    assert [(item.kind, item.line) for item in contract.unread] == [
        ("key", 3),
        ("prose", 26),
        ("scenario", 28),
    ]


def test_a_waiver_is_read_with_either_separator():
    contract = parse(PLAIN + "<!-- lint-ack: error-path — a: b -->\n<!-- lint-ack: coverage: c -->")
    assert [(ack.code, ack.reason) for ack in contract.lint_acks] == [
        ("error-path", "a: b"),
        ("coverage", "c"),
    ]


def test_unresolved_does_not_resolve_a_question():
    contract = parse(f"{HEAD}## Questions\n- UNRESOLVED a\n- b RESOLVED\n- [已解决] c")
    assert [question.resolved for question in contract.questions] == [False, True, True]


def test_any_file_name_gives_a_legal_id_of_its_own():
    names = ["task-a", "2 fast", "退款", "付款", "x" * 99]
    ids = [parse_contract(HEAD, Path(f"{name}.spec.md")).id for name in names]
    assert ids[:2] == ["task-a", "spec-2-fast"] and len(set(ids)) == len(names)
    assert all(re.fullmatch(r"[A-Za-z][\w.-]{0,59}", each, re.ASCII) for each in ids)


def test_ten_thousand_scenarios_are_all_read():
    text = "".join(f"Scenario: s{n}\nTest: t{n}\nDepends: s{n // 2}\n" for n in range(10_000))
    assert [each.selector.filter for each in criteria(text).scenarios] == [f"t{n}" for n in range(10_000)]


NOISE = st.one_of(
    st.sampled_from(
        [
            *FULL.splitlines(),
            *PLAIN.splitlines(),
            "<!--",
            "-->",
            "```",
            "~~~",
            "```gherkin",
            '"""',
            "#",
            "|",
            "-",
        ]
    ),
    st.text("#*-`:<!>| \"'\t\u00a0\u200b：—当Test", max_size=12),
    st.text(max_size=12),
)


@given(st.lists(st.lists(st.tuples(st.integers(0, 25), NOISE), max_size=3), min_size=10, max_size=10))
def test_no_inserted_line_crashes_the_parser_or_loses_a_scenario(edits):
    for insertions in edits:
        lines = PLAIN.splitlines()
        for position, noise in insertions:
            lines.insert(position, noise)
        try:
            contract = parse("\n".join(lines))
        except OwedError as refusal:
            assert re.match(r"task\.spec\.md:\d+: ", refusal.message)
            continue
        seen = {f"Scenario: {each.name}" for each in contract.scenarios} | {
            item.text for item in contract.unread
        }
        assert {"Scenario: zero is refused", SECOND} <= seen
        assert parse_json(contract) and render_contract(contract)


def test_the_manual_lists_every_keyword():
    manual = (REPOSITORY / "docs/reference/contract.md").read_text(encoding="utf-8").lower()
    for table in (keywords.FRONT_KEYS, keywords.RULE_FIELDS, keywords.SCENARIO_FIELDS):
        assert [key for key, chinese in table.items() if f"| `{key}` | `{chinese}` |" not in manual] == []


@pytest.mark.parametrize("answers", corpus_files("agent-spec", "expected.json"))
def test_the_corpus_is_read_as_agent_spec_reads_it(answers):
    for file, expected in json.loads(answers.read_bytes()).items():
        contract = load_contract(answers.parent / file)
        scenarios = [
            {
                "name": each.name,
                "filter": each.selector and each.selector.filter,
                "package": each.selector and each.selector.package,
                "rule": each.rule,
                "steps": len(each.steps),
            }
            for each in contract.scenarios
        ]
        merged = merge(contract)
        found = (
            contract.name,
            contract.level,
            scenarios,
            list(merged.allowed_changes),
            list(merged.forbidden),
        )
        assert found == tuple(
            expected[key] for key in ("name", "level", "scenarios", "allowed", "forbidden")
        ), file
