"""For each test that did not pass: what it does when tried again, and what it did at the base."""

import re
from collections.abc import Collection, Iterator, Sequence

from msgspec.structs import replace

from owed.checks.change.context import Context
from owed.checks.inputs import toolchain_digest
from owed.evidence.canonical import digest
from owed.languages.protocol import language_for
from owed.languages.syntax.declared_tests import DeclaredTest, declared_tests
from owed.languages.syntax.model import spliced
from owed.model.essence import essence
from owed.model.facts import Outcome, Record, TestNotPassed, worst
from owed.phrases import count

_RETRIES = 2
# The runner, and not the test, gave these reasons.
_LEFT_OUT = re.compile(r"deselected by|build constraints|could not import")


def collect(context: Context) -> Iterator[TestNotPassed]:
    records = {name: each for name, each in context.records.items() if each.outcome != "passed"}
    failing = [name for name, each in records.items() if each.outcome != "skipped"]
    at_base = outcomes_at_base(
        context, [name for name in records if not _was_skipped(context, records[name])]
    )
    suspects = [name for name in failing if at_base[name] != "failed"]
    alone = _passing_alone(context, suspects)
    in_suite = _failing_in_suite(context, alone)
    for runner in {context.runner_of[name] for name in in_suite}:
        then = context.run_whole(runner, context.base).get(runner, {})
        at_base |= {name: then[name].outcome for name in in_suite if name in then}
    for name, record in records.items():
        is_skipped, outcome = record.outcome == "skipped", at_base.get(name, "skipped")
        is_moved = is_skipped and outcome is None and _is_old(context, name)
        yield TestNotPassed(
            record=replace(record, output=""),
            passed_again=name in alone and name not in in_suite,
            only_in_suite=name in in_suite,
            at_base="skipped" if is_moved else outcome,
            is_conditional=is_skipped and outcome != "skipped" and _is_conditional(context, record),
        )


def _passing_alone(context: Context, names: Sequence[str]) -> set[str]:
    passing: set[str] = set()
    for attempt in range(_RETRIES):
        # A hang is waited for twice, and no more.
        left = [
            name for name in names if not (attempt and context.records[name].cause in ("timeout", "build"))
        ]
        if left := [name for name in left if name not in passing]:
            context.job.progress(f"trying {count(len(left), 'failing test')} again")
            again = context.run(left)
            passing.update(name for name in left if again[name] and worst(again[name]).outcome == "passed")
    return passing


def _failing_in_suite(context: Context, names: Collection[str]) -> set[str]:
    """One test may break another, so a pass alone does not show that a test is flaky."""
    failing: set[str] = set()
    for runner in {context.runner_of[name] for name in names}:
        context.job.progress("running the tests again")
        again = context.run_whole(runner).get(runner, {})
        failing.update(name for name in names if name in again and again[name].outcome != "passed")
    return failing


def outcomes_at_base(context: Context, names: Collection[str]) -> dict[str, Outcome | None]:
    """`None` for a test that the base lacks. What was run is kept for this commit and toolchain."""
    if not names:
        return {}
    job = context.job
    key, inputs = f"base {job.base}", digest([toolchain_digest(job), essence(job.project)])
    saved = None if job.options.fresh else job.store.read("facts", key, tuple[str, dict[str, Outcome | None]])
    known = saved[1] if saved and saved[0] == inputs else {}
    if asked := [name for name in names if name not in known]:
        job.progress(f"running {count(len(asked), 'test')} at the base")
        known |= _run_at_base(context, asked)
        job.store.write(
            "facts", key, (inputs, {name: each for name, each in known.items() if each != "broken"})
        )
    return {name: known[name] for name in names}


def _run_at_base(context: Context, names: Sequence[str]) -> dict[str, Outcome | None]:
    then = {name: _former_name(context, name) for name in names}
    context.runner_of |= {old: context.runner_of[name] for name, old in then.items()}
    records = context.run(set(then.values()), context.base)
    found = {name: _outcome(old, records[old]) for name, old in then.items()}
    # What stands for a whole run or build has a name that selects nothing.
    errors = [name for name in names if not found[name] and _is_error(context.records.get(name))]
    for runner in {context.runner_of[name] for name in errors}:
        whole = context.run_whole(runner, context.base).get(runner, {})
        found |= {name: whole[name].outcome for name in errors if name in whole}
    return found


def _is_error(record: Record | None) -> bool:
    return bool(
        record and record.outcome == "broken" and not (record.file and record.name.startswith(record.file))
    )


def _former_name(context: Context, name: str) -> str:
    moved = (old + name[len(new) :] for old, new in context.versions.renamed.items() if name.startswith(new))
    return next(moved, name)


def _outcome(name: str, records: Sequence[Record]) -> Outcome | None:
    """A file that does not load now passed at the base if any of its tests did."""
    if any(each.name != name and each.outcome == "passed" for each in records):
        return "passed"
    return worst(records).outcome if records else None


def _is_marked(test: DeclaredTest) -> bool:
    """Whether it is skipped whatever the platform or the code."""
    skips = language_for(test.path).skips
    has_condition = re.search(r"xfail\((?!\s*(?:reason|strict|raises|\)))", test.text)
    return bool(skips and skips.without_marks(test.text) != test.text and not has_condition)


def _was_skipped(context: Context, record: Record) -> bool:
    """Known without running the base: its mark is in a file that did not change."""
    if record.outcome != "skipped" or record.file in (None, *context.versions.changed):
        return False
    tests = context.reader.find(record.name)
    return bool(tests) and all(_is_marked(test) and test.path == record.file for test in tests)


def _is_old(context: Context, name: str) -> bool:
    tests, old = context.reader.find(name), {test.content for test in context.tests_then}
    # A new case of a table, or of a class that inherits the test, is skipped as its siblings were.
    return bool(tests) and all(test.content in old or test not in context.tests_now for test in tests)


def _is_conditional(context: Context, record: Record) -> bool:
    if _LEFT_OUT.search(record.reason):
        return True
    tests = context.reader.find(record.name)
    path = tests[0].path if tests else record.file
    if not path or path not in context.subjects.sources.paths or not (skips := language_for(path).skips):
        return False
    source = context.subjects.sources[path]
    # Marks on its file, class or suite count too, but not those of other tests.
    around = spliced(source.text, ((test.span, "") for test in declared_tests(path, source.text)))
    marks = re.findall(r"(?im)^.*(?:skip|xfail).*(?:\n.*){0,2}", around)
    code = "\n".join([*map(context.reader.code_of, tests), *marks])
    if named := set(re.findall(r"\w+", "\n".join(marks))):
        code += "\n".join(
            each.text for each in source.definitions if each.kind == "other" and each.names[0] in named
        )
    return not any(map(_is_marked, tests)) and bool(re.search(skips.condition, code))
