"""Whether one function leads to another through calls."""
