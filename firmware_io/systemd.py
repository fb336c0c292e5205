"""Tells systemd that the service is ready and still alive (sd_notify). Outside systemd it does nothing."""

import contextlib
import os
import socket
import time
from collections.abc import Callable, Mapping

_MESSAGES_PER_LIMIT = 4  # so that one lost message does not trip the watchdog


class Notifier:
    def __init__(self, environment: Mapping[str, str] = os.environ, clock_s: Callable[[], float] = time.monotonic):
        address = environment.get("NOTIFY_SOCKET", "")
        self._address = "\0" + address[1:] if address.startswith("@") else address
        self._period_s = int(environment.get("WATCHDOG_USEC", 0)) / 1e6 / _MESSAGES_PER_LIMIT
        self._clock_s = clock_s
        self._due_s = clock_s()

    def ready(self, status: str = "ready") -> None:
        self.status(status)
        self._send("READY=1")

    def status(self, text: str) -> None:
        """The line that `systemctl status` shows."""
        self._send("STATUS=" + " ".join(text.split()))  # A line break would start another field.

    def alive(self) -> None:
        """Call on every turn of the loop whose progress matters."""
        if self._period_s and (now_s := self._clock_s()) >= self._due_s:
            self._due_s = now_s + self._period_s
            self._send("WATCHDOG=1")

    def stopping(self) -> None:
        self._send("STOPPING=1")

    def _send(self, message: str) -> None:
        if self._address:
            # A busy systemd must never hold up a cut.
            with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
                channel.sendto(message.encode(errors="replace"), socket.MSG_DONTWAIT, self._address)
