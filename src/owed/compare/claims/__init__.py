"""A finite list of claims that two things are the same, each judged by one comparison."""
