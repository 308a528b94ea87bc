"""Libraries as the two sides of a port: their drivers, and where their code lies."""
