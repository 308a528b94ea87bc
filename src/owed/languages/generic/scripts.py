"""The files that a test command starts or preloads, and those that these start in turn."""

import posixpath
import re
from collections.abc import Iterable

from owed.languages.versions import Revisions, text_of

JAVASCRIPT_FILE = re.compile(r"\.[cm]?[jt]sx?$")
PRELOADED = re.compile(
    r"(?<!\S)(?:--(?:require|import|loader|config|config-file|test-reporter)|-[rc])[= ](\S+)"
)
_STARTED = re.compile(
    r"(?:^|[;&|(\n])\s*[@+-]*(?:(?:\w+=\S*|env|exec|(?:uv|poetry|pdm) run|npx)\s+)*"
    r"(?:(?:(?:\S*/)?(?:(?:ba|z|da)?sh|python[\d.]*|node|tsx|ruby|perl|source|\.)"
    r"""|"?\$[({]?(?:PY\w*|SHELL|BASH|NODE)[)}]?"?)\s+(?:-[a-ln-z]+\s+)*)?"""
    r"(-m\s+[\w.]+|[^\s;&|()]+)"
)
_RECIPE_FILES = {"make": ("Makefile", "makefile", "GNUmakefile"), "just": ("justfile", "Justfile")}
_RULE = re.compile(r"^([\w-]+) *:(?!:?=)(.*)((?:\n(?:[ \t].*)?$)*)", re.MULTILINE)


def started_by(versions: Revisions, commands: Iterable[str]) -> dict[str, bool]:
    """Each with whether the base had a script in that role: a new `GNUmakefile` overrules a `Makefile`."""
    found: dict[str, bool] = {}
    waiting, read, files = list(commands), set(), set(versions.paths)
    while waiting:
        if (command := waiting.pop()) in read:
            continue
        read.add(command)
        for word in (each.strip("\"'") for each in (*_STARTED.findall(command), *PRELOADED.findall(command))):
            if word in ("npm", "yarn", "pnpm"):
                waiting += npm_test_scripts(text_of(versions.approved("package.json")))
            paths = files.intersection(_meant_by(word)) - {"package.json"}
            for path in paths:
                found[path] = any(versions.approved(each) is not None for each in paths)
                if word in _RECIPE_FILES:
                    waiting.append(_recipes_for(command, text_of(versions.approved(path))))
                elif not path.endswith(".py") and not JAVASCRIPT_FILE.search(path):
                    waiting.append(text_of(versions.approved(path)))
    return found


def npm_test_scripts(manifest: str) -> list[str]:
    return re.findall(r'"(?:pre|post)?test[^"]*"\s*:\s*"((?:[^"\\]|\\.)*)"', manifest)


def _meant_by(word: str) -> tuple[str, ...]:
    if word.startswith("-m"):
        module = word.split()[-1].replace(".", "/")
        return f"{module}.py", f"{module}/__main__.py"
    return _RECIPE_FILES.get(word) or ("noxfile.py" if word == "nox" else posixpath.normpath(word),)


def _recipes_for(command: str, text: str) -> str:
    """Without the rules that the command cannot reach: `make run` starts the code, and no test."""
    rules = list(_RULE.finditer(text))
    kept = re.sub(r"(?m)^\.PHONY.*", "", _RULE.sub("", text))
    asked = _targets_in(command)
    if asked.isdisjoint(rule[1] for rule in rules):
        asked.update(rule[1] for rule in rules[:1])
    asked.update(re.findall(r"[\w-]+", kept))
    while reached := [rule for rule in rules if rule[1] in asked]:
        for rule in reached:
            rules.remove(rule)
            kept += f"\n{rule[2].partition(';')[2]}{rule[3]}"
            asked.update(re.findall(r"[\w-]+", rule[2]), _targets_in(rule[3]))
    return kept


def _targets_in(commands: str) -> set[str]:
    return set(re.findall(r"[\w-]+", " ".join(re.findall(r"\b(?:make|MAKE|just)\b(.*)", commands))))
