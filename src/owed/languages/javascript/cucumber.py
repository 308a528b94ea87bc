"""cucumber-js, started from the code root as the project's own script starts it."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from owed.languages.javascript.running.launch import Request, installed, package_program
from owed.languages.javascript.running.sources import Package
from owed.languages.protocol import FeatureTests, Texts
from owed.languages.runners import features
from owed.languages.runners.common import from_json, text_or_empty
from owed.languages.runners.protocol import Answers, Batch, Query
from owed.model.contract import Scenario
from owed.repo.tree import Tree

_NAME = "cucumber-js"
_PACKAGE = re.compile(r'"@cucumber/cucumber"\s*:')


class _Manifest(Struct):
    scripts: dict[str, str] = {}


def feature_tests(texts: Texts, path: str, scenarios: Sequence[Scenario]) -> FeatureTests | None:
    is_used = "package.json" in texts.paths and _PACKAGE.search(texts.read("package.json"))
    return features.by_place(_NAME, path, scenarios) if is_used else None


def detect(tree: Tree) -> bool:
    is_used = _PACKAGE.search(text_or_empty(tree.root / "package.json"))
    has_features = any(path.endswith(".feature") for path in tree.files)
    return bool(is_used and has_features and installed(tree.root, f".bin/{_NAME}"))


def claims(_tree: Tree, queries: Sequence[Query]) -> set[Query]:
    return features.claims(queries)


def run(batch: Batch) -> Answers:
    tree = batch.tree
    manifest = from_json(text_or_empty(tree.root / "package.json"), _Manifest) or _Manifest()
    scripts = [manifest.scripts.get("test", ""), *manifest.scripts.values()]
    package = Package("", test_script=next((each for each in scripts if _NAME in each), ""))

    def start(places: Sequence[str], report: Path) -> tuple[Sequence[str], Mapping[str, str]]:
        request = Request(tree.root, package, (), batch.scratch, features.own_command(batch, _NAME), tree.env)
        launch = package_program(request, _NAME, None)
        return [*launch.argv, f'--format=json:"{report}"', *places], {**tree.env, **launch.env}

    return features.run(batch, _NAME, start)


def list_tests(batch: Batch) -> Sequence[str]:
    found = (
        features.names_in(batch.tree.root, path) for path in batch.tree.files if path.endswith(".feature")
    )
    return list(dict.fromkeys(name for names in found for name in names.values()))
