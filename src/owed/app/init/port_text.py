"""The text of a drafted port's contract."""

import re
from collections.abc import Callable, Iterator, Sequence

from msgspec import Struct

from owed.app.init.subcommand_rules import Drafted
from owed.contract.draft import scenario_lines
from owed.ports.exploration.drafting.calls import Call
from owed.ports.exploration.drafting.effects import is_about_itself
from owed.ports.exploration.drafting.survey import Purpose, Question, Topic
from owed.ports.variation.probe import Flag

_LONGEST_TITLE = 90
# In the order in which scenarios are written: the kind, the name for a flag, and the name without one.
_SCENARIOS: dict[Purpose, tuple[str, str, str]] = {
    "effect": ("positive", "{} takes effect", "{} works without flags"),
    "accepted": ("positive", "{} is accepted", ""),
    "spelling": ("positive", "{} has other spellings", ""),
    "refusal": ("negative", "{} turns some input into a failure", ""),
    "failure": ("negative", "{} reports a missing file", "{} reports input that it cannot use"),
    "misuse": ("malformed", "{} is refused when written wrongly", "{} refuses a wrong command line"),
}
_QUESTIONS: dict[Question, str] = {
    "no-effect": "It changed nothing in any call that was tried.",
    "unstable": "What it does differs between runs, users or machines.",
    "never-worked": "No call with it ran to a successful end inside its own folder.",
}


class Port(Struct, frozen=True, kw_only=True):
    name: str
    program: str
    original: str
    rebuild: str
    build: str | None
    source: str | None
    parent: str | None
    owner: str | None
    files: str
    """The name of the folder of fixtures, beside the contract."""


def render_subcommands(port: Port, drafted: Drafted) -> str:
    lines, taken = [*_head(port, drafted.env), "", "## Completion Criteria"], set[str]()
    for command, scenarios in drafted.scenarios.items():
        title = _described(" ".join((port.program, *command.words)), command.description)
        lines += ["", f"### Rule: {_free_id('-'.join(command.words) or 'plain', taken)} — {title}"]
        lines += [f"Owner: {port.owner}"] * bool(port.owner)
        lines.append(f"Requires: {', '.join(dict.fromkeys(each.kind for each in scenarios))}")
        lines += (line for each in scenarios for line in ("", *scenario_lines(each, "")))
    return "\n".join(lines) + "\n"


def _head(port: Port, env: Sequence[tuple[str, str]] = ()) -> list[str]:
    return [
        "spec: task",
        f'name: "{port.name}"',
        *([f"inherits: {port.parent}"] if port.parent else []),
        f"program: {port.program}",
        f"original: {port.original}",
        f"rebuild: {port.rebuild}",
        *([f"build: {port.build}"] if port.build else []),
        *([f"source: {port.source}"] if port.source else []),
        *(f"env: {name}={value}" for name, value in env),
        "---",
        "",
        "## Intent",
        f"Rebuild `{port.program}`, so that it does what the original was recorded doing in each case below.",
    ]


def render(port: Port, topics: Sequence[Topic], line_of: Callable[[Call], str]) -> str:
    questions = [(topic.flag, topic.question) for topic in topics if topic.flag and topic.question]
    labels = {flag: f"Q{number}" for number, (flag, _) in enumerate(questions, 1)}
    lines = _head(port)
    if questions:
        lines += [
            "",
            "## Questions",
            "<!-- Add a case to the flag's rule, or decide that it needs none. Then change [ ] to [x]. -->",
            "<!-- lint-ack: open-question — the ledger keeps a rule open until its question is answered -->",
            *(
                f"- [ ] {labels[flag]}: What must `{_label(flag)}` do? {_QUESTIONS[question]}"
                for flag, question in questions
            ),
        ]
    lines += ["", "## Completion Criteria"]
    # A rule with no case could never close, so such a flag's question holds up the first rule instead.
    pending = [labels[topic.flag] for topic in topics if topic.flag and not topic.cases]
    taken: set[str] = set()
    for topic in topics:
        if topic.cases:
            unknowns = [*pending, *([labels[topic.flag]] if topic.flag and topic.question else [])]
            lines += _rule(port, topic, _rule_id(topic.flag, taken), unknowns)
            lines += _scenarios(port, topic, line_of)
            pending = []
    return "\n".join(lines) + "\n"


def _rule(port: Port, topic: Topic, identifier: str, unknowns: list[str]) -> Iterator[str]:
    kinds = dict.fromkeys(kind for each, (kind, *_) in _SCENARIOS.items() if each in topic.cases.values())
    yield from ("", f"### Rule: {identifier} — {_title(topic.flag)}")
    if port.owner:
        yield f"Owner: {port.owner}"
    yield f"Requires: {', '.join(kinds)}"
    if unknowns:
        yield f"Unknowns: {', '.join(unknowns)}"
    elif topic.flag and is_about_itself(topic.flag):
        yield "Required: no"


def _scenarios(port: Port, topic: Topic, line_of: Callable[[Call], str]) -> Iterator[str]:
    for purpose, (kind, with_flag, without) in _SCENARIOS.items():
        name = with_flag.format(_label(topic.flag)) if topic.flag else without.format(port.program)
        calls = [call for call, its in topic.cases.items() if its == purpose]
        for uses_files in sorted({call.uses_files for call in calls}):
            yield from ("", f"Scenario: {name}{', given files' if uses_files else ''}")
            if kind != "positive":
                yield f"  Kind: {kind}"
            if uses_files:
                yield f"  Files: {port.files}"
            yield from (f"  Run: {line_of(call)}" for call in calls if call.uses_files == uses_files)


def _label(flag: Flag) -> str:
    return max(flag.spellings, key=len)


def _rule_id(flag: Flag | None, taken: set[str]) -> str:
    word = _label(flag).lstrip("-") if flag else "plain"
    if len(word) == 1 or not word[:1].isalpha():
        word = f"flag-{'upper-' if word.isupper() else ''}{word}"
    return _free_id(word, taken)


def _free_id(word: str, taken: set[str]) -> str:
    stem = identifier = re.sub(r"[^a-z0-9]+", "-", word.lower()).strip("-")
    number = 1
    while identifier in taken:
        number += 1
        identifier = f"{stem}-{number}"
    taken.add(identifier)
    return identifier


def _title(flag: Flag | None) -> str:
    return _described(", ".join(flag.spellings), flag.description) if flag else "Without flags"


def _described(name: str, description: str) -> str:
    # The original's words must not open a comment, or reach a terminal as anything but text.
    words = "".join(char if char.isprintable() else " " for char in description.replace("<!--", ""))
    sentence = re.split(r"(?<!\.)[.;](?:\s|$)", " ".join(words.split()))[0]
    if len(sentence) > _LONGEST_TITLE:
        sentence = sentence[:_LONGEST_TITLE].rpartition(" ")[0] + " …"
    return name + (f": {sentence}" if sentence else "")
