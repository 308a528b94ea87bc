"""Counts, groups, acceptances, the ratchet, shards and `--resume`, case by case."""

import json

import pytest

from owed.ports.compare import compare
from owed.ports.diffing.causes import causes
from owed.ports.model import Capture, FileChange, Terms
from owed.ports.suggestions import for_files, suggest
from ports_support import EVIDENCE, port, script
from support import SPEC

EACH = 'Each: corpus/*.txt\nRun: tool "$FILE"'
FILES = {f"n{n}": f"n {n}\n" for n in range(24)} | {"a1": "a long\n", "a2": "a\n", "a3": "a b\n", "z": "z\n"}
TWO_FAULTS = 'case $1 in */z*) exit 3;; esac; sed s/^a/A/ "$1"'


@pytest.fixture
def corpus(project):
    port(project, EACH, files=FILES)
    script(project, "new", TWO_FAULTS)
    return project


def counts(run):
    return tuple(run.json["cases"][key] for key in ("same", "different", "accepted", "unknown"))


def test_differences_are_grouped_accepted_and_pinned(corpus):
    base = corpus.commit()
    largest, other = corpus.lifecycle().json["groups"]
    assert (largest["count"], largest["example"]["file"]) == (3, "corpus/a2.txt")
    assert other["cause"] == "the original exited 0, the rebuild exited 3"
    assert corpus.owed("accept", SPEC, "--group", largest["id"], "--reason", "capitals").code == 0
    assert (
        "24 of 28 cases the same, 3 accepted, 1 differs"
        in corpus.owed("lifecycle", SPEC, "--format", "text").stdout
    )
    assert corpus.owed("accept", SPEC, "corpus/z.txt", "--reason", "refused").code == 0
    assert corpus.owed("record", SPEC, "--all").code == corpus.lifecycle().code == 0
    run = corpus.lifecycle("--base", base)
    assert run.code == 1 and "+ accepted: " in run.stdout and "capitals" in run.stdout
    assert corpus.lifecycle("--base", base, "--allow-amendments").code == 0
    script(corpus, "new", TWO_FAULTS.replace("exit 3", "exit 4"))
    assert counts(corpus.lifecycle()) == (24, 1, 3, 0)
    script(corpus, "new", TWO_FAULTS)
    assert corpus.lifecycle().code == corpus.owed("accept", SPEC, "--all", "--withdraw").code == 0
    assert corpus.owed("status").code == 1 and counts(corpus.lifecycle()) == (24, 4, 0, 0)


def test_what_cannot_be_pinned_is_not_accepted(project):
    port(project, "Run: tool", old="echo a")
    before = project.read(EVIDENCE)
    for names, message in (
        (["--all"], "none of these"),
        (["b"], "no case `b`"),
        (["--group", "1"], "no group"),
    ):
        assert message in project.owed("accept", SPEC, *names, "--reason", "why").stderr
    script(project, "new", "date +%N")
    run = project.owed("accept", SPEC, "--all", "--reason", "why")
    assert run.code == 1 and "two runs of the rebuild differ" in run.stdout
    assert project.read(EVIDENCE) == before


def test_the_text_has_a_bound_and_the_page_has_the_groups(project):
    port(project, EACH, files={str(n): f"{n}\n" * 99 for n in range(1, 31)})
    script(project, "new", 'echo other; exit "$(head -1 "$1")"')
    text = project.owed("lifecycle", SPEC, "--format", "text").stdout
    assert "0 of 30 cases the same, 30 differ in 30 ways" in text and len(text.splitlines()) < 60
    project.owed("report", "--out", "page.html")
    assert "the rebuild exited 30" in project.read("page.html") and "cases owed: 30" in project.read(
        "page.html"
    )


def test_the_ratchet_names_the_file_that_was_lost(corpus):
    base = corpus.commit()
    script(corpus, "new", 'sed s/^a/A/ "$1"')
    assert corpus.lifecycle("--base", base, "--ratchet").code == 0
    script(corpus, "new", 'sed s/17/18/ "$1"')
    run = corpus.lifecycle("--base", base, "--ratchet")
    assert run.code == 1 and run.json["regressed_cases"] == ["corpus/n17.txt"]


