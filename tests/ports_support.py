"""A port of one shell script by another."""

from support import SPEC

EVIDENCE = "specs/task.evidence.jsonl"


def script(project, path, text):
    project.write(path, f"#!/bin/sh\n{text}\n").chmod(0o755)


def port(project, lines, *, old='cat "$1"', files=None, status=0):
    """Records one scenario, `alike`. The rebuild starts out as good as the original."""
    script(project, "old", old)
    script(project, "new", f"{old}\n# rebuilt")
    for name, content in (files or {}).items():
        project.write(f"specs/corpus/{name}.txt", content.encode())
    front = "original: ./old\nrebuild: ./new\nprogram: tool\nledger: report"
    project.spec(f"## Completion Criteria\n\nScenario: alike\n{lines}\n", front)
    run = project.owed("record", SPEC)
    assert run.code == status, run
    return run
