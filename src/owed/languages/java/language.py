"""What the checks ask of Java."""

from owed.languages.protocol import Language

LANGUAGE = Language(name="java")
