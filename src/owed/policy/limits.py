"""The verdicts on what a contract asks beside its scenarios: bans, paths, symbols, size, and exploring."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from owed.model.claims import Contradiction
from owed.model.contract import Contract, TickedTask
from owed.model.facts import BanSearch, Exploration, LineCounts, PathMatch, PathMatches, SymbolSearch
from owed.model.obligations import ban_bullets
from owed.model.results import CodeSnippet, NotChecked, PatternMatch, Result, StepResult, Verdict
from owed.phrases import few_lines, first_lines, first_names, one_line, printable
from owed.policy.results import PASS, is_unproven, result, verdict_of

_TITLE_LENGTH = 50
_LINES_SHOWN = 5
_SNIPPETS_SHOWN = 100
_PATHS_SHOWN = 10
NOT_ALLOWED = "<allowed-boundaries>"
# agent-spec's names, which its users' scripts look for.
_PATHS_TITLE = "explicit change set respects declared paths"
_SYMBOLS_NAME = "[atlas-symbols] contract symbols resolve in a fresh graph"
_SYMBOL_PATTERNS = {"missing": "atlas-symbol-missing", "unknown": "symbol-unresolved"}
_SYMBOL_VERDICTS: dict[str, Verdict] = {"missing": "fail", "unknown": "uncertain"}
_PATH_REASONS = {
    "forbidden": "is forbidden by `{}`",
    "allowed": "is allowed by `{}`",
    "outside": "is outside the allowed paths",
    "unrestricted": "is not forbidden",
}
_UNREAD = {
    "scenario": "stands in a comment or a code fence",
    "stray": "reads like a scenario, but stands where its format has none",
    "key": "is no front matter key of owed's",
    "boundary": "is no bullet under a heading that allows or forbids",
}


def unread(contract: Contract) -> Iterator[NotChecked]:
    for member in contract.lineage:
        for item in member.unread:
            if why := _UNREAD.get(item.kind):
                yield NotChecked("contract", f"{member.path}:{item.line}: `{item.text}` {why}")
    if contract.origin and (loose := [each.name for each in contract.rules if each.required is False]):
        yield NotChecked("contract", f"{contract.path} ties no scenario to {first_names(loose, 3)}")


def empty_rules(contract: Contract) -> Iterator[Result]:
    """A task's rule with no scenario is a promise that nothing checks, so it is owed."""
    covered = {scenario.rule for scenario in contract.scenarios}
    for rule in contract.rules if contract.level == "task" else ():
        if rule.id not in covered and rule.required is not False:
            reason = "this rule has no scenario, so nothing checked it"
            action = f"add a scenario under `Rule: {rule.id}` in {contract.path}"
            if contract.origin:
                action = f"add a scenario under `{rule.name}` in {contract.path}"
            yield result(
                "rule", rule.id, "no-scenario", reason, action, location=f"{contract.path}:{rule.line}"
            )


def ticked_tasks(contract: Contract, results: Mapping[str, Result]) -> Iterator[Result]:
    """Tasks that wait for the same scenarios are told together."""
    labels = {each.name: each.label or each.name for each in contract.scenarios}
    waiting: dict[tuple[str, ...], list[TickedTask]] = {}
    for task in contract.origin.ticked if contract.origin else ():
        if unproven := tuple(labels[name] for name in task.cites if is_unproven(results[name])):
            waiting.setdefault(unproven, []).append(task)
    for unproven, (first, *more) in waiting.items():
        names = first_names([f"`{each}`" for each in unproven], 3)
        yield result(
            "tasks",
            f"{first.path.name}:{first.line} {printable(first.text[:60])}",
            "ticked-unproven",
            (f"this task and {len(more)} more are" if more else "it is")
            + f" ticked, with no proof of {names}",
            f"prove what is ticked in {printable(str(first.path))}, or untick it",
            location=f"{first.path}:{first.line}",
        )


def places(snippets: Sequence[CodeSnippet]) -> str:
    return f"{snippets[0].file}:{snippets[0].line}" + f" and {len(snippets) - 1} more" * (len(snippets) > 1)


def of_ban(contract: Contract, search: BanSearch) -> Result:
    text, snippets = search.bullet, search.violations
    is_unique = Counter(map(_short, ban_bullets(contract)))[_short(text)] == 1
    title = _short(text) if is_unique else text
    if not snippets:
        evidence = (PatternMatch(pattern=each, matched=False, locations=()) for each in search.patterns)
        step = StepResult(text, "pass", f"source files searched: {search.files_searched}")
        return result("structural", title, PASS, evidence=evidence, steps=[step])
    named = ", ".join(f"`{pattern}`" for pattern in search.matched)
    reason = f"{named} is banned, and found at {places(snippets)}"
    if len(snippets) > _SNIPPETS_SHOWN:
        reason += f" (the evidence lists the first {_SNIPPETS_SHOWN}; the rest follow as those are fixed)"
    lines = first_lines([f"{each.file}:{each.line}: {each.content}" for each in snippets], _LINES_SHOWN)
    return result(
        "structural",
        title,
        "banned-code",
        reason,
        f"rewrite {places(snippets)} without {named}",
        excerpt="\n".join(lines),
        location=places(snippets[:1]),
        evidence=snippets[:_SNIPPETS_SHOWN],
        steps=[StepResult(text, "fail", reason)],
    )


def _short(text: str) -> str:
    return text if len(text) <= _TITLE_LENGTH else f"{text[: _TITLE_LENGTH - 3]}..."


