"""What the page's process does from its start to its end."""

import contextlib
import logging
import os
import signal
import socket
import threading
from multiprocessing.connection import Connection
from pathlib import Path

from edge.node.settings import NodeSettings

_NICENESS = 10


def run(settings: NodeSettings, listener: socket.socket | None, pipe: Connection) -> None:
    """It ends when the node does."""
    logging.basicConfig(format="sawline: %(message)s", level=logging.INFO)
    _give_way_to_the_node(0)  # The service runs above the usual priority, and the imports take seconds.
    from edge.web.app import application
    from edge.web.feeding import feeding
    from edge.web.node_link import NodeLink
    from edge.web.server import serve
    from edge.web.site import Site

    try:
        site = Site(settings, NodeLink(pipe), listener.getsockname()[0] if listener else "127.0.0.1")
    except EOFError:
        return
    app = application(site)
    _give_way_to_the_node(_NICENESS)
    threading.Thread(target=_end_with, args=(site.node.closed,), daemon=True).start()
    signal.signal(signal.SIGTERM, lambda *_: None)  # The server stops at it, and then raises it again.
    with feeding(site):
        serve(app, listener, site.node.say_alive)


def _give_way_to_the_node(niceness: int) -> None:
    """For the processor, and for memory. The threads that start later inherit this."""
    with contextlib.suppress(AttributeError, OSError):  # These need Linux.
        os.nice(max(niceness - os.nice(0), 0))
        Path("/proc/self/oom_score_adj").write_text("1000")


def _end_with(node_gone: threading.Event) -> None:
    node_gone.wait()
    os._exit(0)  # At once, so that a new node finds the port free. Nothing here is left half written.
