import pytest

from support import bound_to

RESULT = "[complexity] code quality gate"


def limited(*constraints):
    bullets = "".join(f"- {constraint}\n" for constraint in constraints)
    return f"## Intent\nStay small.\n\n## Constraints\n### Must\n{bullets}\n{bound_to('test_it')}"


def lines(word, count):
    return "".join(f"{word}_{number} = 0\n" for number in range(count))


def judge(project, *arguments):
    arguments = arguments or ("--change-scope", "worktree")
    return project.lifecycle("--layers", "complexity", "--min-score", "0", *arguments)


@pytest.fixture
def started(project):
    project.write("a.py", lines("old", 2))
    project.write("big.py", lines("big", 100))
    project.write("test_it.py", "def test_it():\n    assert 1 + 1 == 2\n")
    project.commit()
    return project


@pytest.mark.parametrize(
    "constraint",
    [
        "line ratio <= 2.5",
        "In 2 files at most, added lines must not exceed 2.5 times the deleted lines",
        '新增行数不应超过删除行数的 "2.5" 倍',
        "新增行数不超过删除行数的2.5倍",
    ],
)
def test_each_wording_sets_the_limit(started, constraint):
    started.spec(limited("line_ratio <= 10", constraint))
    started.write("a.py", lines("new", 6))
    result = judge(started).results[RESULT]
    assert (result["verdict"], result["evidence"][0]["pattern"]) == ("fail", "line ratio <= 2.5")


def test_committed_staged_unstaged_and_untracked_lines_all_count(started):
    started.spec(limited("line ratio <= 3"))
    started.git("switch", "--quiet", "--create", "work")
    started.write("committed.py", lines("committed", 1))
    started.commit()
    started.write("staged.py", lines("staged", 1))
    started.git("add", "staged.py")
    started.write("a.py", lines("unstaged", 2))
    started.write("untracked.py", lines("untracked", 2))
    started.write("picture.png", b"\0\n\n\n")
    assert judge(started, "--base", "main").verdicts[RESULT] == "pass"
    started.write("untracked.py", lines("untracked", 3))
    run = judge(started, "--base", "main")
    assert run.code == 1
    assert run.results[RESULT]["reason"].startswith("lines added: 7, deleted: 2")
    assert run.results[RESULT]["excerpt"].startswith("untracked.py +3 -0")


def test_neither_moving_files_nor_calling_them_binary_hides_growth(started):
    started.spec(limited("line ratio <= 3"))
    started.write(".git/info/attributes", "a.py binary\n")
    started.git("mv", "test_it.py", "test_moved.py")
    (started.root / "big.py").rename(started.root / "moved.py")
    assert judge(started).verdicts[RESULT] == "pass"
    started.write("a.py", lines("old", 9))
    assert judge(started).results[RESULT]["reason"].startswith("lines added: 7, deleted: 0")


def test_a_ratio_that_cannot_be_measured_is_said_and_not_passed(started):
    started.spec(limited("line ratio <= 3", "Keep the line ratio low"))
    for arguments, gap in [
        (("--change-scope", "none"), "no change set"),
        (("--change", "a.py"), "no difference"),
    ]:
        run = judge(started, *arguments)
        assert RESULT not in run.results
        assert gap in str(run.json["not_checked"])
        assert "no limit can be read" in str(run.json["not_checked"])


def test_under_guard_the_limit_of_a_finished_task_lapses(started):
    started.spec(limited("line ratio <= 3"))
    started.write("new.py", lines("new", 5))
    guard = ("guard", "--change-scope", "worktree", "--min-score", "0", "--format", "json")
    assert "lines added: 5" in started.owed(*guard).stdout
    started.commit()
    started.write("newer.py", lines("newer", 5))
    assert started.owed(*guard).code == 0
