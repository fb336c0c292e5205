"""The two ends of a protocol. Neither one blocks or reads a clock, so the simulator runs them as they are."""

from typing import NamedTuple, Protocol

from firmware_io.commands import Command, Reply


class Server(Protocol):
    """The node's end. It is built with an `Execute`, and calls that only from `turn`."""

    @property
    def bad_messages(self) -> int: ...

    def turn(self, now_s: float) -> None:
        """Read what has come, and write what is due."""

    def close(self) -> None: ...


class Response(NamedTuple):
    address: int
    command: Command | None  # None if the node spoke unasked
    reply: Reply | None  # None if no good answer came in time


class Caller(Protocol):
    """The controller's end. It asks one thing at a time, and does not retry."""

    def ask(self, address: int, command: Command, now_s: float) -> None:
        """Start an exchange. Exactly one `Response` with this command ends it."""

    def turn(self, now_s: float) -> list[Response]: ...
