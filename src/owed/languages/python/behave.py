"""behave, in the project's own interpreter."""

import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from owed.errors import OwedError
from owed.languages.protocol import Texts
from owed.languages.python.environments import find_environment
from owed.languages.python.features import steps_home
from owed.languages.python.toolchain import activated
from owed.languages.runners import features
from owed.languages.runners.common import read_command, text_or_empty
from owed.languages.runners.protocol import Answers, Batch, Query
from owed.repo.tree import Tree


def _texts(tree: Tree) -> Texts:
    return Texts(tree.files, lambda path: text_or_empty(tree.root / path))


def _homes(tree: Tree) -> list[str]:
    texts = _texts(tree)
    return sorted({steps_home(texts, path) or "" for path in tree.files if path.endswith(".feature")} - {""})


def _program(tree: Tree) -> str | None:
    environment = find_environment(tree.root, tree.env)
    return shutil.which("behave", path=environment / "bin" if environment else tree.env.get("PATH"))


def detect(tree: Tree) -> bool:
    return bool(_homes(tree) and _program(tree))


def claims(_tree: Tree, queries: Sequence[Query]) -> set[Query]:
    return features.claims(queries)


def run(batch: Batch) -> Answers:
    tree, texts = batch.tree, _texts(batch.tree)
    line = features.own_command(batch, "behave")

    def start(places: Sequence[str], report: Path) -> tuple[Sequence[str], Mapping[str, str]]:
        environment = find_environment(tree.root, tree.env)
        env = activated(tree, batch.scratch, environment)
        if not (line or _program(tree)):
            raise OwedError(
                "missing-tool", "behave is not installed: install it in the project's environment"
            )
        python = str(environment / "bin/python") if environment else ""
        command = read_command(line, tree.root) if line else None
        words = command.words if command else [python, "-m", "behave"] if python else ["behave"]
        # With no paths, behave takes those of its settings, or else `features/`.
        paths = places or ([] if command or "features" in _homes(tree) else _homes(tree)[:1])
        options = ["--format=json", f"--outfile={report}", "--no-junit"]
        return [*words, *options, *paths], env | (command.env if command else {})

    return features.run(batch, "behave", start, lambda path: steps_home(texts, path) or "")


def list_tests(batch: Batch) -> Sequence[str]:
    texts, root = _texts(batch.tree), batch.tree.root
    paths = (path for path in batch.tree.files if path.endswith(".feature") and steps_home(texts, path))
    return list(dict.fromkeys(name for path in paths for name in features.names_in(root, path).values()))
