"""The child's side of `tethered`, apart from it so that a child need not load asyncio."""

import os
import signal
import threading
from contextlib import suppress


def end_with(tether: int) -> None:
    """The main thread gets SIGTERM once this descriptor's other end is closed."""
    main = threading.get_ident()

    def watch() -> None:
        with suppress(OSError):
            os.read(tether, 1)
        signal.pthread_kill(main, signal.SIGTERM)

    threading.Thread(target=watch, daemon=True).start()
