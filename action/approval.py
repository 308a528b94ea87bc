"""Prints the Action's outputs `commit` and `by` if a maintainer approved the pull request's newest commit."""

import json
import os
import sys
from collections.abc import Iterator
from http.client import HTTPException
from itertools import count
from pathlib import Path
from typing import Any
from urllib.parse import quote
from urllib.request import Request, urlopen

PAGE = 100


def ask(path: str) -> Any:
    request = Request(f"{os.environ['GITHUB_API_URL']}/repos/{os.environ['GITHUB_REPOSITORY']}/{path}")
    request.add_unredirected_header("Authorization", f"Bearer {os.environ['OWED_TOKEN']}")
    with urlopen(request, timeout=30) as answer:
        return json.load(answer)


def reviews(number: int) -> Iterator[Any]:
    for page in count(1):
        yield from (found := ask(f"pulls/{number}/reviews?per_page={PAGE}&page={page}"))
        if len(found) < PAGE:
            return


def approvers(event: Any) -> Iterator[Any]:
    pull = event["pull_request"]
    # A label stays on after a push, so only the event that adds it says which commit was meant.
    if event.get("action") == "labeled" and event["label"]["name"] == os.environ["OWED_LABEL"]:
        yield event["sender"]
    latest = {
        each["user"]["login"]: each
        for each in reviews(pull["number"])
        if each["user"] and each["state"] not in ("COMMENTED", "PENDING")
    }
    for each in latest.values():
        if each["state"] == "APPROVED" and each["commit_id"] == pull["head"]["sha"]:
            yield each["user"]


def is_maintainer(user: Any) -> bool:
    """Anyone may review a public repository, and to add a label takes less than write access."""
    if user["type"] != "User":
        return False
    return ask(f"collaborators/{quote(user['login'])}/permission")["permission"] in ("admin", "write")


def main() -> None:
    event = json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())
    try:
        if user := next(filter(is_maintainer, approvers(event)), None):
            print(f"commit={event['pull_request']['head']['sha']}\nby={user['login']}")
    except (OSError, HTTPException, ValueError) as error:
        fix = "give the job `pull-requests: read`"
        print(f"::warning::no approval counts, since GitHub answered {error!r}; {fix}", file=sys.stderr)


if __name__ == "__main__":
    main()
