"""`owed claims`: pass, fail or unknown for each claim in a file."""

from argparse import ArgumentParser, Namespace

from msgspec.structs import replace

from owed.cli import output
from owed.compare.claims.request import read_request
from owed.errors import UsageError
from owed.gate.claim_lists import verify_claims
from owed.report import claims_text
from owed.store.json_input import naming, read_json


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="the claims, as JSON; `-` for standard input")
    parser.add_argument("--offset", type=int, metavar="N", help="leave out the first N claims")
    parser.add_argument("--limit", type=int, metavar="N", help="list at most N claims (default: 100)")
    output.add_format(parser, "text", "json")


def run(arguments: Namespace) -> int:
    paging = {key: value for key in ("offset", "limit") if (value := getattr(arguments, key)) is not None}
    if paging.get("offset", 0) < 0 or paging.get("limit", 1) < 1:
        raise UsageError("--offset must be 0 or more, and --limit 1 or more.")
    raw = read_json(arguments.file)
    with naming(arguments.file), output.progress() as progress:
        request, digest = read_request(raw)
        result = verify_claims(replace(request, **paging), digest, progress)
    if arguments.format == "json":
        output.print_json(result)
    else:
        output.print_text(claims_text.render(result, output.style()))
    return 0 if result.status == "pass" else 1
