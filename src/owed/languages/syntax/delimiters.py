"""Comments and strings of a file that has no grammar, by their delimiters alone."""

import re

from owed.languages.registry import suffix_of
from owed.languages.syntax.model import Span

_HASH = r"(?<!\S)#.*"
_SLASHES = r"(?<!:)//.*"
_BLOCK = r"/\*[\s\S]*?\*/"
_MARKUP = r"<!--[\s\S]*?-->"
_STRING = r""""(?:\\.|[^"\\\n])*"|(?<!\w)'(?:\\.|[^'\\\n])*'"""
_COMMENTS = {
    "dart zig sol proto groovy gradle scss less m mm d v sv glsl wgsl json jsonc json5 mod": (
        f"{_SLASHES}|{_BLOCK}"
    ),
    "css": _BLOCK,
    "html htm xml vue svelte astro": f"{_MARKUP}|{_SLASHES}|{_BLOCK}",
    "tf hcl nix": f"{_HASH}|{_SLASHES}|{_BLOCK}",
    "pl pm r jl nim cr ps1 tcl awk pyx bzl mk cmake toml yaml yml txt cfg conf env graphql": _HASH,
    "sql": f"--.*|{_BLOCK}",
    "hs elm purs ada adb ads vhd": r"--.*|\{-(?!#)[\s\S]*?-\}",
    "ml mli fs fsx pas": rf"\(\*(?!\))[\s\S]*?\*\)|{_SLASHES}",
    "clj cljs cljc el lisp scm rkt asm ini": ";.*",
    "erl hrl": "%.*",
    "f90 f95 f03": "!.*",
}
_BY_SUFFIX = {suffix: comment for suffixes, comment in _COMMENTS.items() for suffix in suffixes.split()}
_WHOLE_LINE = r"^[ \t]*(?:#(?!\w)|//|--\s|;).*"


def comments_and_strings(path: str, text: str) -> tuple[list[Span], list[Span]]:
    comment = _BY_SUFFIX.get(suffix_of(path), _WHOLE_LINE)
    comments: list[Span] = []
    strings: list[Span] = []
    for match in re.finditer(f"({comment})|{_STRING}", text, re.MULTILINE):
        (comments if match[1] else strings).append(Span(*match.span()))
    return comments, strings
