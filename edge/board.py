"""What an inspection says about a board.

Millimetres run along from the board's leading end, and across from its left edge as it travels.
A box is (x0, y0, x1, y1), ends exclusive, x across.
"""

from enum import StrEnum
from typing import Literal

from msgspec import Struct

Box = tuple[float, float, float, float]
BoxPx = tuple[int, int, int, int]
Scale = tuple[float, float]  # mm a pixel: across, along
Travel = Literal["down", "up", "left", "right"]

MAX_LENGTH_MM = 20_000
MAX_THICKNESS_MM = 200
MAX_VIEW_MM = 1_500  # across


class Status(StrEnum):
    """Whether a picture can be trusted. Anything but OK withholds cuts."""

    OK = "ok"
    NO_BOARD = "no_board"
    TOO_DARK = "too_dark"
    GLARE = "glare"
    BLURRED = "blurred"
    NO_COLOUR = "no_colour"
    UNKNOWN_SURFACE = "unknown_surface"
    TOO_COARSE = "too_coarse"
    # The rest are no doubt about a frame, only about cutting from it: see `Inspection.cut_status`.
    END_NOT_SEEN = "end_not_seen"
    EDGE_NOT_SEEN = "edge_not_seen"
    NOT_ONE_BOARD = "not_one_board"


class Defect(Struct, frozen=True, omit_defaults=True):
    kind: str
    box_mm: Box
    area_mm2: float
    confidence: float  # 0 to 1
    box_px: BoxPx = (0, 0, 0, 0)  # in the inspected picture's own pixels; empty if another node saw it
    trace_mm: tuple[Box, ...] = ()  # a crack's straight segments, each as its two ends
    traced_length_mm: float = 0.0
    why_rejected: str = ""  # only in `Inspection.rejected`
    face: int = 0  # how many nodes back it was found; odd numbers are the opposite face


class Inspection(Struct, frozen=True):
    status: Status
    defects: tuple[Defect, ...] = ()
    length_mm: float = 0.0
    width_mm: float = 0.0
    board_px: BoxPx = (0, 0, 0, 0)  # the board in the picture; its leading side is 0 mm
    outline: Status = Status.OK  # OK when one board lies wholly in view
    looked_for: tuple[str, ...] = ()
    rejected: tuple[Defect, ...] = ()  # patches that looked like a defect and were ruled out

    @property
    def cut_status(self) -> Status:
        """OK only if the board may be cut: the picture is trusted and shows all of it."""
        return self.outline if self.status is Status.OK else self.status
