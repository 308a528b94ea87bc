"""Java."""

from owed.languages.registry import Names

NAMES = Names(
    suffixes={"java": "java"},
    manifests=("pom.xml",),
    build_files=r"pom\.xml$",
    runner_settings=r"(?:^|/)(?:junit-platform\.properties|testng[\w-]*\.xml|\.mvn/(?:maven|jvm)\.config)$",
    scripts=(".java",),
    other_runners="java",
    caches=r"\$TMPDIR/hsperfdata_[^/]+(?:/.*)?",
)
