"""Each face of a board as the inspector had it: at the working scale, with belt round it, leading end at the top.

It is a JPEG. The faintest change can turn a doubtful knot from sound to dead, so the pixels round each defect are also
kept exactly, as PNG patches.
"""

import math
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import msgspec
import numpy as np

from edge.board import Box, BoxPx, Defect, Face, Scale
from edge.errors import InputError
from edge.journal.store import reading, row_number
from edge.vision.working_picture import WorkingPicture

QUALITY = 92
_AROUND_PX = 24, 20  # a defect, in its patch: across, along
_MOST_IN_PATCHES = 0.15  # of the picture; the largest defects then go without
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
    jpeg: bytes  # the whole face
    patches: bytes  # MessagePack: the column, row and PNG of each

    def bgr(self) -> np.ndarray:
        try:
            pixels = _decoded(self.jpeg)
            for x, y, png in msgspec.msgpack.decode(self.patches, type=list[tuple[int, int, bytes]]):
                patch = _decoded(png)
                pixels[y : y + patch.shape[0], x : x + patch.shape[1]] = patch
            if pixels.shape[1::-1] == self.layout.size_px:
                return pixels
        except (ValueError, msgspec.DecodeError):
            pass
        raise InputError(f"the journal's picture of the {self.layout.face} face is damaged")


def _decoded(data: bytes) -> np.ndarray:
    if not data or (pixels := cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR)) is None:
        raise ValueError
    return pixels


def stored_face(face: Face, picture: WorkingPicture, defects: Iterable[Defect]) -> StoredFace:
    """`defects` are the whole board's."""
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
    bgr = picture.bgr[:, left:right]
    jpeg = cv2.imencode(".jpg", bgr, (cv2.IMWRITE_JPEG_QUALITY, QUALITY))[1].tobytes()
    return StoredFace(layout, jpeg, msgspec.msgpack.encode(list(_patches(bgr, layout, defects))))


def _patches(bgr: np.ndarray, layout: Layout, defects: Iterable[Defect]) -> Iterator[tuple[int, int, bytes]]:
    (across, along), room_px = _AROUND_PX, _MOST_IN_PATCHES * math.prod(layout.size_px)
    found = filter(None, map(layout.box_of, defects))
    boxes = [layout.within((x0 - across, y0 - along, x1 + across, y1 + along)) for x0, y0, x1, y1 in found]
    for area_px, x0, y0, x1, y1 in sorted(((x1 - x0) * (y1 - y0), x0, y0, x1, y1) for x0, y0, x1, y1 in boxes):
        if (room_px := room_px - area_px) >= 0:
            yield x0, y0, cv2.imencode(".png", bgr[y0:y1, x0:x1])[1].tobytes()


def bytes_of(faces: Iterable[StoredFace]) -> int:
    return sum(len(face.jpeg) + len(face.patches) for face in faces)


def read_layouts(path: Path, number: int) -> dict[Face, Layout]:
    """Of the faces whose pictures the journal still has, top first."""
    with reading(path) as db:
        rows = db.execute("SELECT layout FROM working_pictures WHERE number = ?", (row_number(number),)).fetchall()
        layouts = {layout.face: layout for layout in (msgspec.json.decode(text, type=Layout) for (text,) in rows)}
    return {face: layouts[face] for face in Face if face in layouts}


def read_face(path: Path, number: int, face: Face) -> StoredFace | None:
    return _read(path, "number = ? AND face = ?", row_number(number), str(face)).get(face)


def read_faces(path: Path, number: int) -> dict[Face, StoredFace]:
    """All that the board had, top first, or none."""
    return _read(path, "number = ?", row_number(number))


def _read(path: Path, which: str, *values: object) -> dict[Face, StoredFace]:
    with reading(path) as db:
        rows = db.execute(f"SELECT layout, jpeg, patches FROM working_pictures WHERE {which}", values).fetchall()
        faces = [StoredFace(msgspec.json.decode(text, type=Layout), jpeg, patches) for text, jpeg, patches in rows]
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
