"""What the JavaScript runners share.

A probe (`probes/`) is loaded into the process that runs the tests. It turns off the tests that no selector
means, and writes each start and result to a journal before going on, so a hang or a crash has a name.
"""
