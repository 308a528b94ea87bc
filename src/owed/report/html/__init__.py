"""One self-contained page on all contracts. It is whole without its script, which only filters."""

from base64 import b64encode
from hashlib import sha256
from importlib.resources import files

from owed import __version__
from owed.app.overview import Overview
from owed.app.status import Standing
from owed.report.html import contracts, glance
from owed.report.html.charts import burn_down, dependencies
from owed.report.html.glance import headline
from owed.report.html.markup import Content, Html, badge, prose, tag

_OPENING = "<!doctype html>\n<!-- owed report -->\n"
_FILTERS = {"": "All", "owed": "Owed", "failed": "Failed", "proven": "Proven", "word": "To review"}


def may_replace(content: bytes) -> bool:
    """Whether writing over a file loses nothing: it is empty, or an earlier page."""
    return not content or content.startswith(_OPENING.encode())


def render(overview: Overview) -> bytes:
    style, script = (
        Html(files(__package__).joinpath(name).read_text("utf-8")) for name in ("page.css", "page.js")
    )
    policy = (
        f"default-src 'none'; style-src {_source(style)}; script-src {_source(script)}; "
        "base-uri 'none'; form-action 'none'"
    )
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=policy),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", f"owed: {glance.headline(overview)}"),
        tag("style", style),
    )
    document = tag("html", head, tag("body", _body(overview), tag("script", script)), lang="en")
    return f"{_OPENING}{document}\n".encode(errors="backslashreplace")


def _source(text: str) -> str:
    return f"'sha256-{b64encode(sha256(text.encode()).digest()).decode()}'"


def _body(overview: Overview) -> Content:
    standing = overview.standing
    parts = [(each, contracts.obligations_in(each)) for each in standing.report.contracts]
    obligations = [obligation for _, own in parts for obligation in own]
    # What is owed comes first.
    parts.sort(key=lambda part: (part[0].passed or not part[0].scenarios, not part[0].summary.failed))
    top = tag(
        "div.top",
        tag("b", "owed"),
        tag("span.aside", "stored verdicts against tree ", tag("code", overview.tree_sha256[:12])),
        tag("button", "Dark", id="theme", type="button", hidden=True),
    )
    ledger = tag(
        "div",
        _controls(),
        _across_contracts(standing),
        (contracts.section(*part) for part in parts),
        id="ledger",
    )
    said = tag(
        "div.notices",
        glance.next_steps(standing),
        glance.on_trust(standing.report.contracts),
        glance.not_checked(standing.report.contracts),
    )
    side = tag("aside", dependencies(obligations), burn_down(overview))
    jumps = tag(
        "nav", tag("a", "Dependencies", href="#dependencies"), tag("a", "Burn-down", href="#burn-down")
    )
    footer = (
        f"Written by owed {__version__}, which ran nothing for this page. A pass covers the declared cases "
        "only. The verdict that counts is a fresh run in CI with `--base`."
    )
    return [
        tag("header", top, glance.banner(standing, obligations), jumps),
        tag("main", said, ledger, side),
        tag("footer.aside", prose(footer)),
    ]


def _across_contracts(standing: Standing) -> Content:
    broken = (
        tag(
            "section.card.contract",
            tag("div.head", tag("h2", badge("bad", "broken"), tag("span.name", str(path)))),
            tag("div.result", tag("pre", error.message), data_is="owed failed"),
        )
        for path, error in standing.unreadable.items()
    )
    shared = contracts.checks(standing.report.checks)
    heading = tag("div.head", tag("h2", "All contracts"))
    return [broken, tag("section.card.contract", heading, shared) if shared else None]


def _controls() -> Html:
    """Hidden until the script runs, as they do nothing without it."""
    choices = (
        tag(
            "label",
            tag("input", type="radio", name="show", value=value, checked=not value),
            tag("span", text),
        )
        for value, text in _FILTERS.items()
    )
    return tag(
        "form",
        tag("input", id="search", type="search", placeholder="Search", aria_label="Search"),
        tag("div.choices", choices, role="radiogroup", aria_label="Show"),
        tag("span.aside", id="shown", role="status"),
        tag("span.aside.keys", tag("kbd", "/"), " search ", tag("kbd", "j"), tag("kbd", "k"), " move"),
        id="controls",
        role="search",
        autocomplete="off",
        hidden=True,
    )


__all__ = ["headline", "may_replace", "render"]
