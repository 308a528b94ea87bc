"""Java."""

from owed.languages.registry import Names

NAMES = Names(
    suffixes={"java": "java"},
    manifests=("pom.xml",),
    build_files=r"pom\.xml$",
    runner_settings=r"(?:^|/)(?:junit-platform\.properties|testng[\w-]*\.xml|\.mvn/(?:maven|jvm)\.config|mvnw|gradlew)$",
    has_toolchain=True,
    scripts=(".java",),
    other_runners="java",
    caches=r"\$TMPDIR/hsperfdata_[^/]+(?:/.*)?",
)
