"""One board, as a node follows it. Only the ports' thread touches it."""

import math
from dataclasses import dataclass, field
from enum import Enum, StrEnum, auto
from typing import NamedTuple

from edge.board import Defect
from edge.cutting.plan import Plan
from edge.node.boards.key import BoardKey
from edge.node.boards.status_codes import Withheld
from edge.node.messages import ScanStart
from edge.node.settings import NodeSettings
from edge.recipe import Recipe
from edge.scan.events import Ended, Unseen
from firmware_io.commands import Result


class State(Enum):
    ANNOUNCED = auto()  # The controller has told of it, and the camera has not.
    IN_VIEW = auto()  # When its scan ends, it takes over the announcement that fits it.
    SCANNED = auto()  # It may still wait for its id or its hand-over.
    PLANNING = auto()
    DECIDED = auto()  # Its status and cuts do not change again.
    SENT = auto()
    CLOSED = auto()


_NEXT_STATES = {
    State.ANNOUNCED: {State.DECIDED, State.CLOSED},
    State.IN_VIEW: {State.SCANNED},
    State.SCANNED: {State.PLANNING, State.DECIDED},
    State.PLANNING: {State.DECIDED},
    State.DECIDED: {State.SENT, State.CLOSED},
    State.SENT: {State.CLOSED},
    State.CLOSED: set(),
}


class Delivery(StrEnum):
    """How far a result has got. The first three are also the names of counters."""

    DROPPED = "dropped"
    UNCONFIRMED = "unconfirmed"
    ACKNOWLEDGED = "acknowledged"
    # No controller has asked for these boards, so they have no result.
    TRIAL = "trial"  # The controller was offline or silent.
    PLANNED = "planned"  # The node has no controller and no pusher.
    QUEUED = "queued"  # for the pusher, which says what becomes of it


class Announcement(NamedTuple):
    key: BoardKey
    expected_mm: float  # the belt position at which the leading end reaches the camera; NaN for a trigger
    thickness_mm: int  # 0 if unknown


class Decision(NamedTuple):
    status: str
    defects: tuple[Defect, ...]
    plan: Plan
    recipe: int | None  # its index in the settings, if one had been chosen
    shadow: bool


@dataclass(eq=False)
class TrackedBoard:
    serial: int  # the node's own number for it
    state: State
    announcement: Announcement | None = None
    ambiguous: bool = False  # Another announcement has the same key or place.
    handed_over: bytearray = field(default_factory=bytearray)  # the pages so far
    hand_over_bytes: int = 0  # how many there will be
    hidden_by: Unseen | None = None  # why the camera missed the place that it was announced for
    scan_start: ScanStart | None = None
    likely_key: BoardKey | None = (
        None  # for its record only: the node's own, or an announcement's that it has not taken
    )
    photocell_length_mm: float = 0.0  # known a little before the camera sees the trailing end
    flushed_by: str = ""  # the reason for a flush that came while it was in view
    scan: Ended | None = None
    why_no_id: str = Withheld.NO_ID
    deadline_mm: float = math.inf
    decision: Decision | None = None
    result: Result | None = None
    delivery: Delivery = Delivery.DROPPED
    unasked: Delivery | None = None  # what its delivery will be, if it is planned though no controller has asked

    @property
    def key(self) -> BoardKey | None:
        return self.announcement.key if self.announcement else None

    @property
    def expected_mm(self) -> float:
        return self.announcement.expected_mm if self.announcement else math.nan

    @property
    def passed(self) -> bool:
        """Whether wood went by. An announcement alone is no board, unless the camera could not look."""
        return bool(self.scan_start or self.hidden_by)

    @property
    def rules(self) -> Recipe | None:
        """The recipe as it was when the board came into view."""
        return self.scan_start.rules if self.scan_start else None

    def thickness_mm(self, settings: NodeSettings) -> float:
        """0 if it is not known."""
        told_mm = self.announcement.thickness_mm if self.announcement else 0
        measured_mm = self.scan.inspection.thickness_mm if self.scan and self.scan.inspection else 0
        return told_mm or measured_mm or settings.belt.stated_thickness_mm or 0

    def move_to(self, state: State) -> None:
        assert state in _NEXT_STATES[self.state], f"a board cannot go from {self.state.name} to {state.name}"
        self.state = state
