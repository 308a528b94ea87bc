"""Go: tests are found in the source, and judged from the events of `go test -json`."""

from collections.abc import Sequence

from owed.errors import OwedError
from owed.languages.go.gotest.canary import obstacle
from owed.languages.go.gotest.execute import execute
from owed.languages.go.gotest.records import records_for
from owed.languages.go.gotest.selection import Selection
from owed.languages.go.gotest.sources import find_tests
from owed.languages.runners.endings import broken
from owed.languages.runners.protocol import Answers, Batch, Query, Record
from owed.repo.tree import Tree


def detect(tree: Tree) -> bool:
    return any(path.endswith("_test.go") or path.rpartition("/")[2] == "go.mod" for path in tree.files)


def claims(tree: Tree, queries: Sequence[Query]) -> set[Query]:
    return {query for found in Selection(tree, find_tests(tree), queries).units.values() for query in found}


def run(batch: Batch) -> Answers:
    tests = find_tests(batch.tree)
    selection = Selection(batch.tree, tests, list(batch.timeouts))
    limits = {unit: max(batch.timeouts[query] for query in found) for unit, found in selection.units.items()}
    try:
        attempts = execute(batch, tests, limits)
    except OwedError as error:
        return Answers({query: [broken("go", error.message)] for query in batch.timeouts})

    records: dict[Query, dict[Record, None]] = {query: {} for query in batch.timeouts}
    left_out: dict[Query, list[Record]] = {}
    known = dict.fromkeys(test.id for test in tests)
    for unit, queries in selection.units.items():
        attempt, test = attempts[unit], unit.test
        names = attempt.events.family(test.name)
        known.update(dict.fromkeys(test.package.test_id(name) for name in names))
        covering = {name: selection.covering(test, name) for name in names}
        for query in queries:
            covered = [name for name in names if query in covering[name]]
            found = records_for(unit, attempt, covered, is_guess=(unit, query) in selection.guesses)
            if test.is_conditional and not names and found and found[0].outcome == "skipped":
                left_out.setdefault(query, []).extend(found)
            else:
                records[query].update(dict.fromkeys(found))
    # A test for another platform does not count against a selector that covers some for this one.
    answered = {query: [*found] or left_out.get(query, []) for query, found in records.items()}
    return Answers(answered, [*known], obstacle(batch))


def list_tests(batch: Batch) -> Sequence[str]:
    return list(dict.fromkeys(test.id for test in find_tests(batch.tree)))
