"""What every request may use."""

import ipaddress
import threading
from collections.abc import Callable
from pathlib import Path

from edge.node.settings import NodeSettings
from edge.web import password
from edge.web.access import Access
from edge.web.cameras import Cameras
from edge.web.node_link import NodeLink


class Site:
    def __init__(self, settings: NodeSettings, node: NodeLink, address: str) -> None:
        """`address` is the one that the page listens on."""
        self.settings, self.node, self.state = settings, node, Path(settings.state)
        self.on_loopback = ipaddress.ip_address(address).is_loopback
        self.access = Access(self.state, password.is_needed(address, settings.page.names))
        self.cameras = Cameras(node)
        self.feed_fault: Callable[[], str | None] = lambda: None  # None with no feed
        self.changing = threading.Lock()  # held from reading the log to writing it, so that nothing is undone twice
        self.planning = threading.Lock()  # One preview or trial at a time bounds the memory that they take.
