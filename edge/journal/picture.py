"""A board's picture for a page: lying down, its leading end on the left, in true proportion.

The other faces follow under the top, as if the board were unrolled.
"""

from collections.abc import Mapping
from types import MappingProxyType

import cv2
import numpy as np

from edge.board import Box, BoxPx, Face, Travel
from edge.record import Record
from edge.turning import TURNS_TO_UPRIGHT, turned, turned_point, upright

FINEST_MM_PER_PX = 0.4
_UNROLLED = Face.LEFT, Face.BOTTOM, Face.RIGHT
_GAP_SHARE = 0.014  # of the picture's length: room for the name of a face
_GAP_BGR = (25, 27, 28)

FacePictures = Mapping[Face, np.ndarray]  # each of the wood alone, with its leading end at the top
NO_OTHERS: FacePictures = MappingProxyType({})


class PagePicture:
    """Where things lie in the picture as shown, in millimetres from its top left corner."""

    def __init__(self, record: Record) -> None:
        self._size_px, (across, along) = record.size_px, record.mm_per_px
        self.quarter_turns = TURNS_TO_UPRIGHT[record.travel] - 1 if record.view == "face" else 0
        self._scale = (along, across) if record.view == "face" else (across, along)
        if all(record.size_px):
            _, _, self.width, self.height = self.box((0, 0, *record.size_px))
            self.board = self.box(record.board_px)
        else:
            self.width, self.height = record.length_mm, record.width_mm
            self.board = 0, 0, self.width, self.height
        self.top_height, self.gap = self.height, _GAP_SHARE * self.width
        self.faces: dict[Face, Box] = {}  # all but the top
        seen = {view.face: view for view in record.views if view.width_mm and record.width_mm}
        for face in filter(seen.__contains__, _UNROLLED):
            width_mm = seen[face].width_mm if face.is_edge else record.width_mm
            top, self.height = self.height + self.gap, self.height + self.gap + width_mm
            self.faces[face] = self.board[0], top, min(self.board[0] + seen[face].length_mm, self.width), self.height

    def point(self, x: float, y: float) -> tuple[float, float]:
        x, y = turned_point(x, y, self._size_px, self.quarter_turns)
        return x * self._scale[0], y * self._scale[1]

    def box(self, box_px: Box) -> Box:
        (x0, y0), (x1, y1) = self.point(*box_px[:2]), self.point(*box_px[2:])
        return min(x0, x1), min(y0, y1), max(x0, x1), max(y0, y1)


def wood_alone(bgr: np.ndarray, board_px: BoxPx, travel: Travel) -> np.ndarray:
    x0, y0, x1, y1 = board_px
    return upright(bgr[y0:y1, x0:x1], travel) if x1 > x0 else bgr[:0]


def thumbnail(bgr: np.ndarray, record: Record, longest_px: int = 5000, others: FacePictures = NO_OTHERS) -> bytes:
    """A JPEG of the inspected picture, from that picture or from a reduced copy of it.

    For a record with no `size_px`, the picture is of the board alone, with its leading end at the top.
    """
    view = PagePicture(record)
    if not view.width or not view.height:  # No board was measured, so nothing is drawn on the picture.
        view = PagePicture(Record(status=record.status, size_px=(bgr.shape[1], bgr.shape[0])))
    mm_per_px = max(FINEST_MM_PER_PX, max(view.width, view.height) / longest_px, min(view.width, view.top_height) / 500)
    size = max(round(view.width / mm_per_px), 1), max(round(view.top_height / mm_per_px), 1)
    small = reduce(bgr, size[::-1] if view.quarter_turns % 2 else size)
    page = turned(small, view.quarter_turns)
    if view.faces:
        rows = max(round(view.height / mm_per_px) - len(page), 0)
        page = cv2.copyMakeBorder(page, 0, rows, 0, 0, cv2.BORDER_CONSTANT, value=_GAP_BGR)
    for face, wood in others.items():
        x0, y0, x1, y1 = (round(mm / mm_per_px) for mm in view.faces.get(face, (0, 0, 0, 0)))
        if wood.size and (place := page[y0:y1, x0:x1]).size:
            place[:] = turned(reduce(wood, place.shape[:2]), -1)
    return jpeg(page)


def reduce(bgr: np.ndarray, size_px: tuple[int, int]) -> np.ndarray:
    """Nearly as smooth as averaging by area, and several times as fast: OpenCV is quick only at halving."""
    doubled = cv2.resize(bgr, (2 * size_px[0], 2 * size_px[1]), interpolation=cv2.INTER_LINEAR)
    return cv2.resize(doubled, size_px, interpolation=cv2.INTER_AREA)


def jpeg(bgr: np.ndarray) -> bytes:
    return cv2.imencode(".jpg", bgr, (cv2.IMWRITE_JPEG_QUALITY, 75))[1].tobytes()
