"""Whole training scenes, each with the truth of where its board is."""

import cv2
import numpy as np
from numpy import float32

from edge.teach.outline.boards import Placing, lost_wood, mark_face, place_board
from edge.teach.outline.line import draw_line, heap_sawdust, is_grey, scatter_chips, sprinkle_dust
from edge.teach.outline.sheet import Paint, Sheet, blend
from edge.teach.outline.wood import WoodStock, even_grain, grain, wood_colour
from edge.vision.evidence import CELL_MM

_REAL_SHARE, _EMPTY_SHARE = 0.08, 0.15
_WELL_LIT = 170
_WIDE_MM = 50


def draw_scene(sheet: Sheet, stock: WoodStock) -> tuple[np.ndarray, np.ndarray]:
    """The cells' colours, and how far a board covers each."""
    picture, cover = _real(sheet, stock) if sheet.chance(_REAL_SHARE) else _composed(sheet, stock)
    cells = _photographed(sheet, picture)
    flips = np.s_[:: 1 if sheet.chance(0.5) else -1, :: 1 if sheet.chance(0.5) else -1]
    return np.ascontiguousarray(cells[flips]), cover[flips]


def _real(sheet: Sheet, stock: WoodStock) -> tuple[Paint, np.ndarray]:
    """A real frame with its own belt, edges and ends, under another lamp."""
    frame = stock.frames[sheet.rng.integers(len(stock.frames))]
    (rows, columns), (frame_rows, frame_columns) = sheet.shape, frame.face.shape
    spare = columns - frame_columns
    xs = (np.arange(columns) - sheet.rng.integers(min(spare, 0), max(spare, 0) + 1)).clip(0, frame_columns - 1)
    ys = np.abs((np.arange(rows) + frame_rows - 1) % (2 * frame_rows - 2) - frame_rows + 1)
    cover = frame.face[ys][:, xs]
    picture = np.ascontiguousarray(frame.cells[ys][:, xs].transpose(2, 0, 1), float32)
    if sheet.chance(0.5) and cover.any():
        picture *= wood_colour(sheet) / ((picture * cover).sum((1, 2), keepdims=True) / cover.sum())
    return picture, cover


def _composed(sheet: Sheet, stock: WoodStock) -> tuple[Paint, np.ndarray]:
    wood = wood_colour(sheet)
    picture, board = draw_line(sheet, wood), place_board(sheet, may_fill_view=not is_grey(wood) or sheet.chance(0.3))
    _litter(sheet, picture, board, wood)
    if sheet.chance(_EMPTY_SHARE):
        return picture, np.zeros(sheet.shape, float32)
    # Grey wood with no grain would look like a rail if it were narrow, and like a belt if it filled the view.
    needs_grain = is_grey(wood) and not _WIDE_MM < board.width_mm < sheet.width_mm
    face = wood * grain(sheet, stock, least_contrast=0.55 if needs_grain else 0.25)
    if sheet.chance(0.07) and not is_grey(wood):
        face = wood * even_grain(sheet)
    mark_face(sheet, face, board, wood)
    cover = board.cover * (1 - lost_wood(sheet, board)) if sheet.chance(0.24) else board.cover
    if sheet.chance(0.4):
        picture *= 1 - sheet.between(0.15, 0.75) * _cast_shadow(sheet, cover)
    blend(picture, face, cover)
    return picture, cover


def _litter(sheet: Sheet, picture: Paint, board: Placing, wood: Paint) -> None:
    if sheet.chance(0.15):
        sprinkle_dust(sheet, picture, wood)
    if sheet.chance(0.45 if board.ends_mm else 0.1):
        x_mm, y_mm = board.spot(sheet)
        at_an_end = (x_mm + float(board.left_mm.mean()) + board.width_mm / 2) / 2, (*board.ends_mm, y_mm)[0]
        heap_sawdust(sheet, picture, wood, at_an_end if board.ends_mm and sheet.chance(0.8) else sheet.spot())
    if sheet.chance(0.25):
        pushed = [(board.spot(sheet)[0], end_mm + sheet.rng.normal(0, 8)) for end_mm in board.ends_mm * 2]
        scatter_chips(sheet, picture, wood, pushed + [sheet.spot() for _ in range(round(sheet.size(1, 40)))])


def _cast_shadow(sheet: Sheet, cover: np.ndarray) -> np.ndarray:
    across, along = sheet.rng.normal(0, sheet.size(3, 25), 2) / CELL_MM
    shift = np.array([[1, 0, across], [0, 1, along]])
    moved = cv2.warpAffine(cover, shift, sheet.shape[::-1], borderMode=cv2.BORDER_REPLICATE)
    soft_mm = sheet.size(1, 20)
    return cv2.blur(moved, (int(soft_mm / CELL_MM[0]) + 1, int(soft_mm / CELL_MM[1]) + 1))


def _photographed(sheet: Sheet, picture: Paint) -> np.ndarray:
    """Light, lens and sensor. Bad pictures are here too, so that a board is found and refused for the right reason."""
    light = np.exp(sheet.size(0.003, 0.17) * sheet.noise(sheet.size(60, 400), sheet.size(60, 400)))
    if sheet.chance(0.15):  # a guide's shadow
        shadow = sheet.right_of(sheet.between(0, sheet.width_mm), sheet.size(1, 25))
        light *= 1 - sheet.between(0.15, 0.55) * (shadow if sheet.chance(0.5) else 1 - shadow)
    if sheet.chance(0.12):  # a shadow across, or a step between two frames
        line = sheet.slanted(sheet.between(0, sheet.length_mm), sheet.rng.normal(0, 0.3))
        light *= 1 - sheet.between(0.1, 0.5) * sheet.below(line, sheet.size(1, 40))
    if sheet.chance(0.08):
        size_mm = sheet.size(40, 200)
        light *= 1 - sheet.between(0.2, 0.65) * sheet.blob(sheet.spot(), size_mm, size_mm, 0.15, sheet.size(3, 40))
    # A picture that is dark already gets no darker: a board in it could not be told from an empty belt.
    picture *= light * (sheet.size(0.3 if picture.max() > _WELL_LIT else 1, 2) if sheet.chance(0.06) else 1)
    if sheet.chance(0.15):  # a lamp that flickers, or noise that a whole row shares
        picture += sheet.size(0.2, 1.5) * sheet.wander(CELL_MM[1])
    if sheet.chance(0.01):
        picture[:] = picture[1]
    if sheet.chance(0.6):
        picture += sheet.size(0.2, 2.5) * sheet.rng.standard_normal(sheet.shape, float32)
    cells = cv2.merge(list(picture))
    if sheet.chance(0.2):
        blur_mm = sheet.size(0.35, 1.5)
        cells = cv2.GaussianBlur(cells, (0, 0), blur_mm / CELL_MM[0], sigmaY=blur_mm / CELL_MM[1])
    return np.asarray((cells + 0.5).clip(0, 255).astype(np.uint8))
