"""Maven's and Gradle's tools."""

from pathlib import Path

from owed.languages.toolchain import Toolchain, Where

GRADLE_FILES = ("build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts")
_OUTPUT = {"target": ("pom.xml",), "build": GRADLE_FILES, ".gradle": GRADLE_FILES}


class JavaToolchain(Toolchain):
    folder = "java"
    suffixes = (".java", ".kt", ".groovy", ".scala")
    programs = ("mvn", "gradle")
    shared_variables = ("GRADLE_USER_HOME",)

    def manages(self, folder: Path, where: Where) -> bool:
        """A copy builds afresh, or the classes of tests that it lacks would still run."""
        return where == "ignored" and any(
            folder.with_name(name).exists() for name in _OUTPUT.get(folder.name, ())
        )


TOOLCHAIN = JavaToolchain()
