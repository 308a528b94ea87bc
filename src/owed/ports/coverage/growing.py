"""The steps of a search for cases that reach more, which `explore --grow` and `init --original` share."""

import re
from collections.abc import Callable, Sequence, Set
from random import Random

from msgspec.structs import replace

from owed.model.coverage import Point
from owed.ports.coverage.mutating import Mutator
from owed.ports.coverage.search import BATCH, Find, Search, works
from owed.ports.coverage.subcommand_calls import call_subcommands, call_with_flags, fixed_identity
from owed.ports.documented.subcommands import Subcommand, called
from owed.ports.kinds.command.probes import CommandProbe
from owed.ports.kinds.command.surface import point_of, without_each_flag
from owed.ports.variation.probe import Probe

_LEADS_OUT = re.compile(r"(?:^|=|^-\w)[/~]|(?:^|[/=])\.\.(?:/|$)|://")


def grown(search: Search, seeds: Sequence[Probe], seed: int, *, most_flags: int | None = None) -> list[Find]:
    has_code = search.original.meter is not None
    started = [each for at in range(0, len(seeds), BATCH) for each in search.offer(seeds[at : at + BATCH])]
    if first := next((each for each in seeds if isinstance(each, CommandProbe)), None):
        env = tuple(sorted(dict((*fixed_identity(search.original), *first.setup.env)).items()))
        empty = CommandProbe(scenario=first.scenario, setup=replace(first.setup, env=env, setup=()))
        call_subcommands(search, empty, 0.35 if has_code else 0.6)
        working = [
            each.probe for each in (*started, *search.finds) if works(each.seen) and each.probe.takes_flags
        ]
        call_with_flags(search, working, 0.45 if has_code else 0.8, most_flags)
    if (started or search.finds) and (has_code or (most_flags is None and search.missed())):
        Mutator(search, started, Random(seed)).run(0.85)
    return search.chosen()


def guard(
    commands: Sequence[Subcommand], closed: Set[Point], seeds: Sequence[Probe]
) -> Callable[[Probe], bool]:
    """Whether a probe is in scope, and keeps to its folder: a case that is added runs with no sandbox."""
    given = {word for each in seeds for word in _words(each)}

    def allows(probe: Probe) -> bool:
        if not probe.takes_flags:
            return True
        if any(_LEADS_OUT.search(word) or "\0" in word for word in _words(probe) if word not in given):
            return False
        chain = called(probe.arguments, commands)
        used = (point for point, _ in without_each_flag(probe.arguments, chain))
        return closed.isdisjoint((*used, *(point_of(command) for command, _ in chain)))

    return allows


def _words(probe: Probe) -> list[str]:
    variables = probe.variables if isinstance(probe, CommandProbe) else ()
    return [*probe.arguments, *(value for _, value in variables), *(name for name, _ in probe.files)]
