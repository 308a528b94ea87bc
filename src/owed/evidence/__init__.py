"""Content-addressed records and their bundles. Pure: no I/O and no clock."""
