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
from owed.languages.runners.snapshots import comparing

_LISTING_SECONDS = 120.0
_SHELL_SYNTAX = re.compile(r"\d?[|<>&]")
_VARIABLE = re.compile(r"\$(?:(\w+)|\{(\w+)(?::?-([^}]*))?\})")
# The programs in front of a runner that change how its tests load.
_WRAPPERS = ("node", "dotenv", "dotenvx", "env-cmd")
_TEST_FILES = re.compile(r"\*|\.(?:test|spec)\.\w+$")
_TAKES_PATHS = re.compile(
    r"-r|--(?:require|import|projects)|.*(?:root|dir|path|pattern|match|regex).*", re.IGNORECASE
)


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


def package_program(request: Request, name: str, dropped: str | None) -> Launch:
    """The contract's command, or else the installed program as `npm test` starts it."""
    if request.command:
        return from_command(request.command, request.folder)
    program = installed(request.folder, f".bin/{name}")
    if not program:
        where = request.package.folder or "the code root"
        raise OwedError(
            "missing-tool",
            f"{name} is not in node_modules: install the dependencies of {where}, or set `test_command`",
        )
    script = from_script(request, name, dropped)
    first = next((at for at, word in enumerate(script.before) if word in _WRAPPERS), None)
    start = [str(program)] if first is None else script.before[first:]
    modules = "--experimental-vm-modules"
    node_options = modules if modules in request.package.test_script else ""
    return Launch([*start, *script.options], script.env, node_options)


def from_command(line: str, root: Path) -> Launch:
    command = read_command(line, root)
    words = command.words
    # npm keeps for itself the options that come before `--`.
    return Launch([*words, "--"] if words[0] == "npm" and "--" not in words else words, command.env)


class Script(Struct, frozen=True):
    before: Sequence[str] = ()
    """The words up to the runner's own."""
    options: Sequence[str] = ()
    env: Mapping[str, str] = {}


def from_script(request: Request, marker: str, dropped: str | None) -> Script:
    """The first test command that has the word `marker`.

    It loses its files, and the options that match `dropped`. `None` keeps all that follows the marker.
    """
    exported: dict[str, str] = {}
    for command in re.split(r"&&|\|\||;", request.package.test_script):
        try:
            words = [_expanded(word, {**request.env, **exported}) for word in shlex.split(command)]
        except ValueError:
            continue
        words = [*takewhile(lambda word: not _SHELL_SYNTAX.match(word), filter(None, words))]
        names = [word.rpartition("/")[2].removesuffix(".js") for word in words]
        end = names.index(marker) + 1 if marker in names else len(words)
        settings = (word.partition("=") for word in words[:end] if ASSIGNMENT.match(word) and "$" not in word)
        env = exported | {name: value for name, _, value in settings}
        if marker in names:
            after = words[end:] if dropped is None else options_in(words[end:], dropped, request.folder)
            return Script(words[:end], after, env)
        if words[:1] == ["export"]:
            exported = env
    return Script()


def _expanded(word: str, env: Mapping[str, str]) -> str:
    return _VARIABLE.sub(lambda found: env.get(found[1] or found[2]) or found[3] or "", word)


def options_in(words: Sequence[str], dropped: str, folder: Path) -> list[str]:
    """Each with its values. What follows one and looks like a choice of tests is not a value."""
    kept, option = [], ""
    for word in words:
        if word.startswith("-"):
            name, has_value, _ = word.partition("=")
            plain = name.removeprefix("--no-").replace("-", "")
            if word == "--" or re.fullmatch(dropped, plain, re.IGNORECASE if word.startswith("--") else 0):
                option = ""
                continue
            option = "" if has_value else name
        elif not option or (
            not _TAKES_PATHS.fullmatch(option) and (_TEST_FILES.search(word) or os.path.isdir(folder / word))  # noqa: PTH112
        ):
            option = ""
            continue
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
    env = comparing({**batch.tree.env, **launch.env}) | {"CI": "true", "npm_config_yes": "false"}
    for name in ("FORCE_COLOR", "NODE_TEST_CONTEXT"):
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
