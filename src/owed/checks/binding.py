"""Which tests prove a spec file's scenarios: by a Gherkin runner, a `proves` comment, or the test's name."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from unicodedata import normalize

from msgspec.structs import replace

from owed.languages.files import holds_tests, is_vendored
from owed.languages.protocol import FeatureTests, Texts, language_for, languages
from owed.languages.runners.matching import grouped
from owed.languages.syntax.declared_tests import DeclaredTest, declared_tests
from owed.languages.syntax.source import Source, span_at
from owed.languages.versions import text_of
from owed.model.contract import Contract, Scenario, Selector, Settings
from owed.phrases import first_names, printable

_COMMENT = re.compile(r"owed:[ \t]*proves:?[ \t]+(.*)")
_NAME = re.compile(r"""(?<!\w)(\w{4,}+)(?=[ \t]*[(<])|\(\s*(["'`])((?>(?:\\.|(?!\2)[^\\\n]){1,400}))\2""")
_IDS = re.compile(r"(?:(\S+)/)?([A-Z]*\d[\w.]*(?:(?:,? | and |,)[A-Z]*\d[\w.]*)+)")
_MARKER = re.compile(r"^\W*(?:\d[\d.]*[.)、 ])?")
_NEAREST = 3

_Owner = tuple[str, ...]
"""Tells a scenario from others that answer to the same words. Its scope comes first."""


class Binder:
    """For one revision. `paths` are its files, from the code root."""

    def __init__(
        self,
        paths: Sequence[str],
        read: Callable[[str], bytes | None],
        load: Callable[[], Iterable[Contract]],
    ) -> None:
        self._texts = Texts(paths, lru_cache(maxsize=None)(lambda path: text_of(read(path))))
        self._load = load
        self._known: set[Path] = set()
        self._owners: dict[str, set[_Owner]] = defaultdict(set)
        self._tests = [path for path in paths if holds_tests(path) and not is_vendored(path)]

    def bound(self, contract: Contract, path: str, settings: Settings) -> Contract:
        assert contract.origin
        run = self._by_runner(path, contract.scenarios)
        if run and run.runner and run.runner != settings.runner:
            settings = replace(settings, runner=run.runner, test_command=None, test_report=None)

        def with_tests(scenario: Scenario) -> Scenario:
            found = [*map(Selector, run.selectors.get(scenario.name, ()))] if run else []
            if not found and not (run and run.runner):
                found = [selector_of(each, settings) for each in self.tests_of(contract, scenario)]
            # A report names a feature's scenarios, whatever language their steps are in.
            if not found and settings.test_report and path.endswith(".feature"):
                is_alone = len(self._owners_of(_named(scenario.title), contract, scenario)) == 1
                found = [Selector(scenario.title)] * is_alone
            return with_selectors(scenario, found)

        scenarios = tuple(map(with_tests, contract.scenarios))
        return replace(
            contract, scenarios=scenarios, settings=settings, origin=replace(contract.origin, is_bound=True)
        )

    def may_bind(self, path: str) -> bool:
        """Without parsing the file: whether any test has a comment, or is named like one of its lines."""
        lines = (_MARKER.sub("", line) for line in self._texts.read(path).splitlines())
        titles = (title for line in lines for title in {line, re.split("[:：]", line, maxsplit=1)[-1]})
        return self._has_comments or any(_named(each) in self._test_names for each in titles)

    @cached_property
    def _has_comments(self) -> bool:
        return any(key.startswith("#") for key in self._mentions)

    @cached_property
    def _test_names(self) -> set[str]:
        return self._mentions.keys() - {"="}

    def has_runner(self, path: str) -> bool:
        return self._by_runner(path, ()) is not None

    def _by_runner(self, path: str, scenarios: Sequence[Scenario]) -> FeatureTests | None:
        asked = (each.feature_tests for each in languages()) if path.endswith(".feature") else ()
        return next(filter(None, (ask(self._texts, path, scenarios) for ask in asked)), None)

    def tests_of(self, contract: Contract, scenario: Scenario) -> list[DeclaredTest]:
        return [test for test, rivals in self._claims(contract, scenario) if not rivals]

    def why_unbound(self, contract: Contract, scenario: Scenario) -> str:
        for test, rivals in self._claims(contract, scenario):
            others = first_names(sorted({f"`{each[0]}`" for each in rivals}), _NEAREST)
            return printable(f"{test.path}:{test.line} may as well mean another scenario, in {others}")
        nearest = ", ".join(f"`{each.name}` ({each.path}:{each.line})" for each in self._nearest(scenario))
        return printable(f"nearest: {nearest}") if nearest else ""

    def comment_for(self, contract: Contract, scenario: Scenario) -> str:
        """The shortest words that mean this scenario alone. Every feature has a `US1.1`, or soon will."""
        ways = _ways_to_say(contract, scenario)
        alone = (each for each in ways if len(self._owners_of(_said(each), contract, scenario)) == 1)
        return ways[0] if scenario.label else next(alone, ways[-1])

    def _claims(self, contract: Contract, scenario: Scenario) -> Iterator[tuple[DeclaredTest, set[_Owner]]]:
        """Each test that answers to it, with the other scenarios that the test may mean."""
        for key in _keys(contract, scenario) if self._has_comments else [_named(scenario.title)]:
            for path in self._mentions.get(key, ()) if key[1:] else ():
                for test in _tests_by_key(path, self._texts.read(path)).get(key, ()):
                    owners = self._owners_of(key, contract, scenario)
                    about = _about(path, self._texts.read(path)) if len(owners) > 1 else ""
                    meant = {each for each in owners if f" {_words(each[0])} " in about}
                    own = _owner(contract, scenario)
                    if not meant or own in meant:
                        yield test, (meant or owners) - {own}

    def _owners_of(self, key: str, contract: Contract, scenario: Scenario) -> set[_Owner]:
        for each in (*self._load(), contract) if not self._known else (contract,):
            for one in each.scenarios if each.path not in self._known else ():
                for own in _keys(each, one):
                    self._owners[own].add(_owner(each, one))
            self._known.add(each.path)
        return self._owners[key] | {_owner(contract, scenario)}

    @cached_property
    def _mentions(self) -> Mapping[str, list[str]]:
        """The files whose text may hold a key. Only those are parsed."""
        return grouped((key, path) for path in self._tests for key in _keys_in(self._texts.read(path)))

    @cached_property
    def _by_word(self) -> Mapping[str, list[DeclaredTest]]:
        tests = (test for path in self._tests for test in declared_tests(path, self._texts.read(path)))
        return grouped((word, test) for test in tests for word in _stems(" ".join(test.names)))

    def _nearest(self, scenario: Scenario) -> list[DeclaredTest]:
        """Those that share the most words with it. A rare word counts for more."""
        scores: dict[DeclaredTest, float] = defaultdict(float)
        shared: Counter[DeclaredTest] = Counter()
        for word in _stems(" ".join([scenario.title, *(each.text for each in scenario.steps)])):
            tests = self._by_word.get(word, ())
            for test in tests[:500]:
                scores[test] += len(tests) ** -0.5
                shared[test] += 1
        return sorted(scores, key=lambda test: -scores[test] * shared[test])[:_NEAREST]


def with_selectors(scenario: Scenario, selectors: Iterable[Selector]) -> Scenario:
    found = tuple(dict.fromkeys(selectors))
    return replace(scenario, selector=found[0] if found else None, more_tests=found[1:])


def selector_of(test: DeclaredTest, settings: Settings) -> Selector:
    """A JUnit report need not tell a test's file."""
    return Selector(test.name) if settings.test_report else language_for(test.path).selector_of(test)


def has_title(test: DeclaredTest, scenario: Scenario) -> bool:
    return _named(scenario.title) in _names(test.name)


def _owner(contract: Contract, scenario: Scenario) -> _Owner:
    """A delta's scenario is the one that its capability has under the same requirement."""
    assert contract.origin
    if contract.origin.format == "openspec":
        return contract.origin.scope, scenario.rule or "", scenario.title
    return contract.origin.scope, _folder(contract.path), scenario.label or scenario.name


@lru_cache(maxsize=4096)
def _folder(path: Path) -> str:
    return path.absolute().parent.name


def _ways_to_say(contract: Contract, scenario: Scenario) -> list[str]:
    assert contract.origin
    scope, title = contract.origin.scope, scenario.title
    if scenario.label:
        return [f"{scope}/{scenario.label}", scenario.label, title, f"{scope}/{title}"]
    rule = next((f"{each.name}: " for each in contract.rules if each.id == scenario.rule), "")
    return [title, f"{scope}/{title}", rule + title, f"{scope}/{rule}{title}", f"{scope}/{scenario.name}"]


def _keys(contract: Contract, scenario: Scenario) -> list[str]:
    keys = [*map(_said, _ways_to_say(contract, scenario)), _named(scenario.title)]
    return [key for key in dict.fromkeys(keys) if key[1:]]


def _words(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", normalize("NFKC", text).casefold()))


@lru_cache(maxsize=512)
def _about(path: str, text: str) -> str:
    """A file that names a feature is about it. One test's comment says nothing of the others."""
    return f" {_words(path)} {_words(_COMMENT.sub('', text))} "


def _said(text: str) -> str:
    return f"#{_words(text)}"


def _named(text: str) -> str:
    return f"={_words(text).replace(' ', '')}"


def _names(name: str) -> set[str]:
    key = _named(name)
    return {key, key.replace("=test", "=", 1)}


def _comment_keys(said: str) -> set[str]:
    """A comment may list several ids."""
    several = _IDS.fullmatch(said.strip(" \t\r*/"))
    ids = re.findall(r"[A-Z]*\d[\w.]*", several[2]) if several else ()
    return {_said(said), *(_said(f"{several[1] or ''} {each}") for each in ids if several)}


@lru_cache(maxsize=2**14)
def _keys_in(text: str) -> set[str]:
    names = {word or title for word, _, title in _NAME.findall(text)}
    return set().union(*map(_names, names), *map(_comment_keys, _COMMENT.findall(text)))


@lru_cache(maxsize=512)
def _tests_by_key(path: str, text: str) -> dict[str, list[DeclaredTest]]:
    source, tests = Source(path, text), declared_tests(path, text)
    pairs = [(key, test) for test in tests for key in _names(test.name)]
    for found in _COMMENT.finditer(text):
        if not span_at(source.comment_spans, at := found.start()):
            continue
        code = at
        while comment := span_at(source.comment_spans, code):
            code = len(text) - len(text[comment.end :].lstrip())
        # Directly above a test, or else inside one.
        above = [test for test in tests if test.span.start == code]
        starts_line = not text[text.rfind("\n", 0, at) + 1 : at].strip(" \t#/*-;")
        inside = [test for test in tests if at in test.span or test.line == source.line_at(at)]
        for test in inside[-1:] or above[: int(starts_line)]:
            pairs += ((key, test) for key in _comment_keys(found[1]))
    return grouped(pairs)


def _stems(text: str) -> list[str]:
    words = _words(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text)).split()
    common = ("test", "the", "and", "when", "then", "given", "shall", "should", "with", "for", "that")
    return list(dict.fromkeys(word.rstrip("s")[:5] for word in words if len(word) > 2 and word not in common))
