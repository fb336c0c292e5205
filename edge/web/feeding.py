"""Runs the MQTT feed beside the page."""

import contextlib
import logging
import threading
from collections.abc import Iterator
from typing import Any

from edge.web.site import Site
from edge.web.status import status_of

_NO_CLIENT = "the MQTT client is missing; install sawline[mqtt]"
_STOP_S = 1.5

log = logging.getLogger(__name__)


@contextlib.contextmanager
def feeding(site: Site) -> Iterator[None]:
    def state() -> dict[str, Any] | None:
        return None if site.node.closed.is_set() else status_of(site)

    with contextlib.ExitStack() as stack:
        if mqtt := site.settings.mqtt:
            try:
                from edge.feed.publisher import Feed
            except ImportError:
                log.error("%s", _NO_CLIENT)
                site.feed_fault = lambda: _NO_CLIENT
            else:
                feed, stop = Feed(mqtt, site.settings.stage, site.state, site.settings.shifts, state), threading.Event()
                site.feed_fault = lambda: feed.fault
                thread = threading.Thread(target=feed.run, args=(stop,), name="feed", daemon=True)
                thread.start()
                stack.callback(thread.join, _STOP_S)
                stack.callback(stop.set)
        yield
