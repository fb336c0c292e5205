"""What an inspection says about a board.

Millimetres run along from the board's leading end, and across from its left edge as it travels.
On an edge, they run across from the top face. A box is (x0, y0, x1, y1), ends exclusive, x across.
"""

from collections.abc import Iterable
from enum import StrEnum
from typing import Literal

from msgspec import Struct, field

Box = tuple[float, float, float, float]
BoxPx = tuple[int, int, int, int]
Scale = tuple[float, float]  # mm a pixel: across, along
Travel = Literal["down", "up", "left", "right"]

MAX_LENGTH_MM = 20_000
MAX_THICKNESS_MM = 200
MAX_VIEW_MM = 1_500  # across


class Face(StrEnum):
    """Left and right are as the board travels, seen from above."""

    TOP = "top"
    BOTTOM = "bottom"
    LEFT = "left"
    RIGHT = "right"

    @property
    def is_edge(self) -> bool:
        return self in (Face.LEFT, Face.RIGHT)

    @property
    def opposite(self) -> "Face":
        return {Face.TOP: Face.BOTTOM, Face.BOTTOM: Face.TOP, Face.LEFT: Face.RIGHT, Face.RIGHT: Face.LEFT}[self]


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
    FACE_NOT_SEEN = "face_not_seen"
    FACES_DISAGREE = "faces_disagree"


class Defect(Struct, frozen=True, omit_defaults=True):
    kind: str
    box_mm: Box
    area_mm2: float
    confidence: float  # 0 to 1
    box_px: BoxPx = (0, 0, 0, 0)  # in the pixels of its face's picture; empty if another node saw it
    trace_mm: tuple[Box, ...] = ()  # a crack's straight segments, each as its two ends
    traced_length_mm: float = 0.0
    why_rejected: str = ""  # only in `Inspection.rejected`
    face: Face = field(default_factory=lambda: Face.TOP)  # A plain default would be left out of the JSON.
    nodes_back: int = 0  # how many nodes before this one it was found


class View(Struct, frozen=True, omit_defaults=True):
    """What one camera saw of a face other than the top."""

    face: Face
    status: str  # "ok", or why this face was not wholly seen
    length_mm: float = 0.0
    width_mm: float = 0.0
    board_px: BoxPx = (0, 0, 0, 0)
    source: str = ""  # a file


class Inspection(Struct, frozen=True):
    status: Status
    defects: tuple[Defect, ...] = ()
    length_mm: float = 0.0
    width_mm: float = 0.0
    board_px: BoxPx = (0, 0, 0, 0)  # the board in the picture; its leading side is 0 mm
    outline: Status = Status.OK  # OK when one board lies wholly in view
    looked_for: tuple[str, ...] = ()
    rejected: tuple[Defect, ...] = ()  # patches that looked like a defect and were ruled out
    crook_mm: float | None = None  # None unless the whole board is in view
    middle_line_mm: tuple[float, ...] = ()  # at even steps from end to end: how far it lies right of a straight line
    thickness_mm: float = 0.0  # 0 unless an edge was seen
    views: tuple[View, ...] = ()

    @property
    def both_faces(self) -> bool:
        return any(view.face is Face.BOTTOM for view in self.views)

    @property
    def cut_status(self) -> Status:
        """OK only if the board may be cut: the picture is trusted and shows all of it."""
        return self.outline if self.status is Status.OK else self.status


def box_around(boxes: Iterable[Box]) -> Box:
    x0, y0, x1, y1 = zip(*boxes, strict=True)
    return min(x0), min(y0), max(x1), max(y1)


def gaps_between(a: Box, b: Box) -> tuple[float, float]:
    """Across and along; negative where they overlap."""
    return max(a[0], b[0]) - min(a[2], b[2]), max(a[1], b[1]) - min(a[3], b[3])
