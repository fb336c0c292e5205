"""What the page's process does from its start to its end."""

import logging
import os
import signal
import socket
import threading
from multiprocessing.connection import Connection

from edge.node.page.entry import give_way
from edge.web.app import application
from edge.web.feeding import feeding
from edge.web.node_link import NodeLink
from edge.web.server import serve
from edge.web.site import Site

_NICENESS = 10


def run(listener: socket.socket | None, pipe: Connection) -> None:
    """The node sends its settings first. This ends when the node does."""
    logging.basicConfig(format="sawline: %(message)s", level=logging.INFO)
    give_way(_NICENESS)
    try:
        site = Site(pipe.recv(), NodeLink(pipe), listener.getsockname()[0] if listener else "127.0.0.1")
    except (EOFError, OSError):
        return
    threading.Thread(target=_end_with, args=(site.node.closed,), daemon=True).start()
    signal.signal(signal.SIGTERM, lambda *_: None)  # The server stops at it, and then raises it again.
    with feeding(site):
        serve(application(site), listener, site.node.say_alive)


def _end_with(node_gone: threading.Event) -> None:
    node_gone.wait()
    os._exit(0)  # At once, so that a new node finds the port free. Nothing here is left half written.
