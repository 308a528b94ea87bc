"""Builds a program, and runs trials on it, several at once."""

import os
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from owed.ports.kinds import captured
from owed.ports.launcher import Launcher, install
from owed.ports.model import Capture, Program, Trial
from owed.ports.workspace import Workspace, remove
from owed.process.workers import in_order

if TYPE_CHECKING:
    from owed.ports.sandbox import Sandbox


from owed import process
from owed.languages.runners import builds
from owed.repo.tree import Tree


def capture_all(
    runs: Sequence[tuple[Program, Trial]],
    *,
    jobs: int | None,
    progress: Callable[[int, int], None] | None = None,
    sandbox: "Sandbox | None" = None,
) -> Iterator[Capture]:
    """One capture for each run, in order. `progress` is told how many are done, and of how many."""
    if not runs:
        return
    if any(program.library for program, _ in runs):
        from owed.ports.library.serving import call_all

        yield from call_all(runs, sandbox, progress)
        return
    with installed(dict.fromkeys(program for program, _ in runs)) as (folder, launchers):
        runner = None
        if sandbox:
            from owed.ports.sandbox.outside import SandboxedRunner

            runner = SandboxedRunner(sandbox, folder, launchers.values())

        backlog: list[Workspace] = []

        def capture(index: int) -> Capture:
            program, trial = runs[index]
            # Of one length, so that a column that holds the path is always as wide.
            root = f"{folder}/{index:07}"
            if runner:
                return runner.capture(launchers[program], trial, root)
            with Workspace(launchers[program], trial, root, backlog=backlog) as workspace:
                return captured(workspace, trial)

        with closing(in_order(capture, len(runs), jobs=jobs or cores())) as captures:
            for done, each in enumerate(captures, 1):
                if progress:
                    progress(done, len(runs))
                if done < len(runs):
                    yield each
    # Only now, because a caller that has its last capture need not ask again.
    yield each


@contextmanager
def installed(programs: Iterable[Program]) -> Iterator[tuple[Path, dict[Program, Launcher]]]:
    """A temporary folder for workspaces, with a launcher in it for each program."""
    folder = Path(tempfile.mkdtemp(prefix="owed-")).resolve()
    try:
        yield folder, {each: install(each, folder / f"p{number:04}") for number, each in enumerate(programs)}
    finally:
        remove(str(folder))


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def build(command: str, tree: Tree, progress: Callable[[str], None]) -> process.Finished:
    progress(f"building: {command}")
    return builds.build(command, tree)
