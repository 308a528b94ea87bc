"""Probes and mutants behind a switch, in Go."""

import json
import posixpath
from collections.abc import Mapping
from pathlib import Path

from owed.languages.protocol import Probes
from owed.languages.syntax import braces
from owed.languages.syntax.model import Span
from owed.languages.syntax.nodes import Node, span_of
from owed.languages.syntax.source import Source

_BLOCKS = "statement_list"
# Looking at the stack is slow, so a probe that is hit often is put down to no test in particular.
_RUNTIME = """%s
import ("fmt"; "io/ioutil"; "os"; "runtime"; "strconv"; "strings"; "sync"; "sync/atomic")
const owedFolder = %s
var owedVariant = func() int {
	text, _ := ioutil.ReadFile(owedFolder + "/variant")
	number, _ := strconv.Atoi(string(text))
	return number
}()
var owedSeen sync.Map
var owedCounts [1024]int32
func owedHit(probe int) {
	count := &owedCounts[probe%%len(owedCounts)]
	if owedVariant != 0 || atomic.LoadInt32(count) > 2000 {
		return
	}
	test := ""
	if atomic.AddInt32(count, 1) <= 2000 {
		callers := make([]uintptr, 200)
		frames := runtime.CallersFrames(callers[:runtime.Callers(2, callers)])
		for frame, more := frames.Next(); more; frame, more = frames.Next() {
			for _, part := range strings.Split(frame.Function, ".") {
				if strings.HasPrefix(part, "Test") && strings.HasSuffix(frame.File, "_test.go") {
					test = part
				}
			}
		}
	}
	line := fmt.Sprint(probe, "\\t", test, "\\n")
	if _, seen := owedSeen.LoadOrStore(line, true); !seen {
		if file, err := os.OpenFile(owedFolder+"/hits", os.O_WRONLY|os.O_APPEND, 0); err == nil {
			file.WriteString(line)
			file.Close()
		}
	}
}
"""


def _switch(
    source: Source, function: Node, probe: int, variants: Mapping[int, str], marked: str
) -> tuple[Span, str] | None:
    body = function.field("body")
    # A label may be defined only once in a function.
    if not body or body.find(kind="labeled_statement"):
        return None
    return span_of(body), braces.switched(probe, f"owedHit({probe});", "owedVariant == {} ", variants, marked)


def _add_runtime(source: Source, text: str, folder: Path) -> dict[str, str]:
    clause = source.root.find(kind="package_clause")
    runtime = _RUNTIME % (clause.text() if clause else "", json.dumps(str(folder), ensure_ascii=False))
    return {source.path: text, posixpath.join(posixpath.dirname(source.path), "owed_probes.go"): runtime}


PROBES = Probes(
    blocks=_BLOCKS,
    mark=lambda _, statement, probe: braces.marked(statement, f"owedHit({probe})", _BLOCKS),
    switch=_switch,
    add_runtime=_add_runtime,
    values="int_literal float_literal interpreted_string_literal raw_string_literal",
    removable=r"[\w.]+\(|break|continue|\w+[.\[][^=(:]*=|\w+ ?[-+*|]=|[\w.]+(?:\+\+|--)",
    inert=r"(?:\w+\.)*(?:s?log(?:ger|rus)?|klog)\.\w+\(|(?:fmt\.Errorf|errors\.\w+|panic|make)\(|[vV]ersion\b",
    inert_kinds="array_type import_declaration type_declaration",
    stub=r"(?i)panic\(.*(?:implement|todo).*\)",
)
