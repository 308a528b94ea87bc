"""`Await:`, `Send:` and `Capture:`, which belong to the case above them."""

import json
import re
from collections.abc import Sequence

from owed.contract.mistakes import LineError, did_you_mean
from owed.contract.values import Value, mask_fault, unquoted, unticked
from owed.model.contract import Action, Case

VARIABLE = re.compile(r"(\$?)\$\{([A-Za-z_]\w*)\}", re.ASCII)
"""With a second `$` before it, it stands for itself."""
_PATH_STEP = r'\.([^\s.\[\]*]+)|\[(-?\d{1,9})\]|\["([^"]*)"\]|\[\'([^\']*)\'\]'
_SOURCE = rf"\$(?:{_PATH_STEP})*|(?:header|cookie) [^\s:;=]+|/.+/"


def read_action(key: str, value: Value, above: Case | None) -> Action:
    via = "request" if key == "capture" else "run"
    if not above or above.via != via:
        raise LineError(value.line, f"`{value.label}:` belongs to a case. Put it below a `{via.title()}:`.")
    if key == "capture":
        return _capture(value)
    text = _text(value)
    if not value.raw or (key == "await" and not text):
        raise value.refuse('Write the text in double quotes, such as `"> "`.')
    return Action("await" if key == "await" else "send", text, value.line)


def _text(value: Value) -> str:
    if not value.raw.startswith('"'):
        return unquoted(value.raw)
    try:
        text: str = json.loads(value.raw, strict=False)
        text.encode()
    except ValueError:
        raise value.refuse("Write one JSON string, or put the text in backticks to use no escapes.") from None
    return text


def _capture(value: Value) -> Action:
    found = re.fullmatch(r"([A-Za-z_]\w*) *= *(.+)", unticked(value.raw), re.ASCII)
    if not found or not re.fullmatch(_SOURCE, source := unticked(found[2])):
        raise value.refuse("Write `NAME = ` and then `$.path`, `header NAME`, `cookie NAME` or `/regex/`.")
    if source.startswith("/") and (fault := mask_fault(source[1:-1])):
        raise value.refuse(f"It must be a regular expression: {fault}.")
    return Action("capture", source, value.line, found[1])


def json_steps(path: str) -> list[str | int]:
    return [int(step[1]) if step[1] else "".join(step) for step in re.findall(_PATH_STEP, path)]


def uncaptured(cases: Sequence[Case]) -> LineError | None:
    """For the first `${name}` that nothing above gives. Where nothing is captured, it is plain text."""
    requests = [case for case in cases if case.via == "request"]
    known: set[str] = set()
    for case in requests if any(case.actions for case in requests) else ():
        for escape, name in VARIABLE.findall(case.text):
            if not escape and name not in known:
                advice = (
                    did_you_mean(name, known) or f" Add one, or write `$${{{name}}}` for the text itself."
                )
                return LineError(case.line, f"no `Capture:` above this request gives `${{{name}}}`.{advice}")
        known.update(action.name for action in case.actions)
    return None
