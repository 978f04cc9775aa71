"""`./run demo`: the four nodes as real processes, and a client that puts them through their paces."""

import signal

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)  # Each ends a demo as Ctrl-C does.
