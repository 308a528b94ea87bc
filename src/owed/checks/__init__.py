"""One module for each check. A check returns facts, never a verdict."""
