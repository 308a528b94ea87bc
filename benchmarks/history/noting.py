"""Rewrites a function so that it notes its calls: the arguments, and a statement that gives its answer.

Both are in the function's own language. An argument or an answer that no literal spells is `None`.
"""

import functools
import inspect
import itertools
import json
import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

_LONGEST = 200
_IN_JAVASCRIPT = """{
const shown = (value) => typeof value === "function" ? null : JSON.stringify(value) ?? "undefined";
const given = Object.fromEntries(Object.entries({%s}).map(([name, value]) => [name, shown(value)]));
const result = (() => %s)();
const line = JSON.stringify([%s, given, `return ${shown(result)}`]);
require("fs").appendFileSync(process.env.CALLS, line + "\\n");
return result;
}"""
_IN_GO = """{
given := shownAll(map[string]interface{}{%s})
result := func() %s %s()
noteCall(%s, given, result)
return result
}"""
GO_HELPERS = """
import ("encoding/json"; "fmt"; "os")
func shownAll(values map[string]interface{}) map[string]interface{} {
	for name, value := range values {
		values[name] = nil
		switch value.(type) {
		case string, int, int64, uint64, float64, bool, rune:
			values[name] = fmt.Sprintf("%#v", value)
		}
	}
	return values
}
func noteCall(symbol string, given map[string]interface{}, result interface{}) {
	file, _ := os.OpenFile(os.Getenv("CALLS"), os.O_WRONLY|os.O_APPEND, 0)
	defer file.Close()
	json.NewEncoder(file).Encode([]interface{}{symbol, given, fmt.Sprintf("return %#v", result)})
}
"""


def noting(suffix: str, symbol: str, names: Sequence[str], head: str, body: str) -> str:
    """The function's text."""
    if suffix == ".py":
        at = head.index("def ")
        indent = head.rstrip(" ").rpartition("\n")[0].partition("def ")[0].rpartition("\n")[2]
        indent = indent if "\n" in head[:at] else " " * 4 * symbol.count("::")
        return f"{head[:at]}@__import__('noting').noted({symbol!r})\n{indent}{head[at:]}{body}"
    if suffix == ".go":
        given = ", ".join(f'"{name}": {name}' for name in names)
        return head + _IN_GO % (given, head.partition(")")[2], body, json.dumps(symbol))
    return head + _IN_JAVASCRIPT % (", ".join(names), body, json.dumps(symbol))


def noted(symbol: str) -> Callable[[Any], Any]:
    """Runs inside a Python project's tests."""

    def decorate(function: Any) -> Any:
        @functools.wraps(function)
        def called(*args: Any, **kwargs: Any) -> Any:
            bound = inspect.signature(function).bind(*args, **kwargs)
            bound.apply_defaults()
            given, answer = {name: _literal(each) for name, each in bound.arguments.items()}, None
            try:
                result = function(*args, **kwargs)
                if inspect.isgenerator(result) or type(result).__module__ in ("itertools", "builtins"):
                    result, answer = _with_items(result)
                answer = answer or ((shown := _literal(result)) and f"return {shown}")
                return result
            except Exception as error:
                answer = f"raise {error!r}"
                raise
            finally:
                with Path(os.environ["CALLS"]).open("a") as file:
                    print(json.dumps([symbol, given, answer]), file=file)

        return called

    return decorate


def _with_items(result: Any) -> tuple[Any, str | None]:
    if not isinstance(result, Iterator):
        return result, None
    items = list(itertools.islice(result, _LONGEST))
    return itertools.chain(items, result), (shown := _literal(items)) and f"return iter({shown})"


def _literal(value: Any) -> str | None:
    try:
        return text if len(text := repr(value)) <= _LONGEST and eval(text, {}) == value else None
    except Exception:
        return None
