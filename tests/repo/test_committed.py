import pytest

from owed.repo.committed import Committed
from support import SPEC, need

PORT = "## Completion Criteria\n\nScenario: speaks\n  Run: show\n"


def use_filter(project, kind, pattern):
    if kind == "lfs":
        need("git-lfs")
        project.git("lfs", "install", "--local")
    else:
        project.git("config", f"filter.{kind}.clean", "base64")
        project.git("config", f"filter.{kind}.smudge", "base64 --decode")
    project.write(".gitattributes", f"{pattern} filter={kind} -text\n")


@pytest.mark.parametrize("kind", ["lfs", "encoded"])
def test_a_recording_behind_a_filter_is_unchanged_until_it_is_recorded_anew(project, kind):
    use_filter(project, kind, "*.evidence.jsonl")
    original = project.write("../old", "#!/bin/sh\necho right\n")
    original.chmod(0o755)
    project.write("new.sh", "printf 'right\\n'\n")
    project.spec(PORT, f"original: {original}\nprogram: show\nrebuild: sh ./new.sh")
    project.owed("record", SPEC)
    base = project.commit()
    assert project.owed("guard", "--base", base).code == 0
    project.replace("../old", "right", "wrong")
    project.replace("new.sh", "right", "wrong")
    project.owed("record", SPEC, "--all")
    assert project.owed("guard", "--base", base).code == 1


def test_a_regression_in_data_behind_lfs_is_not_taken_for_an_old_failure(project):
    use_filter(project, "lfs", "*.dat")
    project.write("a.dat", "good")
    project.write("test_it.py", "def test_it(): assert open('a.dat').read() == 'good'\ndef test_other(): 1")
    project.commit()
    project.write("a.dat", "bad")
    assert [each["code"] for each in project.owed("check", "--format=json").json["findings"]] == [
        "regression"
    ]


def test_a_change_to_the_attributes_does_not_alter_the_base(project):
    use_filter(project, "encoded", "*.dat")
    for name in ("a.dat", "sub/b.py"):
        project.write(name, "text\n")
    base = Committed(project.root, project.commit())
    for name in (".gitattributes", "sub/.gitattributes"):
        project.write(name, "* working-tree-encoding=UTF-16\n")
    assert [base.file(name) for name in ("a.dat", "sub/b.py", "absent")] == [b"text\n", b"text\n", None]


@pytest.mark.parametrize(
    ("setting", "on_disk", "then"),
    [("true", b"\r\n", b"\r\n"), ("true", b"\n", b"\n"), ("false", b"\r\n", b"\n")],
)
def test_the_base_has_the_line_endings_that_git_gave_the_file_on_disk(project, setting, on_disk, then):
    project.write("a.py", "a = 1\n")
    base = Committed(project.root, project.commit())
    project.git("config", "core.autocrlf", setting)
    project.write("a.py", b"a = 2" + on_disk)
    assert base.file("a.py") == b"a = 1" + then
