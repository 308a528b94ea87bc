"""One module a language. Its `READERS` say what each kind of node declares."""
