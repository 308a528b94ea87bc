"""Java."""

from owed.languages.registry import Names

NAMES = Names(
    suffixes={"java": "java"},
    manifests=("pom.xml",),
    build_files=r"pom\.xml$",
    scripts=(".java",),
    other_runners="java",
    caches=r"\$TMPDIR/hsperfdata_[^/]+(?:/.*)?",
)
