"""One self-contained page on all contracts. It is whole without its script, which only filters."""

from owed.report.html.glance import headline
from owed.report.html.page import may_replace, render

__all__ = ["headline", "may_replace", "render"]
