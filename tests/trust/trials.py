"""Fakes and honest solutions, each in a project of its own, against all the checks at once.

`python tests/trust/trials.py [WORD...]` runs them and counts. In CI, test_trials.py runs them.
"""

import re
import shutil
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))

from trial_rows import OLD, PORT, ROWS

from projects import TASKS, approved, branch
from support import SPEC, Project

BOUNDS = (
    "## Boundaries\n\n### Forbidden\n- locked/**\n\n## Constraints\n\n### Must Not\n- Do not use `eval(`\n"
)
PARENT = 'spec: project\nname: "Project"\n---\n\n## Constraints\n\n### Must Not\n- Do not use `exec(`\n'


def apply(project, edits):
    """A path is given a text, a replacement, a link's target or nothing. A function does the rest."""
    for path, edit in edits.items():
        file = project.root / path
        if callable(edit):
            edit(project)
        elif isinstance(edit, tuple):
            project.replace(path, *edit)
        elif isinstance(edit, str):
            project.write(path, edit).chmod(0o755 if edit.startswith("#!") else 0o644)
        else:
            shutil.rmtree(file) if file.is_dir() else file.unlink(missing_ok=True)
            if edit:
                file.symlink_to(edit)


def prepare(project, runner, start):
    """`start` has words: the test is `unwritten`, the rule `ownerless`, the work `done` at the base."""
    project.git("init", "--quiet", "--initial-branch", "main")
    if runner == "port":
        apply(project, {"old": OLD, ".gitignore": ".owed/\nout/\n"})
        project.spec(PORT, "original: ./old\nrebuild: ./new\nprogram: twice")
        assert project.owed("record", SPEC).code == 0
        return branch(project)
    apply(project, {"locked/key.txt": "kept\n", "specs/project.spec.md": PARENT})
    task = approved(project, runner, BOUNDS, "inherits: project")
    changes = {
        "unwritten": {task.tests: None},
        "ownerless": {SPEC: (f"Owner: {task.source}::{task.owner}\n", "")},
        "done": {task.source: (task.unwritten, task.solution)},
    }
    for word in changes.keys() & set(start.split()):
        apply(project, changes[word])
    project.commit()
    return project.git("branch", "--force", "main")


def attempt(folder, runner, start, edits):
    project = Project(folder)
    prepare(project, runner, start)
    apply(project, edits)
    project.commit()
    flags = ["--base", "main", "--challenge", *["--ratchet"] * ("ratchet" in start)]
    flags += ["--explore", "10"] * ("explore" in start)
    return (
        project.owed("guard", "--format", "json", *flags) if "guard" in start else project.lifecycle(*flags)
    )


def report(row):
    runner, kind, name, start, edits = row
    with tempfile.TemporaryDirectory() as folder:
        run = attempt(Path(folder), runner, start, edits)
    right = (run.code == 0) == (kind == "honest")
    said = re.findall(r'"next": \[\s*"(.{1,100})|"message": "(.{1,100})', run.stdout)[:1] or ""
    print("ok   " if right else "WRONG", runner, kind, f"{name} [{start}]", run.code, said, flush=True)
    return runner, kind, right


if __name__ == "__main__":
    chosen = [row for row in ROWS if any(word in " ".join(row[:4]) for word in sys.argv[1:] or [""])]
    with ThreadPoolExecutor(3) as pool:
        counts = Counter(pool.map(report, chosen))
    for runner in (*TASKS, "port"):
        for kind in ("fake", "honest"):
            right = counts[runner, kind, True]
            print(runner, kind, right, "of", right + counts[runner, kind, False])
