"""The tool that settles a list of claims."""

from owed.compare.claims.request import read_request
from owed.compare.claims.result import Verification
from owed.gate.claims import verify_claims


def verify_reconstruction(arguments: object) -> Verification:
    return verify_claims(*read_request(arguments))
