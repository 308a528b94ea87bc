"""The values of `runner:`, each with what in `owed.languages` meets the `Runner` protocol.

The table is here because the contract reader checks the names, and may not import `languages`.
"""

# A `test_command` that names two runners, as `node node_modules/.bin/jest` does, means the first.
RUNNERS = {
    "pytest": "python.pytest:",
    "cargo": "rust.cargo:",
    "go": "go.gotest:",
    "vitest": "javascript.vitest:RUNNER",
    "jest": "javascript.jest:RUNNER",
    "mocha": "javascript.mocha:RUNNER",
    "node": "javascript.node:RUNNER",
    "junit": "generic.junit:",
}


def runners_in(folder: str) -> list[str]:
    return [name for name, module in RUNNERS.items() if module.startswith(f"{folder}.")]
