"""One start of a runner."""

import json
import os
import shutil
import tempfile
from collections.abc import Collection, Mapping
from pathlib import Path

from msgspec import Struct

from owed import process
from owed.languages.javascript.running.journal import Event, Journal
from owed.languages.javascript.running.launch import Request, Tool
from owed.languages.javascript.running.names import Selection, Titles
from owed.languages.javascript.running.sources import Package
from owed.languages.runners.protocol import START_UP_SECONDS, Batch

_LISTING_SECONDS = 120.0


class Attempt(Struct, frozen=True):
    journal: Journal
    finished: process.Finished


def time_limit(batch: Batch, selection: Selection, test: Event) -> float:
    """A test that runs only for the sake of its subtests has the longest limit that any of them could."""
    queries = selection.covering(test.titles, each=test.each) or selection.queries
    return max((batch.timeouts[query] for query in queries), default=_LISTING_SECONDS)


def attempt(
    tool: Tool,
    batch: Batch,
    package: Package,
    selections: Mapping[str, Selection],
    settled: Mapping[str, Collection[Titles]],
    *,
    searching: bool,
) -> Attempt:
    """Run what is selected in some files of one package, but for the `settled` tests."""
    root = batch.tree.root
    # The runners load what is in a `node_modules` as it is, without the project's transforms.
    probes = Path(tempfile.mkdtemp(dir=batch.scratch)).resolve() / "node_modules" / "owed"
    shutil.copytree(Path(__file__).with_name("probes"), probes)
    names = {str(path): name for name in selections for path in (root / name, (root / name).resolve())}
    files = {
        path: {
            "name": name,
            "selectors": selections[name].selectors,
            "templates": selections[name].templates,
            "settled": list(settled.get(name, ())),
        }
        for path, name in names.items()
    }
    # The standard encoder can escape a folder's name that is not UTF-8.
    (probes / "plan.json").write_text(
        json.dumps({"files": files, "searching": searching, "wary": batch.wary})
    )

    folder = root if batch.command else root / package.folder
    launch = tool.launch(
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

    patience = START_UP_SECONDS + max(batch.timeouts.values(), default=_LISTING_SECONDS)
    journal = Journal(
        probes / "journal.jsonl",
        names,
        lambda name, test: time_limit(batch, selections[name], test),
        patience,
    )
    finished = process.run(launch.argv, cwd=folder, env=env, timeout=patience, progress=journal.allowance)
    journal.catch_up()
    return Attempt(journal, finished)
