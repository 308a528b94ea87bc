"""What all languages share, and those of which only comments and strings are read."""

from owed.languages.registry import USER_CACHE, Names

NAMES = Names(
    suffixes={
        "bash": "sh bash zsh ksh bats",
        "csharp": "cs",
        "elixir": "ex exs",
        "kotlin": "kt kts",
        "lua": "lua",
        "php": "php",
        "ruby": "rb rake gemspec",
        "scala": "scala sbt",
        "swift": "swift",
    },
    interpreters={"ruby": "ruby", "lua": "lua", "sh": "bash"},
    build_files=r"(?:(?:gnu)?makefile|dockerfile|containerfile|justfile|rakefile|gemfile|jenkinsfile|build)$",
    tests=r"(?:^|/)(?:tests?|testdata)/|_(?:test\.(?:rb|exs)|spec\.rb)$",
    test_support=r"(?:^|/)(?:__(?:fixtures|snapshots|test)__"
    r"|test[_-]?(?:data|utils?|helpers?|support|fixtures|cases))/"
    r"|^(?:testing|fixtures|e2e)/|\.(?:snap|snapshot|golden|ambr|feature)$"
    r"|(?:^|/)(?:expected|goldens?|snapshots)(?:/.*|[._-][^/]*|)\.(?:txt|json|ya?ml|csv|out|xml|html)$",
    runner_settings=r"(?:^|/)(?:\.rspec(?:-local)?|(?:spec|rails)_helper\.rb|spec/support/.*\.rb|\.busted"
    r"|phpunit(?:\.dist)?\.xml(?:\.dist)?|[^/]*\.runsettings|xunit\.runner\.json|setup_suite\.bash)$",
    not_mutated=r"^(?:docs?|benches|benchmarks?)/",
    runner_variables="OWED_PROBE",
    dependency_files=r"\.lock$",
    scripts=(".rb", ".pl", ".sh", ".lua", ".php"),
    script_runners="ruby|perl|php|lua|(?:ba|da|k|z)?sh",
    other_runners="luajit|tclsh|Rscript|dotnet|ash|[gmn]?awk|env",
    caches=rf"(?:{USER_CACHE}/(zig|rosetta)|\$HOME/\.(dotnet)|\$TMPDIR/xcrun_db)(?:/.*)?",
)
