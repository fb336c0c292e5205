"""A serial cable or bus on a simulated clock. Bytes take their real time, and a port fails as pyserial's does."""

import random

import serial

from firmware_io.serial_link import Port, PortSettings

_BUFFER_BYTES = 4096  # as in Linux; what does not fit is lost


class Plug:
    """One device's plug. The faults count how many causes are at work, so that they can overlap."""

    def __init__(self) -> None:
        self.unplugged = self.mute = 0
        self.sending = bytearray()
        self.credit_bytes = 0.0
        self._heard: bytearray | None = None  # None while the port is closed

    def open(self, _: PortSettings) -> Port:
        self._check_plug()
        self._heard = bytearray()
        return self

    def read(self, size: int) -> bytes:
        self._check_plug()
        if not self._heard:
            return b""
        data = bytes(self._heard[:size])
        del self._heard[:size]
        return data

    def write(self, data: bytes) -> int:
        self._check_plug()
        self.sending += data
        return len(data)

    def close(self) -> None:
        self.sending.clear()
        self._heard = None

    def hear(self, data: bytes) -> None:
        if self._heard is not None and not self.unplugged:
            self._heard += data[: _BUFFER_BYTES - len(self._heard)]

    def _check_plug(self) -> None:
        if self.unplugged:
            raise serial.SerialException("the adapter is unplugged")


class Cable:
    """On a `shared` one, such as two-wire RS-485, two that talk at once garble each other."""

    def __init__(self, byte_s: float, shared: bool, rng: random.Random) -> None:
        self.noise = self.echo = 0
        self.collisions = 0
        self._byte_s, self._shared, self._rng = byte_s, shared, rng
        self._plugs: list[Plug] = []

    def plug(self) -> Plug:
        self._plugs.append(Plug())
        return self._plugs[-1]

    def carry(self, step_s: float) -> None:
        talkers = [plug for plug in self._plugs if plug.sending]
        colliding = self._shared and len(talkers) > 1
        self.collisions += colliding
        for talker in talkers:
            count, talker.credit_bytes = divmod(talker.credit_bytes + step_s / self._byte_s, 1)
            data = bytes(talker.sending[: int(count)])
            del talker.sending[: int(count)]
            if not talker.sending:
                talker.credit_bytes = 0
            if colliding or self.noise:
                data = self._garble(data, 0.5 if colliding else 0.02)
            for plug in self._plugs:
                if not talker.mute and (plug is not talker or self.echo):
                    plug.hear(data)
        if self.noise and self._rng.random() < 20 * step_s:  # as when a motor starts
            burst = self._rng.randbytes(self._rng.randint(1, 8))
            for plug in self._plugs:
                plug.hear(burst)

    def _garble(self, data: bytes, share: float) -> bytes:
        """Each byte that is struck is lost, changed or made two."""
        rng = self._rng
        return b"".join(rng.randbytes(rng.randrange(3)) if rng.random() < share else bytes([byte]) for byte in data)
