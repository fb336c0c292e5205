"""Wood for the training scenes: real and rendered faces, shown as any species under any lamp."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy import float32
from numpy.random import Generator

from edge.errors import InputError
from edge.images import list_images, read_image
from edge.synthetic.hardwood import render_hardwood
from edge.synthetic.softwood import render_board
from edge.teach.outline.sheet import Paint, Sheet, colour
from edge.vision.evidence import CELL_PX, PIXEL_MM
from edge.vision.outline.blocks import cell_colours

_SLAT_MM_PER_PX = (0.27, 0.27)
_MOST_FRAMES = 2500
_RENDERED_BOARDS, _RENDERED_MM = 40, 400
_WOOD_RED = 70  # In the VSB frames the belt is darker than this, and clear wood is lighter.
_LEAST_CELLS = 40  # across or along, of a piece of face


class Frame(NamedTuple):
    """A real picture with its own belt."""

    cells: np.ndarray
    face: np.ndarray  # how far the board covers each cell


class WoodStock:
    """Pictures with one pixel for each cell."""

    def __init__(self, vsb_folders: Sequence[Path], slats_folder: Path, rng: Generator) -> None:
        paths = list_images([folder / "images" for folder in vsb_folders])
        self.frames = [_labelled(read_image(paths[n])) for n in rng.permutation(len(paths))[:_MOST_FRAMES]]
        sawn = [face for face in map(_face_alone, self.frames) if min(face.shape[:2]) >= _LEAST_CELLS]
        if not sawn:
            raise InputError(f"{vsb_folders[0]}: no frame shows a board on a dark belt")
        slats = [cell_colours(read_image(path), _SLAT_MM_PER_PX)[1:-1, 2:-2] for path in list_images([slats_folder])]
        rendered = [_rendered(seed) for seed in rng.integers(1 << 30, size=min(_RENDERED_BOARDS, len(paths))).tolist()]
        self._faces, self._shares = (sawn, slats, rendered), (0.68, 0.2, 0.12)

    def face(self, rng: Generator) -> np.ndarray:
        faces = self._faces[np.searchsorted(np.cumsum(self._shares), rng.random() * sum(self._shares))]
        return faces[rng.integers(len(faces))]


def _labelled(bgr: np.ndarray) -> Frame:
    """A board is convex, so the hull of its light pixels takes in its dark knots."""
    light = cv2.morphologyEx((bgr[..., 2] > _WOOD_RED).view(np.uint8), cv2.MORPH_OPEN, np.ones((7, 21), np.uint8))
    face = np.zeros_like(light)
    if light.any():
        borders = cv2.findContours(light, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
        cv2.fillConvexPoly(face, cv2.convexHull(np.concatenate(borders)), (255,))
    cells = cell_colours(bgr, PIXEL_MM)
    return Frame(cells, cv2.resize(face, cells.shape[1::-1], interpolation=cv2.INTER_AREA) / float32(255))


def _face_alone(frame: Frame) -> np.ndarray:
    return frame.cells[:, (frame.face == 1).all(axis=0)][:, 1:-1]


def _rendered(seed: int) -> np.ndarray:
    board = render_hardwood(seed, length_mm=_RENDERED_MM)[0] if seed % 2 else render_board(seed, length_mm=_RENDERED_MM)
    left, top, right, bottom = board.board_px
    return cell_colours(board.bgr[top : bottom - CELL_PX, left : right - CELL_PX], PIXEL_MM)


def wood_colour(sheet: Sheet) -> Paint:
    """The mean colour of a clear face, as some camera shows it."""
    between, kind = sheet.between, sheet.rng.random()
    if kind < 0.42:  # pale softwood in warm light
        red, green, blue = between(150, 250), between(0.72, 0.92), between(0.5, 0.88)
    elif kind < 0.54:  # deep yellow and orange
        red, green, blue = between(130, 250), between(0.58, 0.8), between(0.12, 0.65)
    elif kind < 0.7:  # red and pink
        red, green, blue = between(120, 225), between(0.55, 0.88), between(0.72, 1.05)
    elif kind < 0.79:  # dark hardwood
        red, green, blue = between(70, 150), between(0.6, 0.9), between(0.45, 0.85)
    elif kind < 0.84:  # weathered or stained grey
        red, green, blue = between(85, 170), between(0.85, 1.0), between(0.82, 0.97)
    else:  # pale wood in cold light
        red, green, blue = between(135, 235), between(0.95, 1.16), between(0.86, 1.12)
    return colour(red * green * blue, red * green, red).clip(0, 245)


def grain(sheet: Sheet, stock: WoodStock, least_contrast: float) -> Paint:
    """A sheet of wood whose mean colour is 1."""
    face, zoom = stock.face(sheet.rng), sheet.size(0.55, 2.2) if sheet.chance(0.6) else 1.0
    skew = sheet.rng.normal(0, 0.06)
    x, y = sheet.rng.random(2) * face.shape[1::-1]
    warp = np.array([[sheet.either_sign(1 / zoom), skew, x], [0, sheet.either_sign(sheet.size(0.5, 1.2) / zoom), y]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    tiled = cv2.warpAffine(face, warp, sheet.shape[::-1], flags=flags, borderMode=cv2.BORDER_REFLECT_101)
    logs = np.log(np.ascontiguousarray(tiled.transpose(2, 0, 1), float32) + 4)
    logs -= logs.mean((1, 2), keepdims=True)
    contrast = sheet.size(least_contrast, 1.7)
    figure = np.exp(logs[1] * contrast + (logs - logs[1]) * (contrast * sheet.between(0.2, 1.4)))
    if sheet.chance(0.3):  # raised fibres
        figure *= 1 + sheet.size(0.01, 0.07) * sheet.noise(sheet.size(0.7, 1.8), sheet.size(2, 6))
    if sheet.chance(0.2):  # the marks of a saw's teeth
        phase = (sheet.y_mm + sheet.rng.normal(0, 0.15) * sheet.x_mm) * (2 * np.pi / sheet.size(3, 25))
        figure *= 1 + sheet.size(0.01, 0.08) * np.sin(phase)
    return np.asarray(figure)


def even_grain(sheet: Sheet) -> np.ndarray:
    """Quarter-sawn wood, whose rings are straight lines that may be too faint to see."""
    rings = np.sin(sheet.x_mm * (2 * np.pi / sheet.size(1.5, 15))) if sheet.chance(0.5) else sheet.noise(2, 1e4)[:1]
    return np.asarray(np.ones(sheet.shape, float32) + sheet.size(0.003, 0.09) * rings)
