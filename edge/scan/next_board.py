"""What a scanner must know before a board begins: which inspector it gets, and how thick it is."""

from typing import NamedTuple

from edge.vision.inspector import Inspector


class Thickness(NamedTuple):
    """That of an announced board."""

    last_lead_mm: float  # the furthest belt position at which its leading end may come
    thickness_mm: float  # 0 if the controller does not know


class NextBoard:
    def __init__(self, inspector: Inspector, usual_thickness_mm: float) -> None:
        self.inspector = inspector
        self.announced: tuple[Thickness, ...] = ()  # in order along the belt
        self.usual_mm = usual_thickness_mm

    def thickness_mm(self, position_mm: float) -> float:
        """That of the first board from `position_mm` on."""
        coming = (board.thickness_mm for board in self.announced if board.last_lead_mm >= position_mm)
        return next(coming, 0) or self.usual_mm
