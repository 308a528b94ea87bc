"""What is known of one function, in a form that says nothing of where it stands.

A dossier holds one `Facet` for each dimension that its kind has. Whoever makes one leaves out line numbers,
addresses, layout and comments, so that equal facets mean an equal function wherever it was moved.
"""

from typing import Literal

import msgspec

Kind = Literal["source", "binary", "rea"]


class Facet(msgspec.Struct, frozen=True):
    """One dimension of one function, as lines that a person can read in a diff."""

    items: tuple[str, ...] = ()
    """Compared in order: sort them where order means nothing."""
    unknown: str = ""
    """Why the items cannot be relied on at all. The dimension is then `unknown`."""
    truncated: str = ""
    """Why some items are missing. The dimension is then `truncated`."""
    partial: str = ""
    """What the items do not tell. A difference still counts, but equal items are `unknown`."""


class Dossier(msgspec.Struct, frozen=True, kw_only=True):
    """A dimension that this kind of dossier does not have is None."""

    kind: Kind
    path: str
    name: str
    language: str
    """A source language, an instruction set, or the tool that decompiled it. Only like compares with like."""
    subject_sha256: str
    """Of the whole file."""
    location: str = ""
    """For people, and never compared: `line 12`, `0x4010`."""
    generated_name: bool = False
    """A disassembler made the name up, so it identifies nothing."""
    limitations: tuple[str, ...] = ()

    identity: Facet | None = None
    """The signature. The name is compared apart."""
    text: Facet | None = None
    pseudocode: Facet | None = None
    assembly: Facet | None = None
    comments: Facet | None = None
    calls: Facet | None = None
    references: Facet | None = None
    strings_names: Facet | None = None
    """Strings and constants."""
    cfg: Facet | None = None
    """Control flow."""