def test_resume_runs_the_failed_cases_first_and_never_passes_on_the_others_past(corpus, tmp_path):
    log = tmp_path / "calls"
    corpus.lifecycle()
    script(corpus, "new", f'echo >>{log}; sed s/^a/A/ "$1"')
    assert counts(corpus.lifecycle("--resume")) == (1, 3, 0, 24) and len(log.read_text()) == 4
    # The old faults are gone, and a case that used to pass is broken.
    script(corpus, "new", 'sed s/17/18/ "$1"')
    run = corpus.lifecycle("--resume")
    assert counts(run) == (27, 1, 0, 0) and not run.json["escalate"]
    script(corpus, "new", 'cat "$1"')
    run = corpus.lifecycle("--resume")
    assert run.code == 0 and counts(run) == (28, 0, 0, 0)


def test_shards_share_one_corpus(corpus, tmp_path):
    corpus.commit()
    reports = [tmp_path / f"{index}.json" for index in (1, 2, 3)]
    for index, file in enumerate(reports, 1):
        file.write_text(corpus.lifecycle("--shard", f"{index}/3").stdout)
        assert 9 <= file.read_text().count('"process_comparison"') <= 20
    merged, whole = corpus.owed("merge", *reports, "--format", "json").json, corpus.lifecycle().json
    assert (merged["cases"], merged["groups"]) == (whole["cases"], whole["groups"])


def test_an_agent_gets_the_groups_and_cannot_accept(corpus):
    answer = corpus.owed("tool", "lifecycle", "-", stdin=json.dumps({"spec": SPEC})).json
    assert answer["cases"]["different"] == 4 and len(answer["groups"]) == 2
    assert corpus.owed("tool", "accept", "-", stdin="{}").code == 2


@pytest.mark.parametrize(
    ("actual", "cause"),
    [
        (b"a = 1\nb = 2\n\n", "stdout differs in blank lines"),
        (b"a=1\nb = 2\n", "stdout differs in spacing"),
        (b"a = (1)\nb = 2\n", "stdout differs in `()`"),
        (b"a = 3\nb = 2\nc\n", "stdout has extra lines; stdout has other numbers"),
    ],
)
def test_a_cause_names_every_sort_of_difference(actual, cause):
    pair = Capture(exit=0, stdout=b"a = 1\nb = 2\n"), Capture(exit=0, stdout=actual)
    assert causes(compare(*pair, Terms()), *pair, Terms(), None)[0] == cause


def wrote(**files):
    made = (
        FileChange(path=p.replace("_", "/"), change="made", kind="file", content=c) for p, c in files.items()
    )
    return Capture(exit=0, files=tuple(made))


def test_advice_is_narrow_and_never_leaves_nothing():
    one, other = wrote(db=b"x", log_a=b"b c", log_b=b"d"), wrote(db=b"x", log_a=b"e", log_b=b"f g")
    assert suggest(one, other, Terms()) == for_files(one, other, Terms(), keep=None) == "Ignore: log"
    assert (
        suggest(wrote(db=b"1", log=b"at 1"), wrote(db=b"1", log=b"at 2"), Terms())
        == "Mask: `at \\d+` in `log`"
    )
    one, other = wrote(db=b"b c"), wrote(db=b"e")
    assert suggest(one, other, Terms()) is for_files(one, other, Terms(), keep=None) is None


def test_terms_that_leave_nothing_are_warned_of(project):
    assert "[vacuous]" in port(project, "Ignore: out\nRun: tool", old="echo a >out").stdout
    assert "a program that does nothing would pass 1 case" in str(project.lifecycle().json["not_checked"])


def test_a_counterexample_survives_a_fresh_clone(project):
    from owed.ports.sandbox import obstacle
    from support import lacking

    if cause := obstacle(strict=True):
        lacking(cause)
    port(project, EACH, files={"a": "one two\n"})
    script(project, "new", "echo one two")
    assert project.owed("explore", SPEC, "--cases", "10").code == 1
    base = project.commit()
    project.git("clean", "-ffdxq")
    assert project.lifecycle().code == 1
    kept = project.read(EVIDENCE)
    project.write(EVIDENCE, kept.splitlines()[0])
    assert "- counterexample" in project.lifecycle("--base", base).stdout
    project.write(EVIDENCE, kept)
    script(project, "new", 'cat "$1"')
    assert project.lifecycle().code == 0
