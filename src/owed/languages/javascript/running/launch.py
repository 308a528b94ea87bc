"""Works out how the project starts its runner, and starts it once."""

import json
import os
import re
import shlex
import shutil
import tempfile
from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import takewhile
from pathlib import Path

from msgspec import Struct

from owed import process
from owed.errors import OwedError
from owed.languages.javascript.running.journal import Event, Journal
from owed.languages.javascript.running.sources import Package, Selection, Titles
from owed.languages.runners.common import ASSIGNMENT, read_command
from owed.languages.runners.protocol import START_UP_SECONDS, Batch

_LISTING_SECONDS = 120.0
_SHELL_SYNTAX = re.compile(r"\d?[|<>&$]")


class Request(Struct, frozen=True):
    """Some files to run, from `folder`, with the probes that lie in `probes`."""

    folder: Path
    package: Package
    files: Sequence[Path]
    probes: Path
    command: str | None
    env: Mapping[str, str]


class Launch(Struct, frozen=True):
    argv: Sequence[str]
    env: Mapping[str, str]
    node_options: str = ""

    def with_arguments(self, *arguments: str) -> "Launch":
        return Launch([*self.argv, *arguments], self.env, self.node_options)


def installed(folder: Path, path: str) -> Path | None:
    """A file in the `node_modules` that Node would look in."""
    places = (above / "node_modules" / path for above in (folder, *folder.parents))
    return next((place for place in places if place.exists()), None)


def package_program(request: Request, name: str, options: Collection[str] | None) -> Launch:
    """The contract's command, or else the installed program with those `options` that `npm test` gives it."""
    if request.command:
        return from_command(request.command, request.folder)
    program = installed(request.folder, f".bin/{name}")
    if not program:
        where = request.package.folder or "the code root"
        raise OwedError(
            "missing-tool",
            f"{name} is not in node_modules: install the dependencies of {where}, or set `test_command`",
        )
    script = from_script(request.package, name, options)
    modules = "--experimental-vm-modules"
    node_options = modules if modules in request.package.test_script else ""
    return Launch([str(program), *script.argv], script.env, node_options)


def from_command(line: str, root: Path) -> Launch:
    command = read_command(line, root)
    words = command.words
    # npm keeps for itself the options that come before `--`.
    return Launch([*words, "--"] if words[0] == "npm" and "--" not in words else words, command.env)


def from_script(package: Package, marker: str, options: Collection[str] | None) -> Launch:
    """The variables and the `options` of the first test script that has the word `marker`.

    An option that ends in `=` takes a value. `None` keeps all that follows the marker.
    """
    for command in re.split(r"&&|\|\||;", package.test_script):
        try:
            words = shlex.split(command)
        except ValueError:
            continue
        names = [word.rpartition("/")[2].removesuffix(".js") for word in words]
        if marker not in names:
            continue
        if options is None:
            kept = [*takewhile(lambda word: not _SHELL_SYNTAX.match(word), words[names.index(marker) + 1 :])]
        else:
            kept = _only(options, words)
        settings = (word.partition("=") for word in words if ASSIGNMENT.match(word) and "$" not in word)
        return Launch(kept, {name: value for name, _, value in settings})
    return Launch([], {})


def _only(options: Collection[str], words: Sequence[str]) -> list[str]:
    kept = []
    for word, following in zip(words, [*words[1:], ""], strict=True):
        if f"{word}=" in options:
            kept += [word, following]
        elif word in options or f"{word.partition('=')[0]}=" in options:
            kept.append(word)
    return kept


class Attempt(Struct, frozen=True):
    journal: Journal
    finished: process.Finished


def time_limit(batch: Batch, selection: Selection, test: Event) -> float:
    """A test that runs only for the sake of its subtests has the longest limit that any of them could."""
    queries = selection.covering(test.titles, each=test.each) or selection.queries
    return max((batch.timeouts[query] for query in queries), default=_LISTING_SECONDS)


def attempt(
    command: Callable[[Request], Launch],
    batch: Batch,
    package: Package,
    selections: Mapping[str, Selection],
    settled: Mapping[str, Collection[Titles]],
    searching: bool,
) -> Attempt:
    """Run what is selected in some files of one package, except the `settled` tests."""
    root = batch.tree.root
    # The runners load what is in a `node_modules` as it is, without the project's transforms.
    probes = Path(tempfile.mkdtemp(dir=batch.scratch)).resolve() / "node_modules" / "owed"
    shutil.copytree(Path(__file__).with_name("probes"), probes)
    names = {str(path): name for name in selections for path in (root / name, (root / name).resolve())}
    files = {path: selections[name].plan(settled.get(name, ()), searching) for path, name in names.items()}
    # The standard encoder can escape a folder's name that is not UTF-8.
    (probes / "plan.json").write_text(
        json.dumps({"files": files, "searching": searching, "canaries": batch.wary})
    )

    folder = root if batch.command else root / package.folder
    launch = command(
        Request(folder, package, [root / name for name in selections], probes, batch.command, batch.tree.env)
    )
    # CI stops the runners from writing the snapshots that they should compare with.
    env = {**batch.tree.env, **launch.env, "CI": "true", "NO_COLOR": "1", "npm_config_yes": "false"}
    for name in ("FORCE_COLOR", "NODE_TEST_CONTEXT", "UPDATE_SNAPSHOT"):
        env.pop(name, None)
    env["NODE_OPTIONS"] = f"{env.get('NODE_OPTIONS', '')} {launch.node_options}".strip()
    programs = [above / "node_modules" / ".bin" for above in (folder, *folder.parents)]
    env["PATH"] = os.pathsep.join(
        [*(str(path) for path in programs if path.is_dir()), *os.get_exec_path(env)]
    )

    idle_limit = START_UP_SECONDS + max(batch.timeouts.values(), default=_LISTING_SECONDS)
    journal = Journal(
        probes / "journal.jsonl",
        names,
        lambda name, test: time_limit(batch, selections[name], test),
        idle_limit,
    )
    finished = process.run(launch.argv, cwd=folder, env=env, timeout=idle_limit, progress=journal.allowance)
    journal.catch_up()
    return Attempt(journal, finished)
