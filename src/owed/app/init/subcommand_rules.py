"""For a program with subcommands: a rule for each one that the search got to work."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from owed.app.ports.explore import free_name, kind_by_outcome
from owed.model.contract import Case, Scenario
from owed.ports.coverage import measuring
from owed.ports.coverage.growing import grown, guard
from owed.ports.coverage.search import Budget, Find, Search, works
from owed.ports.documented.subcommands import Subcommand, called
from owed.ports.guessing import runner
from owed.ports.kinds.command.probes import CommandProbe
from owed.ports.kinds.command.surface import surface_points
from owed.ports.model import Program, Terms
from owed.ports.variation.probe import trial_of

_FLAGS_TRIED = 6
_WRONG = "--no-such-option"
_NAMES = {"positive": "works", "negative": "fails", "malformed": "refuses a wrong command line"}


class Drafted(Struct, frozen=True):
    scenarios: dict[Subcommand, list[Scenario]]
    env: tuple[tuple[str, str], ...]
    runs: int


def draft_subcommands(
    original: Program,
    commands: Sequence[Subcommand],
    source: Path | None,
    *,
    seconds: float,
    sandboxed: bool,
    progress: Callable[[str], None],
) -> Drafted:
    start, points = CommandProbe(arguments=(_WRONG,)), surface_points(commands)
    if source:
        run = runner(sandboxed=sandboxed, jobs=None, progress=progress)
        original, code = measuring.metered(original, source, [trial_of(start, original.name)], run)
        points += code
    with Search(
        original,
        commands,
        points,
        (),
        terms={"": Terms()},
        allows=guard(commands, frozenset(), ()),
        budget=Budget(seconds=seconds),
        sandboxed=sandboxed,
        jobs=None,
        progress=lambda search: progress(f"{original.name}: {search.runs:,} calls tried"),
    ) as search:
        finds: dict[Subcommand, list[Find]] = defaultdict(list)
        for each in grown(search, [start], 0, most_flags=_FLAGS_TRIED if commands[1:] else len(points)):
            # An empty program would pass a call that succeeds in silence.
            if works(each.seen) or each.seen.exit:
                finds[called(each.probe.arguments, commands)[-1][0]].append(each)
        working = {each: finds[each] for each in commands if any(works(find.seen) for find in finds[each])}
        wrong = {
            replace(own[0].probe, arguments=(*command.words, _WRONG)): command
            for command, own in working.items()
        }
        for each in search.stable([each for each in search.evaluated(list(wrong), 0) if each.seen.exit]):
            working[wrong[each.probe]].append(each)
    env = next((own[0].probe.setup.env for own in working.values()), ())
    scenarios = {command: _scenarios(search, command, own, env) for command, own in working.items()}
    return Drafted(scenarios, env, search.runs)


def _scenarios(
    search: Search, command: Subcommand, finds: Sequence[Find], env: tuple[tuple[str, str], ...]
) -> list[Scenario]:
    blank, name = Scenario(name="", line=0, end_line=0), search.original.name
    groups: dict[Scenario, list[Case]] = defaultdict(list)
    for each in sorted(finds, key=lambda each: (not works(each.seen), each.probe.size())):
        setup = each.probe.setup
        kind = "malformed" if _WRONG in each.probe.arguments else kind_by_outcome(each.seen, blank)
        own = tuple(pair for pair in setup.env if pair not in env)
        shared = replace(blank, kind=kind, setup=setup.setup, env=own, ignore=search.ignored(each))
        groups[shared] += each.probe.cases(name)
    scenarios: list[Scenario] = []
    for shared, cases in groups.items():
        title = free_name(
            " ".join((name, *command.words, _NAMES[shared.kind])), [it.name for it in scenarios]
        )
        scenarios.append(replace(shared, name=title, cases=tuple(dict.fromkeys(cases))))
    return scenarios
