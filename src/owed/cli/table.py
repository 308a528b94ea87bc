"""Every command, with its line of help and the arguments of an example. Its code is in `commands/`."""

GROUPS: dict[str, dict[str, tuple[str, str]]] = {
    "see what is owed": {
        "status": (
            "show each contract's state and the next step; runs nothing. Also `owed` alone",
            "--format json",
        ),
        "ledger": (
            "list each obligation with its proof, or what it lacks; runs nothing",
            "specs/refunds.spec.md",
        ),
        "show": ("print in full what a report cut short, or run a case again", "out_3f2a9c1b7d04"),
        "explain": ("show a contract and its verdicts, for a reviewer", "specs/refunds.spec.md --history"),
        "matrix": ("list each scenario's rule, test, verdict and provenance", "specs/refunds.spec.md"),
        "report": ("write one HTML page on all contracts; runs nothing", "--out report.html"),
    },
    "write a contract": {
        "init": (
            "write a new contract, or draft one from tests or an original",
            "--name refunds --from-tests",
        ),
        "lint": ("find what makes a contract weak or unprovable", "specs/refunds.spec.md"),
        "parse": ("show a contract's file as owed reads it", "specs/refunds.spec.md --format json"),
        "contract": ("show a contract together with what it inherits", "specs/refunds.spec.md"),
        "record": ("run the original on a contract's cases, and save the results", "specs/wc.spec.md"),
        "amend": (
            "record why a failing contract is being changed",
            "specs/refunds.spec.md --reason 'the limit is 30 days'",
        ),
    },
    "run the gate": {
        "lifecycle": ("lint one contract and run its checks", "specs/refunds.spec.md --base main"),
        "verify": ("run one contract's checks, without lint", "specs/refunds.spec.md --format json"),
        "guard": ("lint and check every contract under specs/", "--base main"),
        "explore": (
            "look for inputs on which the rebuild and the original differ",
            "specs/wc.spec.md --time 60s",
        ),
        "merge": (
            "combine the reports of `--shard I/N` into one verdict; runs no test",
            "shard-1.json shard-2.json",
        ),
        "stamp": ("print the verdict as git trailers", "specs/refunds.spec.md"),
    },
    "review by a person or by AI": {
        "resolve-ai": (
            "apply a model's decisions to the scenarios that have no test",
            "specs/refunds.spec.md --decisions decisions.json",
        ),
        "approve": (
            "record a person's approval of a scenario or a contract",
            "specs/refunds.spec.md --scenario 'the receipt reads well'",
        ),
        "dispute": (
            "tell the reviewer that a scenario is wrong; the gate still fails",
            "specs/refunds.spec.md --scenario 'late refund' --reason 'policy says 30 days'",
        ),
    },
    "compare": {
        "compare": (
            "compare two programs, artifacts or functions, with no contract",
            "programs /usr/bin/wc /usr/bin/busybox --run 'echo a b | wc'",
        ),
        "call-path": ("find the chains of calls from one function to another", "src --from main --to save"),
        "claims": ("check a list of claims that two things are the same", "claims.json"),
        "changes": (
            "show how each rule's code and its cases' results changed since a base",
            "specs/wc.spec.md --base main",
        ),
    },
    "integrate": {
        "mcp": ("serve the tools to an agent, over stdio", "--base main"),
        "hook": ("keep an agent from stopping while something is owed; reads stdin", "--base main"),
        "install-hooks": ("set up git's hook, or an agent's hook and skill", "--agent claude --git"),
        "completion": ("print a completion script for bash, zsh or fish", "bash"),
        "tool": ("call a tool: JSON in, JSON out", "build_reconstruction_obligation_ledger request.json"),
        "schema": (
            "print the JSON Schema of a tool's input and output",
            "build_reconstruction_obligation_ledger",
        ),
    },
}

COMMANDS = {name: entry for commands in GROUPS.values() for name, entry in commands.items()}
