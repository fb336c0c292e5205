"""Where a board's faces and defects lie in the viewer: one face under another, with the leading end on the left.

All boxes are in millimetres from the top left corner, in true proportion, so that the ruler holds on every face.
"""

from collections.abc import Mapping
from typing import NamedTuple

from edge.board import Box, Defect, Face
from edge.faces import MIRRORED
from edge.journal.picture import PagePicture
from edge.journal.working_pictures import Layout
from edge.record import Record

_ORDER = Face.TOP, Face.LEFT, Face.BOTTOM, Face.RIGHT
_BELT_MM, _GAP_MM = 6, 10  # shown round a face, and between two faces
_UNKNOWN_THICKNESS_MM = 25


class Band(NamedTuple):
    """One face."""

    box: Box  # all that is shown of it
    board: Box
    rough: tuple[Box, Box] | None = None  # a part of the small picture of all faces, and where that goes
    fine: Box | None = None  # where the whole of its own picture goes


class Unrolled:
    def __init__(self, record: Record, layouts: Mapping[Face, Layout]) -> None:
        self.page, self._layouts = PagePicture(record), layouts
        self.bands: dict[Face, Band] = {}
        measured = self.page.width > 0 and self.page.height > 0
        self.lead_mm = _BELT_MM if layouts else self.page.board[0]
        in_overview = {Face.TOP: self.page.board, **self.page.faces} if measured else {}
        for face in _ORDER:
            top = self.height_mm + _GAP_MM if self.bands else 0
            if face in layouts:
                self.bands[face] = _fine_band(layouts[face], top, in_overview.get(face))
            elif face is Face.TOP and measured:
                whole = 0, 0, self.page.width, self.page.top_height
                self.bands[face] = Band(whole, self.page.board, (whole, whole))
            elif face in in_overview:
                x0, y0, x1, y1 = in_overview[face]
                box = self.lead_mm, top, self.lead_mm + x1 - x0, top + y1 - y0
                self.bands[face] = Band(box, box, (in_overview[face], box))
            elif measured and any(defect.face is face for defect in record.defects):  # Another node saw it.
                width_mm = (record.thickness_mm or _UNKNOWN_THICKNESS_MM) if face.is_edge else record.width_mm
                box = self.lead_mm, top, self.lead_mm + record.length_mm, top + width_mm
                self.bands[face] = Band(box, box)
        self._has_camera_pixels = all(record.size_px) and not layouts

    @property
    def width_mm(self) -> float:
        return max((band.box[2] for band in self.bands.values()), default=0)

    @property
    def height_mm(self) -> float:
        return max((band.box[3] for band in self.bands.values()), default=0)

    def place(self, defect: Defect) -> Box | None:
        """By its pixels where they are known, since a board may lie askew in its picture."""
        if not (band := self.bands.get(defect.face)):
            return None
        if band.fine and (box_px := self._layouts[defect.face].box_of(defect)):
            return _laid_down(box_px, self._layouts[defect.face], band.fine)
        if self._has_camera_pixels and defect.face is Face.TOP and any(defect.box_px):
            return self.page.box(defect.box_px)
        (left, top, _, bottom), (x0, y0, x1, y1) = band.board, defect.box_mm
        if defect.face in MIRRORED:
            return left + y0, top + x0, left + y1, top + x1
        return left + y0, bottom - x1, left + y1, bottom - x0


def _fine_band(layout: Layout, top_mm: float, in_overview: Box | None) -> Band:
    across_mm, along_mm = layout.mm_per_px[0] * layout.widened, layout.mm_per_px[1]
    (width_px, height_px), found = layout.size_px, any(layout.board_px)
    board_px = layout.board_px if found else (0, 0, width_px, height_px)
    left, top = _BELT_MM - board_px[1] * along_mm, top_mm + _BELT_MM - (width_px - board_px[2]) * across_mm
    fine = left, top, left + height_px * along_mm, top + width_px * across_mm
    board = _laid_down(board_px, layout, fine)
    rough = (in_overview, board) if in_overview and found else None
    return Band((0, top_mm, board[2] + _BELT_MM, board[3] + _BELT_MM), board, rough, fine)


def _laid_down(box_px: Box, layout: Layout, fine: Box) -> Box:
    """A face's own picture has its leading end at the top, and is shown turned a quarter to the left."""
    (left, top, right, bottom), (x0, y0, x1, y1) = fine, box_px
    across_mm, along_mm = (bottom - top) / layout.size_px[0], (right - left) / layout.size_px[1]
    return left + y0 * along_mm, bottom - x1 * across_mm, left + y1 * along_mm, bottom - x0 * across_mm
