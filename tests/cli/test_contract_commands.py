import pytest

from owed.contract.load import find_contracts, load_contract
from owed.errors import OwedError
from support import SPEC, bound_to, contract


def span(start, end):
    return {"start_line": start, "end_line": end, "start_col": 0, "end_col": 0}


def test_parse_prints_the_json_of_agent_spec(folder):
    folder.spec(
        """
        ## Constraints
        - be exact
        ## Completion Criteria
        Rule: bands — Bands
        Scenario: zero
          Test: t
          Given "0"
        """,
        "inherits: nowhere",
    )
    step = {"kind": "given", "text": '"0"', "params": ["0"], "span": span(12, 12)}
    scenario = {
        "name": "zero",
        "steps": [step],
        "tags": [],
        "test_selector": {"filter": "t"},
        "rule": "bands",
    }
    rule = {"key": {"scope": {"task": "task"}, "id": "bands"}, "name": "Bands", "scenario_names": ["zero"]}
    assert folder.owed("parse", SPEC, "--format", "json").json == {
        "meta": {"level": "task", "name": "Task", "inherits": "nowhere", "lang": ["zh", "en"], "tags": []},
        "sections": [
            {
                "kind": "constraints",
                "items": [{"text": "be exact", "category": "general", "span": span(7, 7)}],
                "span": span(6, 7),
            },
            {
                "kind": "acceptance_criteria",
                "scenarios": [{**scenario, "span": span(10, 12)}],
                "rules": [{**rule, "span": span(9, 9)}],
                "span": span(8, 12),
            },
        ],
    }


def test_parse_shows_what_has_no_effect_and_escapes_control_characters(folder):
    folder.spec(bound_to("a\x1b[2J") + "<!-- Scenario: off -->")
    text = folder.owed("parse", SPEC).stdout
    assert "1 scenario" in text and "Scenario: off  (in a comment or fence)" in text
    assert "\x1b" not in text + folder.owed("contract", SPEC).stdout


def test_contract_merges_what_is_inherited(project):
    project.spec(
        "## Constraints\n- shared\n## Boundaries\n### Allowed\n- docs/\n### Forbidden\n- vault/",
        "runner: go\ntimeout: 5s\nenv: A=1\nenv: B=1\nmask: x",
        "org.spec",
    )
    project.spec(f"## Decisions\n- use cents\n{bound_to('theirs')}", "inherits: org", "specs/project.spec.md")
    project.spec(
        f"## Constraints\n- own\n- shared\n{bound_to('a')}{bound_to('b')}",
        "inherits: project\ntimeout: 9s\nenv: B=2\nmask: y",
        "specs/deep/task.spec.md",
    )
    merged = project.owed("contract", "task.spec.md", "--format", "json", cwd="specs/deep").json
    assert (merged["must"], merged["decisions"]) == (["shared", "own"], ["use cents"])
    assert (merged["allowed_changes"], merged["forbidden"]) == ([], ["vault/"])
    assert [scenario["name"] for scenario in merged["completion_criteria"]] == ["a", "b"]
    assert merged["settings"] == {
        "runner": "go",
        "timeout": 9,
        "env": {"A": "1", "B": "2"},
        "masks": ["x", "y"],
    }
    assert project.owed("contract", "specs/deep/task.spec.md").stdout.startswith("# Task Contract: Task\n")


def test_a_mistyped_parent_is_not_replaced_by_another(project):
    project.spec("", path="specs/project.spec.md")
    project.spec("", "inherits: projcet")
    run = project.owed("contract", SPEC, "--format", "json")
    assert (run.code, run.json["error"]["code"]) == (1, "parent-not-found")
    assert f"{SPEC}:3:" in run.stderr and "Did you mean `project`" in run.stderr


def test_a_parent_outside_the_repository_is_not_taken(project):
    project.spec("", path="../project.spec.md")
    with pytest.raises(OwedError, match="does not exist"):
        load_contract(project.spec("", "inherits: project"))


def test_a_circle_of_parents_is_named(project):
    project.spec("", "inherits: task", "specs/project.spec.md")
    with pytest.raises(OwedError, match=r"task\.spec\.md -> project\.spec\.md -> task\.spec\.md"):
        load_contract(project.spec("", "inherits: project"))


def test_a_nested_project_may_inherit_the_one_above(project):
    outer = project.spec("", path="specs/project.spec.md")
    inner = project.spec("", "inherits: project", "api/project.spec.md")
    assert [parent.path for parent in load_contract(inner).parents] == [outer]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_any_unicode_encoding_is_read_by_its_mark(folder, encoding):
    file = folder.write(SPEC, ("\ufeff" + contract(bound_to("退款"))).encode(encoding))
    assert load_contract(file).scenarios[0].name == "退款"


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"\n", "is empty"),
        (b"\x89PNG\0\0", "binary"),
        ("spec: task".encode("utf-16-le"), "Save the contract as UTF-8"),
        (b"spec: task\n\0\0", ":2: the file is binary"),
        (b"spec: task\nname: caf\xe9\n---", ":2: the file is not UTF-8"),
        (b"a" * (8 * 1024 * 1024 + 1), "8 MB at most"),
    ],
    ids=["empty", "picture", "utf-16 with no mark", "zeros", "latin-1", "huge"],
)
def test_a_file_that_is_no_contract_is_refused(folder, content, words):
    with pytest.raises(OwedError, match=words):
        load_contract(folder.write(SPEC, content))


def test_a_wrong_path_is_explained(folder):
    folder.spec("")
    with pytest.raises(OwedError, match=r"Did you mean `task\.spec\.md`"):
        load_contract(folder.root / "specs/task.spec")
    with pytest.raises(OwedError, match="is a folder"):
        load_contract(folder.root / "specs")
    with pytest.raises(OwedError, match="cannot list contracts"):
        find_contracts(folder.root / "spces")


def test_contracts_are_found_in_subfolders_and_only_once(folder):
    wanted = [folder.spec("", path=path) for path in ("specs/a.spec", "specs/sub/b.spec.md")]
    for path in ("specs/.old/c.spec", "specs/README.md", "specs/a.spec.ts"):
        folder.spec("", path=path)
    (folder.root / "specs/sub/loop").symlink_to("..")
    assert find_contracts(folder.root / "specs") == wanted


def test_a_suffix_in_capitals_is_refused_and_not_overlooked(folder):
    folder.spec("", path="specs/late.spec.MD")
    run = folder.owed("guard")
    assert run.code == 1
    assert "late.spec.MD: rename it" in run.stderr
