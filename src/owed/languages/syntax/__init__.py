"""The only place that knows a syntax tree. Its modules hand out plain values, never nodes."""
