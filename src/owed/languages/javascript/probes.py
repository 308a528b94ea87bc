"""Probes and mutants behind a switch, in JavaScript and TypeScript."""

import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from owed.languages.protocol import Probes, Recall
from owed.languages.syntax import braces
from owed.languages.syntax.model import Span
from owed.languages.syntax.nodes import Node, span_of
from owed.languages.syntax.source import Source

_BLOCKS = "statement_block switch_case switch_default"
# A declaration, so that it is there before the file's first line runs. The runners' probes name the test.
_RUNTIME = """
function owedHit(probe) {
  var own = owedHit, test = globalThis[Symbol.for("owed.test")] || "";
  if (!own.fs) {
    own.fs = process.getBuiltinModule ? process.getBuiltinModule("fs") : require("fs");
    own.variant = Number(own.fs.readFileSync(FOLDER + "/variant", "utf8"));
  }
  if (own.test !== test) { own.test = test; own.seen = {}; }
  if (!own.variant && !own.seen[probe]) {
    own.seen[probe] = true;
    own.fs.appendFileSync(FOLDER + "/hits", probe + "\\t" + test.split("\\n")[0] + "\\n");
  }
  return own.variant;
}
"""


def _mark(source: Source, statement: Node, probe: int) -> Iterator[tuple[Span, str]]:
    return braces.marked(statement, f";owedHit({probe})", _BLOCKS)


def _switch(
    source: Source, function: Node, probe: int, variants: Mapping[int, str], marked: str
) -> tuple[Span, str] | None:
    body = function.field("body")
    # TypeScript sets a class's fields after a call of `super` that is at the top of the constructor.
    if not body or (source.language != "javascript" and "super(" in body.text()):
        return None
    shape = "{}" if body.kind() == "statement_block" else "{{ return ({}\n) }}"
    bodies = {number: shape.format(text) for number, text in variants.items()}
    start = f"var owedVariant = owedHit({probe});"
    return span_of(body), braces.switched(probe, start, "(owedVariant === {}) ", bodies, shape.format(marked))


def _with_runtime(text: str, runtime: str, folder: Path) -> str:
    """The types were checked in the run of the whole suite, and what is added has none."""
    unchecked = re.sub(r"^(?:#!.*\n)?", r"\g<0>// @ts-nocheck\n", text, count=1)
    return f"{unchecked}\n{runtime.replace('FOLDER', json.dumps(str(folder)))}"


def _wrap(source: Source, function: Node, name: str) -> Iterator[tuple[Span, str]]:
    """The body moves into an inner function with the same parameters."""
    body, parameters = function.field("body"), function.field("parameters") or function.field("parameter")
    if not (body and parameters) or re.search(r"^constructor\b|\bsuper\b|\bnew\.target\b", function.text()):
        return
    whole, inside, tokens = span_of(function), span_of(body), {each.text() for each in function.children()}
    call, end = f"owedCall({json.dumps(name)}, ", Span(whole.end, whole.end)
    if function.kind() == "arrow_function":
        yield Span(whole.start, whole.start), f"(...owedGiven) => {call}undefined, owedGiven, "
        yield end, ")"
    else:
        inner = f"{'async ' * ('async' in tokens)}function{'*' * ('*' in tokens)} {parameters.text()} "
        receiver = "this" if re.search(r"\bthis\b", body.text()) else "undefined"
        start = f"{{ return {'yield* ' * ('*' in tokens)}{call}{receiver}, arguments, {inner}"
        yield Span(inside.start, inside.start), start
        yield Span(inside.end, inside.end), "); }"


RECALL = Recall(
    wrap=_wrap,
    add_runtime=lambda text, folder: _with_runtime(
        text, Path(__file__).with_name("recalling.cjs").read_text(), folder
    ),
    is_private=lambda each: (
        each.names[-1][0] in "_#" or not (each.names[1:] or each.text.startswith("export"))
    ),
)
PROBES = Probes(
    blocks=_BLOCKS,
    lone_statements="if_statement.consequence for_statement.body for_in_statement.body while_statement.body",
    mark=_mark,
    switch=_switch,
    add_runtime=lambda source, text, folder: {source.path: _with_runtime(text, _RUNTIME, folder)},
    values="string template_string number",
    removable=r"(?!super)(?:await )?[\w$.]+\(|throw\b|delete\b|break|continue"
    r"|[\w$]+[.\[][^=(]*=|[\w$]+ ?[-+*|]=",
    no_statement=";",
    inert=r"(?:\w+\.)*(?:console|log(?:ger)?)\.(?:debug|info|warn|error|trace)\(|(?:debug|require)\("
    r"|new \w*Error\(|(?:const |var )?(?:VERSION|version)\b",
    inert_kinds="type_annotation type_arguments type_alias_declaration import_statement",
    stub=r"(?i)throw new \w*Error\(.*(?:implement|todo).*\);?",
)
