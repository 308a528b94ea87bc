"""JavaScript and TypeScript."""

from owed.languages.registry import TEST_HELPER, USER_CACHE, Names

NAMES = Names(
    suffixes={"javascript": "js jsx mjs cjs", "typescript": "ts mts cts", "tsx": "tsx"},
    interpreters={"node": "javascript"},
    manifests=("package.json",),
    build_files=r"package\.json$",
    installed=r"(?:^|/)node_modules/",
    tests=r"(?:^|/)__(?:tests|mocks)__/|(?:^|/)tests?\.[cm]?[jt]s$|\.(?:test|spec)\.[cm]?[jt]sx?$",
    test_support=rf"(?:{TEST_HELPER}|(?:^|/)(?:specs?/.*|test-[^/]*)|[_-](?:test|spec))\.[cm]?[jt]sx?$"
    r"|(?:(?:^|/)step[_-]definitions/.*|^features/(?:steps|support)/[^/]*)\.[cm]?[jt]s$",
    runner_settings=r"(?:^|/)(?:(?:jest|vitest)[.-](?:[\w-]+\.)*(?:config|setup|workspace)\.[\w.]+"
    r"|\.mocharc(?:\.\w+)*|node\.config\.json|cucumber\.(?:[cm]?js|json|ya?ml))$",
    loads_itself=r"(?:^|/)(?:__mocks__/|(?:jest|vitest)[.-])",
    tool_settings=r"(?:^|/)(?:(?:babel|vite|webpack|rollup|eslint|next|nuxt|metro|playwright|postcss|svelte"
    r"|astro|tsup)\.config(?:\.\w+)+|\.\w+rc\.[cm]?js)$",
    not_mutated=r"\.(?:d\.ts|min\.js|config\.[cm]?[jt]s)$",
    package_file=r"/index\.\w+$",
    runner_variables=r"JEST_WORKER_ID|VITEST(?:_WORKER_ID|_POOL_ID)?|NODE_TEST_CONTEXT",
    dependency_files=r"(?:^|/)(?:package(?:-lock)?\.json|pnpm-lock\.yaml)$",
    has_toolchain=True,
    library="js",
    scripts=(".js", ".mjs", ".cjs", ".ts"),
    script_runners="node(?:js)?",
    other_runners="deno|bun|tsx|npx|npm",
    caches=rf"(?:{USER_CACHE}/(node|node-gyp|deno|bun)|\$HOME/\.(npm|bun)"
    r"|\$TMPDIR/(?:node-compile-cache|v8-compile-cache-\d+|tsx-\d+))(?:/.*)?",
    has_meter=True,
)
