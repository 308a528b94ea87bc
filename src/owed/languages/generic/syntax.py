"""Comments and strings of the other languages that have a grammar."""

from owed.languages.syntax.nodes import Grammar

GRAMMARS = {
    None: Grammar(),
    "bash": Grammar(),  # A shell's strings are often code.
    "csharp": Grammar(strings="string_literal verbatim_string_literal"),
    "elixir": Grammar(strings="quoted_content"),
    "kotlin": Grammar(comments="line_comment multiline_comment", strings="string_content"),
    "lua": Grammar(strings="string"),
    "php": Grammar(strings="string_content"),
    "ruby": Grammar(strings="string_content heredoc_content"),
    "scala": Grammar(comments="comment block_comment", strings="string"),
    "swift": Grammar(comments="comment multiline_comment", strings="line_str_text multi_line_str_text"),
}
