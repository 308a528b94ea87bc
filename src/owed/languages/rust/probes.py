"""Probes and mutants behind a switch, in Rust."""

import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from owed.languages.protocol import Probes
from owed.languages.syntax import braces
from owed.languages.syntax.model import Span
from owed.languages.syntax.nodes import Node, marks_before, span_of
from owed.languages.syntax.source import Source

_FOLDER = "OWED_FOLDER"
# An item of the function itself, which so needs no path and works in a `no_std` crate too.
# The test harness names each thread after its test.
_RUNTIME = r"""
#[allow(warnings)]
fn owed_hit(probe: u32) -> u32 {
    extern crate std;
    use std::{io::Write, sync::atomic::{AtomicU32, Ordering::Relaxed}};
    static VARIANT: AtomicU32 = AtomicU32::new(!0);
    std::thread_local!(static SEEN: std::cell::RefCell<std::vec::Vec<u32>> =
        std::default::Default::default());
    if VARIANT.load(Relaxed) == !0 {
        let text = std::fs::read_to_string(std::concat!(OWED_FOLDER, "/variant")).unwrap_or_default();
        VARIANT.store(text.parse().unwrap_or(0), Relaxed);
    }
    let _ = SEEN.try_with(|seen| {
        if !seen.borrow().contains(&probe) {
            seen.borrow_mut().push(probe);
            let line = std::format!("{}\t{}\n", probe, std::thread::current().name().unwrap_or(""));
            let file = std::fs::OpenOptions::new().append(true).open(std::concat!(OWED_FOLDER, "/hits"));
            let _ = file.and_then(|mut file| file.write_all(line.as_bytes()));
        }
    });
    VARIANT.load(Relaxed)
}
""".replace("\n", " ")


def _mark(source: Source, statement: Node, probe: int) -> Iterator[tuple[Span, str]]:
    # An attribute must stay with its statement, and a constant cannot call anything.
    above = {each.kind() for each in statement.ancestors()} & {"const_item", "static_item", "const_block"}
    if not above and not statement.kind().endswith(("_item", "label")):
        marks = [each for each in marks_before(statement) if each.kind() == "attribute_item"]
        yield from braces.marked(marks[-1] if marks else statement, f"owed_hit({probe})", "block")


def _switch(
    source: Source, function: Node, probe: int, variants: Mapping[int, str], marked: str
) -> tuple[Span, str] | None:
    body = function.field("body")
    # Each copy of a body would have its own statics, and its own type behind `impl`.
    if not body or re.search(r"\bconst\b[^(]*\bfn\b|-> impl\b|\bstatic \w|#!\[", function.text()):
        return None
    start = f"{_RUNTIME} let _owed = owed_hit({probe});"
    return span_of(body), braces.switched(probe, start, "_owed == {} ", variants, marked)


def _add_runtime(source: Source, text: str, folder: Path) -> dict[str, str]:
    return {source.path: text.replace(_FOLDER, json.dumps(str(folder), ensure_ascii=False))}


PROBES = Probes(
    blocks="block",
    lone_statements="match_arm.value",
    mark=_mark,
    switch=_switch,
    add_runtime=_add_runtime,
    values="integer_literal float_literal string_literal raw_string_literal",
    removable=r"(?s)(?:[\w.:]+\(|break|continue|\*?\w+[.\[][^=(]*=|\*?\w+ ?[-+*|]=).*;$",
    inert=r"(?:\w+::)*(?:debug|info|warn|error|trace|eprintln|panic|unreachable|(?:debug_)?assert\w*)!"
    r"|[\w:.]*(?:with_capacity|reserve)\(",
    inert_kinds="array_type attribute_item type_arguments use_declaration",
    stub=r"(?:todo|unimplemented)!.*",
)
