"""`owed claims`: pass, fail or unknown for each claim in a file."""

from argparse import ArgumentParser, Namespace

from msgspec.structs import replace

from owed.app.claims import verify_claims
from owed.cli import numbers, output
from owed.compare.claims.request import read_request
from owed.compare.pages import DEFAULT_LIMIT
from owed.report import claims_text
from owed.state.json_input import naming, read_json


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="the claims, as JSON; `-` for standard input")
    numbers.add_paging(parser, "claims", DEFAULT_LIMIT)
    # REA's request may ask for a page itself.
    parser.set_defaults(offset=None, limit=None)
    output.add_format(parser, "text", "json")


def run(arguments: Namespace) -> int:
    raw = read_json(arguments.file)
    with naming(arguments.file), output.progress() as progress:
        request, digest = read_request(raw)
        paging = {key: value for key in ("offset", "limit") if (value := getattr(arguments, key)) is not None}
        result = verify_claims(replace(request, **paging), digest, progress)
    output.print_answer(arguments, result, lambda: claims_text.render(result, output.style()))
    return 0 if result.status == "pass" else 1
