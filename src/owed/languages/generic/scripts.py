"""The files that a test command starts or preloads, and those that these start in turn."""

import posixpath
import re
from collections.abc import Iterable, Sequence

from owed.languages.protocol import Commands, language_for, languages
from owed.languages.versions import Revisions, text_of

PRELOADED = re.compile(
    r"(?<!\S)(?:--(?:require|import|loader|config|config-file|test-reporter)|-[rc])[= ](\S+)"
)
_RECIPE_FILES = {"make": ("Makefile", "makefile", "GNUmakefile"), "just": ("justfile", "Justfile")}
_RULE = re.compile(r"^([\w-]+) *:(?!:?=)(.*)((?:\n(?:[ \t].*)?$)*)", re.MULTILINE)


def _started(known: Sequence[Commands]) -> re.Pattern[str]:
    """Finds the program of each command, or the script that it gives to an interpreter."""
    prefixes = "|".join(each.prefix for each in known)
    interpreters = "|".join(each.interpreter for each in known)
    variables = "|".join(each.variable for each in known)
    return re.compile(
        rf"(?:^|[;&|(\n])\s*[@+-]*(?:(?:\w+=\S*|env|exec|{prefixes})\s+)*"
        rf"(?:(?:(?:\S*/)?(?:(?:ba|z|da)?sh|ruby|perl|source|\.|{interpreters})"
        rf"""|"?\$[({{]?(?:SHELL|BASH|{variables})[)}}]?"?)\s+(?:-[a-ln-z]+\s+)*)?"""
        r"(-m\s+[\w.]+|[^\s;&|()]+)"
    )


def started_by(versions: Revisions, commands: Iterable[str]) -> dict[str, bool]:
    """Each with whether the base had a script in that role: a new `GNUmakefile` overrules a `Makefile`."""
    found: dict[str, bool] = {}
    known = [each.commands for each in languages() if each.commands]
    started = _started(known)
    waiting, read, files = list(commands), set(), set(versions.paths)
    while waiting:
        if (command := waiting.pop()) in read:
            continue
        read.add(command)
        for word in (each.strip("\"'") for each in (*started.findall(command), *PRELOADED.findall(command))):
            waiting += (script for each in known for script in each.scripts(versions, word))
            meant = _RECIPE_FILES.get(word) or [path for each in known for path in each.files(word)]
            paths = files.intersection(meant or [posixpath.normpath(word)]) - {"package.json"}
            for path in paths:
                found[path] = any(versions.approved(each) is not None for each in paths)
                if word in _RECIPE_FILES:
                    waiting.append(_recipes_for(command, text_of(versions.approved(path))))
                elif not language_for(path).commands:
                    waiting.append(text_of(versions.approved(path)))
    return found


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
