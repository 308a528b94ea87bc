"""Reading other tools' spec files, and the `Background:` and outlines of our own."""

import json
from pathlib import Path

import pytest

from owed.contract.load import load_contract, parse_contract
from owed.errors import OwedError
from support import contract, corpus_files

SPECKIT = """
# Feature Specification: Fees

### User Story 1 — Pay a fee (Priority: P1)

**Acceptance Scenarios**:

1. **Given** a small amount, **When** it is paid,
   **Then** the fee is 5
1. **Given** a large amount, **Then** the fee is a tenth

### 用户故事 2 - 退款 (优先级: P2)

1. **假设** 已付款, **当** 退款, **那么** 退回费用

### User Story 3 - Receipts

#### Scenario 1: A receipt is sent
- **Given** a payment
- **Then** there is a receipt

### Edge Cases

- Given no amount, then nothing is paid

| Id | Text |
|---|---|
| FR-001 | Fees MUST be whole |
"""
KIRO = """
# Requirements

### Requirement 1

**User Story:** As a payer, I want low fees

#### Acceptance Criteria

1. When it is small then the fee shall be 5
   - in any currency
2. 大きい場合は一割

#### US-002: Refunds

- WHEN a payment is refunded
- THE SYSTEM SHALL return the fee
- WHEN it is refunded twice
- THE SYSTEM SHALL refuse

### Requirement 3

## Notes

- It SHALL be quick
"""
DELTA = """
## MODIFIED Requirements
### Requirement: Fees
Fees SHALL be whole.
#### Scenario: Too large
- **WHEN** it is huge
- **THEN** it is refused
```
#### Scenario: Quoted
```
### Requirement: Refunds
**Scenario: Too large**
- **THEN** it is refused too
## REMOVED Requirements
### Requirement: Tips
**Reason**: unused
## RENAMED Requirements
- FROM: `### Requirement: Charges`
- TO: `### Requirement: Fees`
"""


@pytest.mark.parametrize("expected", corpus_files("spec-formats", "expected.json"))
def test_real_files_give_their_counts(expected):
    for name, wanted in json.loads(expected.read_text()).items():
        read = load_contract(expected.parent / name)
        first = read.scenarios[0].title if read.scenarios else None
        found = {"format": read.origin.format, "scenarios": len(read.scenarios), "first_scenario": first}
        assert found == {key: wanted[key] for key in found}, name


@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
def test_spec_kit(folder, saved):
    folder.write(
        "specs/001-fees/tasks.md", "- [X] T1 [P] [US1] Do it\n- [ ] T2 [US2] Later\n- [x] T3 Set up\n"
    )
    read = load_contract(folder.write("specs/001-fees/spec.md", saved(SPECKIT).encode()))
    assert [each.label for each in read.scenarios] == ["US1.1", "US1.2", "US2.1", "US3.1"]
    assert [each.kind for each in read.scenarios[0].steps] == ["given", "when", "then"]
    assert read.scenarios[3].title == "A receipt is sent"
    assert [(each.id, each.text) for each in read.rules[3:]] == [("fr-001", "Fees MUST be whole")]
    assert [each.text for each in read.unread] == ["Given no amount, then nothing is paid"]
    assert [len(each.cites) for each in read.origin.ticked] == [2]


def test_kiro(folder):
    cited = ("1.2", "2", "1.1-1.2", "Requirement 1, 2")
    folder.write(
        ".kiro/specs/fees/tasks.md", "".join(f"- [x] 1. Do\n  - _Requirements: {each}_\n" for each in cited)
    )
    read = load_contract(folder.write(".kiro/specs/fees/requirements.md", KIRO))
    assert [each.label for each in read.scenarios] == ["1.1", "1.2", "2.1", "2.2"]
    assert read.scenarios[0].title.endswith("in any currency")
    assert read.scenarios[3].title == "WHEN it is refunded twice THE SYSTEM SHALL refuse"
    assert [each.id for each in read.rules] == ["r1", "r2", "r3"]
    assert [each.text for each in read.unread] == ["It SHALL be quick"]
    assert [len(each.cites) for each in read.origin.ticked] == [1, 2, 2, 4]


def test_openspec(folder):
    read = load_contract(folder.write("openspec/changes/c/specs/pay/fees/spec.md", DELTA))
    assert [each.name for each in read.scenarios] == ["Fees: Too large", "Refunds: Too large"]
    origin = read.origin
    assert (origin.scope, origin.removed, origin.renamed) == ("pay/fees", ("Tips",), (("Charges", "Fees"),))


def test_gherkin_in_another_language_and_with_a_mistake(folder):
    text = "# language: fr\nFonctionnalité: A\n Contexte:\n  Soit x\n" + " Scénario: B\n  Alors y\n" * 2
    read = load_contract(folder.write("a.feature", text))
    assert [(each.name, len(each.steps)) for each in read.scenarios] == [("B", 2), ("B (2)", 2)]
    with pytest.raises(OwedError, match=r"a\.feature:9: .*oops"):
        load_contract(folder.write("a.feature", f"{text}oops\n"))


def test_a_mistyped_first_scenario_is_not_lost_silently(folder):
    read = load_contract(folder.write("a.feature", "Feature: A\n Senario: B\n  Given x\n  Then y\n"))
    assert [each.text for each in read.unread] == ["Given x Then y"]


def test_our_own_contract_is_ours_under_any_name(folder):
    with pytest.raises(OwedError, match="is not a section"):
        load_contract(folder.write("specs/a/spec.md", contract("## Acceptance Scenario List")))


OUTLINE = """
## Completion Criteria
Background:
  Given a shop
Rule: fees
Background:
  And a till
Scenario Outline: fee of <amount>
  Test: test_fee[<amount>]
  Then it is <fee>
  Examples:
    | amount | fee |
    |---|---|
    | 1 | 5 |
    | 700 | 70 |
Rule: other
Scenario Outline: echo
  Run: echo <word>
  Examples: short
    | word |
    | a \\| cat |
"""


def test_a_background_and_an_outline_are_written_out():
    first, second, third = parse_contract(contract(OUTLINE), Path("a.spec.md")).scenarios
    assert (first.name, second.selector.filter, third.name) == ("fee of 1", "test_fee[700]", "echo (a | cat)")
    assert [each.text for each in second.steps] == ["a shop", "a till", "it is 70"]
    assert ([each.text for each in third.steps], third.cases[0].text) == (["a shop"], "echo a | cat")


def test_a_short_row_is_refused():
    with pytest.raises(OwedError, match="needs 2 cells"):
        parse_contract(contract(OUTLINE.replace("| 1 | 5 |", "| 1 |")), Path("a.spec.md"))
