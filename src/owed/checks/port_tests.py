"""In a port's contract, a test that calls the program by name must reach the rebuild."""

import os
import shlex
from collections.abc import Callable
from shutil import which

from msgspec.structs import replace

from owed.errors import OwedError
from owed.languages.runners import registry
from owed.languages.runners.protocol import Answers
from owed.model.contract import Contract, RunnerName
from owed.model.facts import Record
from owed.ports.cases import program_of
from owed.ports.prebuilt import outdated
from owed.repo.tree import Tree

_Found = dict[RunnerName, Answers]
# The depth ends a rebuild that only calls the program's name, and so itself.
_LAUNCHER = """#!/bin/sh
: >>{mark}
[ ${{#OWED_DEPTH}} -lt 20 ] || {{ echo 'owed: the rebuild calls itself without end' >&2; exit 126; }}
export OWED_DEPTH=x$OWED_DEPTH
exec {command} "$@"
"""


def on_the_rebuild(tree: Tree, contract: Contract, run: Callable[[Tree], _Found]) -> _Found:
    path = tree.env.get("PATH", os.defpath)
    rebuild = program_of(contract.settings, "rebuild", tree.root, path)
    if (
        not rebuild
        or rebuild.library
        or "/" in rebuild.name
        or "\0" in rebuild.name
        or not rebuild.name.strip(".")
    ):
        return run(tree)
    command = shlex.join([which(rebuild.argv[0], path=path) or rebuild.argv[0], *rebuild.argv[1:]])
    with registry.scratch_folder() as folder:
        launcher, mark = folder / rebuild.name, folder / f"{rebuild.name}.started"
        try:
            launcher.write_bytes(os.fsencode(_LAUNCHER.format(mark=shlex.quote(str(mark)), command=command)))
            launcher.chmod(0o755)
        except OSError as error:
            raise OwedError("cannot-start", f"cannot write {launcher}: {error.strerror}.") from None
        found = run(tree.with_variables({"PATH": f"{folder}{os.pathsep}{path}"}))
        if not mark.exists():
            return found
    if not (contract.settings.build or tree.is_copy) and (old := outdated(tree, contract, rebuild)):
        reason = f"{old}: build it again, or add `build:` to {contract.path}"
        return _overruled(found, lambda each: replace(each, outcome="broken", reason=reason))
    if not which(rebuild.name, path=path):
        return found
    # A test that holds the rebuild against the original has just compared the rebuild with itself.
    failed = {
        record.name: record
        for answers in run(tree).values()
        for records in answers.records.values()
        for record in records
        if record.outcome == "failed"
    }
    return _overruled(found, lambda each: failed.get(each.name, each))


def _overruled(found: _Found, change: Callable[[Record], Record]) -> _Found:
    """With each pass put through `change`."""
    return {
        runner: replace(
            answers,
            records={
                query: [change(each) if each.outcome == "passed" else each for each in records]
                for query, records in answers.records.items()
            },
        )
        for runner, answers in found.items()
    }
