"""The cable between a node and a virtual pusher."""

import random

from edge.simulator.shop.carriage import VirtualPusher
from firmware_io.serial_link import Port, PortSettings

GARBLED_SHARE = 0.03  # of the bytes


class Wire:
    """The faults count how many causes are at work, so that they can overlap."""

    def __init__(self, machine: VirtualPusher, rng: random.Random) -> None:
        self.unplugged = self.losing_replies = self.garbling_replies = self.losing_requests = 0
        self._machine, self._rng = machine, rng
        self._open = False
        self._requests, self._replies = bytearray(), bytearray()

    def open(self, _: PortSettings) -> Port:
        if self.unplugged:
            raise OSError("it is unplugged")
        self._open = True
        self._machine.connected()
        return self

    def read(self, size: int) -> bytes:
        self._check_plug()
        data = bytes(self._replies[:size])
        del self._replies[:size]
        return data

    def write(self, data: bytes) -> int:
        self._check_plug()
        self._requests += data
        return len(data)

    def close(self) -> None:
        if not self.unplugged and not self.losing_requests:
            self._machine.hear(bytes(self._requests))
        self._open = False
        self._requests.clear()
        self._replies.clear()

    def carry(self) -> None:
        machine = self._machine
        # TCP loses nothing. It keeps what it cannot deliver, for as long as the connection stays open.
        if machine.on_network and (self.unplugged or self.losing_requests):
            return
        if self._requests and not self.unplugged and not self.losing_requests:
            machine.hear(bytes(self._requests))
        self._requests.clear()
        if machine.said and self._open and not self.unplugged and not self.losing_replies:
            self._replies += self._garbled(machine.said) if self.garbling_replies else machine.said
        machine.said.clear()

    def _check_plug(self) -> None:
        if self.unplugged and not self._machine.on_network:  # A network gives no sign.
            raise OSError("it is unplugged")

    def _garbled(self, data: bytearray) -> bytes:
        """A byte that is struck is lost, or becomes any byte, or, worst of all, a digit."""
        rng = self._rng
        return b"".join(
            rng.choice((b"", rng.randbytes(1), b"%d" % rng.randrange(10)))
            if rng.random() < GARBLED_SHARE
            else b"%c" % b
            for b in data
        )
