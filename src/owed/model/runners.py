"""The values of `runner:`, each with what in `owed.languages` meets the `Runner` protocol.

The table is here because the contract reader checks the names, and may not import `languages`.
"""

# A `test_command` that names two runners, as `node node_modules/.bin/jest` does, means the first.
RUNNERS = {
    "pytest": "python.pytest:",
    "unittest": "python.unittest:UNITTEST",
    "django": "python.unittest:DJANGO",
    "cargo": "rust.cargo:",
    "go": "go.gotest:",
    "vitest": "javascript.vitest:RUNNER",
    "jest": "javascript.jest:RUNNER",
    "mocha": "javascript.mocha:RUNNER",
    "node": "javascript.node:RUNNER",
    "behave": "python.behave:",
    "cucumber-js": "javascript.cucumber:",
    "ctest": "c.ctest:",
    "maven": "java.builders:MAVEN",
    "gradle": "java.builders:GRADLE",
    "junit": "generic.junit:",
}
# How a `test_command` names a runner, where that is not by the runner's name.
COMMANDS = {
    "unittest": r"-m\s*unittest",
    "django": r"(?:-m\s*django|django-admin|manage\.py)\s+test",
    "maven": "mvnw?",
    "gradle": "gradlew?",
}


def runners_in(folder: str) -> list[str]:
    return [name for name, module in RUNNERS.items() if module.startswith(f"{folder}.")]
