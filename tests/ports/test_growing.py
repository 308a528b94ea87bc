"""`owed explore --grow`, and the drafts of `owed init --original` that come from the same search."""

import signal
import subprocess
import time
from functools import partial

import pytest

from owed.ports.coverage.growing import guard
from owed.ports.documented.subcommands import Subcommand
from owed.ports.kinds.command.probes import CommandProbe
from owed.ports.sandbox import obstacle
from ports_support import NOTES, script
from support import SCRIPTS, SPEC, lacking, need

SOURCE = """\
#include <stdio.h>
#include <string.h>
#include <unistd.h>
int main(void) {
  char line[99] = "";
  fgets(line, 99, stdin);
  if (strstr(line, "xyzzy"))
    puts("</td><b>found</b>");
  if (strstr(line, "plugh"))
    printf("%d\\n", (int)getuid());
  return puts("read") < 0;
}
"""


@pytest.fixture(autouse=True)
def _sandbox():
    if cause := obstacle(strict=True):
        lacking(cause)


@pytest.fixture
def reader(project):
    need("gcc")
    project.write("old/main.c", SOURCE)
    subprocess.run(["gcc", "--coverage", "-o", "tool", "main.c"], cwd=project.root / "old", check=True)
    body = "## Completion Criteria\n\nScenario: a\n  Run: echo one two | tool\n"
    project.spec(body, "original: ./old/tool\nsource: ./old\ncover: 80%")
    assert project.owed("record", SPEC).code == 0
    return project


def grow(project, cases, *arguments):
    return project.owed("explore", SPEC, "--grow", "--cases", cases, "--format", "json", *arguments)


def test_a_shard_finds_the_keyword_and_a_merge_adds_it_without_what_varies(reader):
    before = reader.read(SPEC)
    shard = grow(reader, 150, "--shard", "1/2")
    assert shard.code == 0 and not shard.json["passed"] and reader.read(SPEC) == before
    reader.write("shard.json", shard.stdout)
    merged = grow(reader, 1, "--merge", "shard.json")
    assert merged.code == 0 and merged.json["coverage"]["lines"]["uncovered"] == ["main.c:10"], merged
    (added,) = (line for line in reader.read(SPEC).removeprefix(before).splitlines() if "Run:" in line)
    assert "xyzzy" in added and "plugh" not in added
    assert reader.owed("record", SPEC, "--check").code == 0
    reader.write("other.json", "{}")
    assert "no shard's report" in grow(reader, 1, "--merge", "other.json").stdout
    reader.owed("report", "--out", "page.html")
    page = reader.read("page.html")
    assert "2 measurements" in page and page.count("<td>not run</td>") == 1 and "<b>found" not in page
    reader.write("old/main.c", f"// edited\n{SOURCE}")
    reader.owed("report", "--out", "page.html")
    assert "<td>not run</td>" not in reader.read("page.html")


def test_a_search_that_is_stopped_goes_on_from_what_it_found(reader):
    command = [SCRIPTS / "owed", "explore", SPEC, "--grow", "--time", "120s"]
    # A shell's background job inherits an ignored SIGINT.
    restore = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(command, cwd=reader.root, env=reader.env, preexec_fn=restore) as search:
        while search.poll() is None and not any(
            "xyzzy" in file.read_text() for file in reader.root.glob(".owed/growth/*.json")
        ):
            time.sleep(0.1)
        search.send_signal(signal.SIGINT)
    assert search.returncode != 0 and "xyzzy" not in reader.read(SPEC)
    resumed = grow(reader, 1)
    assert resumed.code == 0 and resumed.json["resumed"] and "xyzzy" in reader.read(SPEC)


def test_a_draft_has_a_rule_for_each_subcommand_on_the_state_that_it_needs(project):
    script(project, "tool", NOTES)
    script(project, "new.sh", f"{NOTES}# rebuilt")
    made = project.owed("init", "--original", "./tool", "--rebuild", "./new.sh")
    draft = project.read(spec := "specs/tool.spec.md")
    rules = [line.split()[2] for line in draft.splitlines() if line.startswith("### Rule")]
    assert rules == ["init", "add", "tag-list"], draft
    assert "Setup: tool init\n  Setup: tool add apple\n  Run: tool tag list\n" in draft
    assert "(6 of 7)" in made.stdout and " -i " not in draft
    assert set(project.lifecycle(spec=spec).verdicts.values()) == {"pass"}
    project.replace("new.sh", "end=!", "end=")
    assert project.lifecycle(spec=spec).verdicts["tool add works"] == "fail"


def test_a_draft_starts_from_the_examples_where_a_flag_picks_the_operation(project):
    usage = (
        "Usage: box\\n  box -c it.box foo  # pack\\n  box -x it.box  # unpack\\n  -c  pack\\n  -x  unpack\\n"
    )
    body = f"case $1 in --help) printf '{usage}' ;; -c) cp $3 $2 ;; -x) cp $2 foo ;; *) exit 2 ;; esac"
    script(project, "box", body)
    assert project.owed("init", "--original", "./box", "--rebuild", "./new.sh").code == 0
    assert "Setup: box -c it.box foo\n  Setup: rm -f foo\n  Run: box -x it.box" in project.read(
        "specs/box.spec.md"
    )


@pytest.mark.parametrize("word", ["/etc", "-o/x", "--out=../x", "a/../../b", "~", "scheme://name"])
def test_no_guessed_word_leads_out_of_the_folder_unless_a_case_had_it(word):
    probe, commands = CommandProbe(arguments=("a/b", word)), [Subcommand((), ())]
    assert not guard(commands, set(), [])(probe) and guard(commands, set(), [probe])(probe)
    assert guard(commands, set(), [])(CommandProbe(arguments=("a/b", "a..b")))
