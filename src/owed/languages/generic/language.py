"""A language of which nothing particular is known."""

from owed.languages.protocol import Language

LANGUAGE = Language(name="generic", missing_error="[Nn]o such file|ENOENT")
