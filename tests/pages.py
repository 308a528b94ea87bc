"""Puts the pages of an MCP answer together, as the manual says to."""

import copy


def joined(pages):
    pages = copy.deepcopy(pages)
    whole = {"": {key: value for key, value in pages[0].items() if key not in ("left_out", "cursor", "rest")}}
    for piece in (piece for page in pages for piece in page.get("rest", ())):
        holder, key = whole, ""
        for step in piece["path"].split("/")[1:]:
            holder = holder[key]
            key = int(step) if isinstance(holder, list) else step.replace("~1", "/").replace("~0", "~")
        assert len(holder[key]) == piece["offset"]
        holder[key] = (
            holder[key] | piece["value"] if isinstance(holder[key], dict) else holder[key] + piece["value"]
        )
    return whole[""]