def of_symbols(contract: Contract, search: SymbolSearch) -> Result:
    steps = [
        StepResult(each.bullet, _SYMBOL_VERDICTS.get(each.status, "pass"), each.detail)
        for each in search.symbols
    ]
    if not (wrong := [each for each in search.symbols if each.status in _SYMBOL_VERDICTS]):
        return replace(result("symbols", "", PASS, steps=steps), scenario_name=_SYMBOLS_NAME)
    code, action = (
        "symbol-unknown",
        "name a definition that can be read under ### Symbols, or fix the code around it",
    )
    if any(each.status == "missing" for each in wrong):
        code, action = "symbol-missing", "define what is missing, or correct its name under ### Symbols"
    judged = result(
        "symbols",
        "",
        code,
        f"{len(wrong)} of {len(steps)} symbols did not resolve",
        action,
        excerpt="\n".join(f"{each.bullet}: {each.detail}" for each in wrong),
        location=f"{contract.path}:{wrong[0].line}",
        evidence=(
            PatternMatch(pattern=_SYMBOL_PATTERNS[each.status], matched=True, locations=(each.bullet,))
            for each in wrong
        ),
        steps=steps,
    )
    return replace(judged, scenario_name=_SYMBOLS_NAME)


def of_paths(matches: PathMatches) -> Result:
    steps = [
        StepResult(each.path, "fail" if each.match in ("forbidden", "outside") else "pass", _why(each))
        for each in matches.paths
    ]
    evidence = [
        PatternMatch(pattern=each.pattern or NOT_ALLOWED, matched=bool(each.pattern), locations=(each.path,))
        for each in matches.paths
        if each.match != "unrestricted"
    ]
    if not (
        wrong := [each for each, step in zip(matches.paths, steps, strict=True) if step.verdict == "fail"]
    ):
        return result("boundaries", _PATHS_TITLE, PASS, steps=steps, evidence=evidence)
    described = (f"{each.path}{each.change and f' ({each.change})'} {_why(each)}" for each in wrong)
    lines = first_lines([line.replace("\n", r"\n") for line in described], _PATHS_SHOWN)
    reason = lines.pop() if len(wrong) == 1 else f"{len(wrong)} changed paths cross the boundaries"
    if any(each.match == "outside" for each in wrong):
        by = f" by {matches.allowing_contracts:,} contracts together" * (matches.allowing_contracts > 1)
        lines.append(f"allowed{by}: {first_names(matches.allowed, _PATHS_SHOWN)}")
    return result(
        "boundaries",
        _PATHS_TITLE,
        "path-not-allowed",
        reason,
        "undo what crosses the boundaries, or ask the contract's author to widen them",
        excerpt="\n".join(lines),
        location=wrong[0].location,
        steps=steps,
        evidence=evidence,
    )


def _why(path: PathMatch) -> str:
    return _PATH_REASONS[path.match].format(path.pattern)


def of_line_counts(counts: LineCounts) -> Result:
    added, deleted = (sum(each[side] for each in counts.files.values()) for side in (0, 1))
    holds = added / deleted <= counts.limit if deleted else not added
    code = PASS if holds else "line-ratio"
    measured = (
        f"lines added: {added}, deleted: {deleted}; the limit is {counts.limit:g} added for each deleted"
    )
    by_growth = sorted(counts.files.items(), key=lambda item: item[1][1] - item[1][0])
    files = tuple(f"{path} +{plus} -{minus}" for path, (plus, minus) in by_growth if plus or minus)
    judged = result(
        "complexity",
        "code quality gate",
        code,
        steps=[StepResult(counts.bullet, verdict_of(code), measured)],
        evidence=[PatternMatch(pattern=f"line ratio <= {counts.limit:g}", matched=holds, locations=files)],
    )
    if holds:
        return judged
    action, excerpt = (
        "add less, or delete the code that the change replaces",
        first_lines(files, _LINES_SHOWN),
    )
    return replace(judged, reason=measured, excerpt="\n".join(excerpt), next=action, location=counts.location)


def of_exploration(contract: Contract, search: Exploration) -> Result:
    layer, title = "explore", "variations of the cases"
    if search.replaying:
        layer, title = "counterexample", "the kept counterexamples"
    if search.error:
        action = f"make the programs of {contract.path} runnable here"
        action += "" if search.replaying else ", or leave out --explore"
        return result(layer, title, "exploration-failed", search.error, action)
    if compared := search.cases - search.inconclusive:
        return result(layer, f"no difference in {compared} variations", PASS)
    reason = f"on all {search.cases}, the original hung, flooded or disagreed with itself"
    action = f"add a `Mask:` for what changes between runs to {contract.path}, or leave out --explore"
    return result(layer, title, "exploration-failed", reason, action)


def of_contradiction(contract: Contract, found: Contradiction) -> Result:
    """One that is found again counts as this run's, or a second try would get past `--ratchet`."""
    return result(
        "explore" if found.found_now else "counterexample",
        found.case,
        "counterexample",
        one_line(f"it contradicts `{contract.obligation_id(found.scenario.rule)}`: {found.summary}"),
        f"fix the rebuild so that `{found.case}` does what the original does; if the difference is "
        f"meant, have that case put in {contract.path} with its `Expect:` or `Exit:`",
        excerpt=few_lines(found.comparison.diff),
        location=f"{contract.path}:{found.scenario.line}",
        evidence=[found.comparison],
    )
