"""What `owed init` does: a new contract from a template, from tests, or from an original."""
