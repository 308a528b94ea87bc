"""What lint says about a contract, in the shape of its JSON."""

from typing import Literal

from msgspec import Struct

Severity = Literal["info", "warning", "error"]


class Span(Struct, frozen=True):
    start_line: int
    end_line: int
    start_col: int = 0
    end_col: int = 0


class Diagnostic(Struct, frozen=True):
    rule: str
    severity: Severity
    message: str
    span: Span
    suggestion: str


class Score(Struct, frozen=True):
    determinism: float
    testability: float
    coverage: float
    overall: float

    def reaches(self, minimum: float) -> bool:
        # A mean of thirds can land a rounding error below the figure that it equals.
        return self.overall >= minimum - 1e-9


class LintReport(Struct, frozen=True, kw_only=True, omit_defaults=True):
    spec_name: str
    diagnostics: tuple[Diagnostic, ...]
    acknowledged: tuple[Diagnostic, ...] = ()
    quality_score: Score

    @property
    def errors(self) -> tuple[Diagnostic, ...]:
        return tuple(found for found in self.diagnostics if found.severity == "error")

    def passes(self, min_score: float) -> bool:
        return not self.errors and self.quality_score.reaches(min_score)


def at(line: int, severity: Severity, rule: str, message: str, suggestion: str) -> Diagnostic:
    """A diagnostic about one line."""
    return Diagnostic(rule, severity, message, Span(line, line), suggestion)
