"""The tool that settles a list of claims."""

from owed.app.claims import verify_claims
from owed.compare.claims.request import read_request, refusal
from owed.compare.claims.verdicts import Verification


def verify_reconstruction(arguments: object) -> Verification:
    request, digest = read_request(arguments)
    for claim in request.specification.claims:
        # Allowing an agent this tool must not be allowing it a shell.
        if claim.run:
            advice = "Cite a comparison, or run `owed claims` from the command line"
            raise refusal(f"names commands, and a tool runs only those of a contract. {advice}", claim)
    return verify_claims(request, digest)
