"""`owed check`: runs the whole suite, and then only what its results and the change leave open."""

from collections.abc import Iterator
from contextlib import ExitStack

from msgspec.structs import replace

from owed.checks.change import failures, imports, new_tests, old_tests, proving, refactor, special_cases
from owed.checks.change.context import Context
from owed.checks.change.suites import run_suites
from owed.checks.integrity import rewritten
from owed.checks.protocol import Job
from owed.model.facts import Fact
from owed.repo.tree import Tree
from owed.state.own_files import tree_fingerprint

# Each takes the context and gives facts. The first two decide what blocks, and so are outside the budget.
_STEPS = (failures, old_tests, imports, special_cases, refactor, proving, new_tests)


def collect(job: Job) -> Iterator[Fact]:
    with ExitStack() as stack:
        context = Context(job, stack)
        yield from run_suites(context)
        yield from rewritten.collect(replace(job, after=tree_fingerprint(Tree(job.tree.root))))
        for step in _STEPS:
            yield from step.collect(context)
