"""From text to a `Contract`: grammar, inheritance and lint."""
