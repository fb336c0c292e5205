"""Each face of a board as the inspector had it: at the working scale, with belt round it, leading end at the top."""

import math
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import cv2
import msgspec
import numpy as np

from edge.board import Box, BoxPx, Defect, Face, Scale
from edge.errors import InputError
from edge.journal.store import reading, row_number
from edge.vision.working_picture import WorkingPicture

QUALITY = 95  # Below this, a board that is inspected again too often gets another grade.
_BELT_MM = 30  # kept on each side of the board
_GRID_PX = 32  # Columns are left out in these steps, so that the networks' cells lie where they lay.


class Layout(msgspec.Struct, frozen=True):
    face: Face
    size_px: tuple[int, int]  # width, height
    mm_per_px: Scale  # as it was inspected
    board_px: BoxPx  # empty if no board was found
    step: Scale = (1.0, 1.0)  # the camera's pixels to one of these
    left_px: int = 0  # the columns that were left out
    widened: float = 1.0  # what the widths were multiplied by, once the other cameras had told this face's distance
    only_view: bool = True  # No other camera or node has a say in this board's grade.

    def box_of(self, defect: Defect) -> BoxPx | None:
        """Where a defect of the board's record lies in this picture, if it was found in it."""
        if defect.face is not self.face or defect.nodes_back or not any(defect.box_px):
            return None
        return self.from_camera(defect.box_px)

    def from_camera(self, box_px: BoxPx) -> BoxPx:
        (across, along), (x0, y0, x1, y1) = self.step, box_px
        return self.within((x0 / across - self.left_px, y0 / along, x1 / across - self.left_px, y1 / along))

    def to_camera(self, box_px: BoxPx) -> BoxPx:
        (across, along), (x0, y0, x1, y1), left = self.step, box_px, self.left_px
        return round((x0 + left) * across), round(y0 * along), round((x1 + left) * across), round(y1 * along)

    def within(self, box: Box) -> BoxPx:
        """The nearest whole pixels of the picture, and at least one."""
        width, height = self.size_px
        x0, y0 = min(max(round(box[0]), 0), width - 1), min(max(round(box[1]), 0), height - 1)
        return x0, y0, min(max(round(box[2]), x0 + 1), width), min(max(round(box[3]), y0 + 1), height)


class StoredFace(NamedTuple):
    layout: Layout
    jpeg: bytes

    def bgr(self) -> np.ndarray:
        pixels = cv2.imdecode(np.frombuffer(self.jpeg, np.uint8), cv2.IMREAD_COLOR) if self.jpeg else None
        if pixels is None or pixels.shape[1::-1] != self.layout.size_px:
            raise InputError(f"the journal's picture of the {self.layout.face} face is damaged")
        return pixels


def stored_face(face: Face, picture: WorkingPicture) -> StoredFace:
    height, width = picture.bgr.shape[:2]
    left, right = 0, width
    if found := any(picture.board_px):
        belt_px = _BELT_MM / picture.mm_per_px[0]
        left = max(math.floor((picture.board_px[0] / picture.step[0] - belt_px) / _GRID_PX) * _GRID_PX, 0)
        right = min(math.ceil((picture.board_px[2] / picture.step[0] + belt_px) / _GRID_PX) * _GRID_PX, width)
    place = picture.step, left, picture.widened, picture.only_view
    layout = Layout(face, (right - left, height), picture.mm_per_px, (0, 0, 0, 0), *place)
    if found:
        layout = msgspec.structs.replace(layout, board_px=layout.from_camera(picture.board_px))
    _, jpeg = cv2.imencode(".jpg", picture.bgr[:, left:right], (cv2.IMWRITE_JPEG_QUALITY, QUALITY))
    return StoredFace(layout, jpeg.tobytes())


def bytes_of(faces: Iterable[StoredFace]) -> int:
    return sum(len(face.jpeg) for face in faces)


def read_layouts(path: Path, number: int) -> dict[Face, Layout]:
    """Of the faces whose pictures the journal still has, top first."""
    with reading(path) as db:
        rows = db.execute("SELECT layout FROM working_pictures WHERE number = ?", (row_number(number),)).fetchall()
        layouts = {layout.face: layout for layout in (msgspec.json.decode(text, type=Layout) for (text,) in rows)}
    return {face: layouts[face] for face in Face if face in layouts}


def read_face(path: Path, number: int, face: Face) -> StoredFace | None:
    query = "SELECT layout, jpeg FROM working_pictures WHERE number = ? AND face = ?"
    with reading(path) as db:
        row = db.execute(query, (row_number(number), str(face))).fetchone()
        return StoredFace(msgspec.json.decode(row[0], type=Layout), row[1]) if row else None


def read_faces(path: Path, number: int) -> dict[Face, StoredFace]:
    """All that the board had, top first, or none."""
    with reading(path) as db:
        rows = db.execute("SELECT layout, jpeg FROM working_pictures WHERE number = ?", (row_number(number),))
        faces = [StoredFace(msgspec.json.decode(text, type=Layout), jpeg) for text, jpeg in rows.fetchall()]
    return {face: each for face in Face for each in faces if each.layout.face is face}


class KeptBoard(NamedTuple):
    number: int
    refused: bool
    doubt: float
    corrected: bool


def kept_boards(path: Path) -> list[KeptBoard]:
    """The boards that have working pictures, oldest first."""
    with reading(path) as db:
        rows = db.execute("SELECT number, refused, doubt, pool = 'corrected' FROM kept ORDER BY number").fetchall()
    return [KeptBoard(number, bool(refused), doubt, bool(corrected)) for number, refused, doubt, corrected in rows]
