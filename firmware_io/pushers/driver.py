"""What a pusher's driver does: it words four requests, and reads lines. It has no port and no clock.

There is no request for the tool, so no caller can fire a saw. Positions are in the machine's own units.
"""

from abc import ABC, abstractmethod
from enum import Enum, auto
from typing import ClassVar, NamedTuple


class State(Enum):
    READY = auto()  # or the machine does not say; only its position then shows that it moves
    MOVING = auto()
    NOT_HOMED = auto()
    BLOCKED = auto()  # A person must free it at the machine.


class Reading(NamedTuple):
    state: State
    position: float
    cause: str = ""  # why it is blocked


class Complaint(NamedTuple):
    """The machine has refused a request, or has met a fault."""

    cause: str


class Homed(NamedTuple):
    """The machine says that homing has ended."""


Reply = Reading | Complaint | Homed


class Driver(ABC):
    on_network: ClassVar[bool] = False
    default_baud: ClassVar[int] = 115_200
    may_be_silent_while_homing: ClassVar[bool] = True
    advice: ClassVar[str]  # what to check if it does not answer

    @abstractmethod
    def move(self, position: float) -> bytes: ...

    @abstractmethod
    def home(self) -> bytes: ...

    @abstractmethod
    def stop(self, homing: bool) -> bytes:
        """Must leave nothing that the machine could resume, and be harmless at rest."""

    @abstractmethod
    def ask(self, homing: bool) -> bytes:
        """Brings a `Reading`, and changes nothing."""

    @abstractmethod
    def understand(self, line: str, homing: bool) -> Reply | None:
        """None for a line that is garbled, or tells nothing that is needed."""
