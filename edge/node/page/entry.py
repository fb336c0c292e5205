"""Where the page's process begins. It steps behind the node before it imports anything large."""

import contextlib
import importlib
import os
import signal
import socket
from multiprocessing.connection import Connection
from pathlib import Path


def become_page(listener: socket.socket | None, pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The node ends it.
    give_way(0)  # The service runs above the usual priority. A start at less than the usual could take minutes.
    importlib.import_module("edge.web.process").run(listener, pipe)  # No node imports this.


def give_way(niceness: int) -> None:
    """For the processor, and for memory. The threads that start later inherit this."""
    with contextlib.suppress(AttributeError, OSError):  # These need Linux.
        os.nice(max(niceness - os.nice(0), 0))
        Path("/proc/self/oom_score_adj").write_text("1000")
