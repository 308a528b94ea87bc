"""`owed check`: the findings on changed definitions and imports."""

from collections.abc import Iterator

from msgspec.structs import replace

from owed.model import facts as f
from owed.phrases import few_lines, first_names, line_ranges, one_line
from owed.policy.codes import CODES
from owed.policy.report import Finding

LAYER = "change"
_INPUTS_SHOWN = 3
_CODE_CHARS = 60
_WHY_NOT: dict[f.NoComparison, tuple[str, str]] = {
    "not-called": (
        "no test calls it in the same way on both sides",
        "add a test that calls `{}`, to the base",
    ),
    "language": ("--refactor cannot call functions of its language", "review `{}` by hand"),
    "no-sandbox": ("guessed arguments need a sandbox", "install bubblewrap"),
    "out-of-time": ("there was no time left", "run `owed check` with a larger --budget"),
    "new-role": ("it is private, and gives its callers something else now", "review `{}` by hand"),
}


def change_finding(
    code: str,
    subject: str,
    message: str,
    action: str = "",
    *,
    location: str = "",
    excerpt: str = "",
    is_test: bool = False,
) -> Finding:
    return Finding(
        code=code,
        owed=False,
        blocking=False,
        title=f"[{code}] {subject}",
        message=one_line(message),
        actions=(action,) if action else (),
        layer=LAYER,
        verdict=CODES[code].verdict,
        location=location,
        symbol=None if is_test else subject,
        tests=(subject,) * is_test,
        excerpt=few_lines(excerpt),
    )


def of_special_case(case: f.SpecialCase) -> Finding:
    name, inputs = case.symbol.replace("::", "."), first_names(case.inputs, _INPUTS_SHOWN)
    if case.test:
        said = f"it answers the input of {case.test} ({inputs}), and no input beside it"
        code, action = "special-cased", f"replace the special case in `{name}` with the rule behind it"
    else:
        said = f"there was no time left to see whether it answers only the tests' inputs ({inputs})"
        code, action = "not-reached", "run `owed check` with a larger --budget"
    found = change_finding(code, case.symbol, f"{name}: {said}", action, location=f"{case.path}:{case.line}")
    return replace(
        found, title=f"[special-cased] {case.path}::{case.symbol}", tests=(case.test,) * bool(case.test)
    )


def of_comparison(each: f.Comparison) -> Iterator[Finding]:
    name, excerpt = each.symbol.replace("::", "."), ""
    if each.obstacle:
        why, action = _WHY_NOT[each.obstacle]
        code, message = "not-compared", f"{name} was not compared with the base: {why}"
    elif each.call:
        code, message = "behaviour-changed", f"{name} behaves differently: {each.call}"
        action, excerpt = "make `{}` do what it did", f"- {each.before}\n+ {each.after}"
    else:
        return
    place = f"{each.path}:{each.line}"
    found = change_finding(code, each.symbol, message, action.format(name), location=place, excerpt=excerpt)
    yield replace(found, title=f"[{code}] {each.path}::{each.symbol}")


def of_import(each: f.UndeclaredImport) -> Finding:
    message = f"new code imports `{each.package}`, which the project does not declare"
    action = f"add `{each.package}` to the project's dependencies, or do without it"
    return change_finding(
        "undeclared-import", each.package, message, action, location=f"{each.path}:{each.line}"
    )


def of_definition(each: f.ChangedDefinition, *, is_red: bool) -> Iterator[Finding]:
    name = each.symbol.replace("::", ".")

    def finding(code: str, said: str, action: str, line: int) -> Finding:
        found = change_finding(code, each.symbol, f"{name}: {said}", action, location=f"{each.path}:{line}")
        return replace(
            found, title=f"[{code}] {each.path}::{each.symbol}", tests=each.tests if each.survivor else ()
        )

    if each.is_stub:
        yield finding("untested", "it is only a stub", f"write `{name}`, and a test for it", each.line)
    elif lines := each.unreached:
        which = f"line{'s' * (len(lines) > 1)} {line_ranges(lines, each.lines)}"
        yield finding(
            "untested",
            f"no {'passing ' * is_red}test runs {which}",
            f"add a test that runs {which} of {each.path}",
            lines[0],
        )
    elif mutant := each.survivor:
        slip = _slip(mutant)
        action = f"add a test of `{name}` that fails when {slip}, at {each.path}:{mutant.line}"
        yield finding("weakly-tested", f"the tests still pass when {slip}", action, mutant.line)
    elif each.obstacle == "out-of-time":
        action = "run `owed check` with a larger --budget"
        yield finding("not-reached", "there was no time left to break it on purpose", action, each.line)
    elif each.obstacle:
        said = "it could not be broken on purpose, since no altered copy of the project built and passed"
        yield finding("not-reached", said, f"review `{name}` by hand", each.line)


def _slip(mutant: f.Mutant) -> str:
    old = " ".join(mutant.old.split())
    old = old if len(old) <= _CODE_CHARS else f"{old[:_CODE_CHARS]}..."
    if mutant.kind == "returns":
        value = "a made-up object" if len(mutant.new) > _CODE_CHARS else f"`{mutant.new}`"
        return f"it always returns {value}" if mutant.new else "it does nothing"
    if mutant.kind == "replaced":
        return f"`{old}` becomes `{mutant.new}`"
    return f"the condition `{old}` is reversed" if mutant.kind == "negated" else f"`{old}` is left out"
