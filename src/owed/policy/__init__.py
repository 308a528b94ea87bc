"""Facts in, a report out. It is pure, and alone makes verdicts and findings."""
