"""What `npm test` runs before the runner: the `pretest` script, and the builds that `test` starts with."""

import os
import re
from itertools import takewhile

from msgspec import Struct

from owed.languages.runners.builds import build_failure
from owed.languages.runners.common import from_json, text_or_empty
from owed.model.facts import Record
from owed.repo.tree import Tree

_BUILD = re.compile(r"(?:npm|pnpm|yarn) (?:run )?(?:-s )?(?:build|compile)\b|(?:npx )?tsc\b(?!.*--noEmit)")


class _Manifest(Struct, frozen=True):
    scripts: dict[str, object] = {}


def pretest_failure(tree: Tree, package: str) -> Record | None:
    folder = tree.root / package
    scripts = (from_json(text_or_empty(folder / "package.json"), _Manifest) or _Manifest()).scripts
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
