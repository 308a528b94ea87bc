"""What `npm test` runs before the runner: the `pretest` script, and the builds that `test` starts with."""

import os
import re
from itertools import takewhile
from pathlib import Path

from msgspec import Struct

from owed.languages.runners.builds import build_failure
from owed.languages.runners.common import from_json, text_or_empty
from owed.model.facts import Record
from owed.repo.tree import Tree

_BUILD = re.compile(r"(?:npm|pnpm|yarn) (?:run )?(?:-s )?(?:build|compile)\b|(?:npx )?tsc\b(?!.*--noEmit)")


class _Manifest(Struct, frozen=True):
    scripts: dict[str, object] = {}
    workspaces: object = None


def pretest_failure(tree: Tree, package: str) -> Record | None:
    """The root of a workspace goes first: it builds the packages that others import."""
    above = ("/".join(package.split("/")[:depth]) for depth in range(package.count("/") + bool(package)))
    roots = (each for each in above if _is_workspace(tree.root / each))
    return next(filter(None, (_failure(tree, each) for each in (*roots, package))), None)


def _manifest(folder: Path) -> _Manifest:
    return from_json(text_or_empty(folder / "package.json"), _Manifest) or _Manifest()


def _is_workspace(folder: Path) -> bool:
    return (folder / "pnpm-workspace.yaml").is_file() or bool(_manifest(folder).workspaces)


def _failure(tree: Tree, package: str) -> Record | None:
    folder = tree.root / package
    scripts = _manifest(folder).scripts
    steps = [step.strip() for step in str(scripts.get("test", "")).split("&&")][:-1]
    # A build may rely on the steps before it, such as one that empties its folder.
    after_build = len([*takewhile(lambda step: not _BUILD.match(step), reversed(steps))])
    commands = ["npm run pretest"] * bool(scripts.get("pretest")) + steps[: len(steps) - after_build]
    if not commands:
        return None
    programs = (str(above / "node_modules/.bin") for above in (folder, *folder.parents))
    path = os.pathsep.join([*programs, *os.get_exec_path(tree.env)])
    env = {**tree.env, "PATH": path, "npm_config_update_notifier": "false", "npm_config_yes": "false"}
    return build_failure(" && ".join(commands), tree, package=package, env=env)
