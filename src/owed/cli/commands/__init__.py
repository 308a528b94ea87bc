"""A command NAME is `NAME_arguments` and `run_NAME`. What only one of a module's needs, it imports itself."""
