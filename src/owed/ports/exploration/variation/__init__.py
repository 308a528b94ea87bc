"""Makes new probes out of those that a contract's cases give."""
