"""What goes into a scanner, and what comes out."""

from collections.abc import Mapping, Sequence
from enum import StrEnum
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from edge.board import Face, Inspection, Status
from edge.vision.working_picture import WorkingPicture
from firmware_io.cameras.frame import Frame

if TYPE_CHECKING:
    from edge.vision.inspector import Inspector


class Sensed(NamedTuple):
    """All that the devices have said since they were last asked, oldest first."""

    frames: Sequence[Frame] = ()
    positions: Sequence[tuple[int, float]] = ()  # the encoder: time_ns, mm
    photocell: Sequence[tuple[int, bool]] = ()  # time_ns, blocked
    camera_fault: str = ""  # why the camera is out of use now
    belt_fault: str = ""  # why the encoder or photocell is
    other_cameras: Mapping[Face, "Sensed"] = {}  # their frames and their faults; the rest is the top camera's

    @property
    def by_camera(self) -> dict[Face, "Sensed"]:
        return {Face.TOP: self, **self.other_cameras}

    def for_camera(self, other: "Sensed") -> "Sensed":
        return Sensed(other.frames, self.positions, self.photocell, other.camera_fault, self.belt_fault)


class Unseen(StrEnum):
    """Why a board was not wholly seen."""

    FRAMES_LOST = "frames_lost"
    CAMERA_FAULT = "camera_fault"
    BELT_TOO_FAST = "belt_too_fast"
    BELT_UNKNOWN = "belt_unknown"
    BOARD_MOVED = "board_moved"
    TOO_LONG = "too_long"
    FLUSHED = "flushed"


class Began(NamedTuple):
    """A leading end has come into view. One `Ended` follows, before the next `Began`."""

    lead_mm: float
    inspector: "Inspector"  # and so the recipe, which the board keeps
    is_rest: bool = False  # It is no leading end: the wood goes on from where the last scan, or run, broke off.


class Ended(NamedTuple):
    lead_mm: float  # with an inspection, the board's 0 mm; it may differ a little from that of `Began`
    tail_mm: float
    status: Status | Unseen  # Only `Status.OK` may be cut.
    inspection: Inspection | None = None
    picture: np.ndarray | None = None  # small, BGR, leading end up; cropped to the board if one was found
    top_mm: float = 0.0  # where row 0 of the inspection's `box_px` is
    thickness_mm: float | None = None  # that the scale was worked out for; None without a calibration
    awaits_faces: bool = False  # It may not be cut as it is. One `Joined` follows, perhaps after other boards.
    other_pictures: Mapping[Face, np.ndarray] = {}
    other_tops_mm: Mapping[Face, float] = {}  # each one's `top_mm`, as the belt stood for its own camera
    working: Mapping[Face, WorkingPicture] = {}  # Until the views are joined, a camera's own is the top.


class Joined(NamedTuple):
    """Every camera has seen a board, or has missed it."""

    top: Ended  # as it was told
    whole: Ended


class Gap(NamedTuple):
    """Belt that went by unseen, with no photocell to tell what lay on it."""

    from_mm: float
    to_mm: float
    reason: Unseen


Event = Began | Ended | Joined | Gap
