"""The crops that an add-on is shown.

A mill has only its own pictures. So what must stay as it was is made up: flaws that are painted on its wood, its
defects as other cameras would see them, and rendered boards. On all these the add-on must leave the old answers alone.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from edge.labels.regions import Window
from edge.synthetic import photography
from edge.synthetic.brush import log_uniform, wood_colour
from edge.synthetic.softwood import render_board
from edge.teach.add_on.lessons import Aim, Marked
from edge.teach.network import variation
from edge.vision.evidence import CELL_PX

BLOCK = (4, 8)  # cells: one position of the grid that is halved twice. A crop is whole blocks.
RENDERED = -1  # in the place of a picture's number
_CROP = (48, 96)  # cells: 130 by 105 mm
_CROPS_A_LESSON, _FEWEST_CROPS, _MOST_CROPS = 3, 150, 1200
# Crops for each one that shows a lesson:
_PLAIN, _PAINTED, _ELSEWHERE, _ON_RENDERED = 0.6, 0.6, 1.2, 0.6
_CONTRASTS = (0.45, 1.5)  # as powers
_RENDERED_BOARDS, _RENDERED_MM = 8, 700


class Crop(NamedTuple):
    bgr: np.ndarray
    face: np.ndarray  # cells
    aims: np.ndarray  # cells by outputs


def crops_of(pictures: Sequence[Marked], outputs: Sequence[str], rng: Generator) -> Iterator[tuple[int, Crop]]:
    """Each with the number of its picture."""
    lessons = [(n, each) for n, picture in enumerate(pictures) for each in picture.lessons]
    places = list({(n, str(each.cells)): (n, each.cells) for n, each in lessons}.values())
    defects = [(n, cells) for n, picture in enumerate(pictures) for cells in picture.defects]
    # Where a kind gives false alarms, its fainter answers on clear wood are the next ones.
    falling = {each.output for _, each in lessons if each.on_clear_wood}
    count = int(np.clip(_CROPS_A_LESSON * len(places), _FEWEST_CROPS, _MOST_CROPS))

    def some(among: Sequence[tuple[int, Window | None]], share: float, stretch: float) -> Iterator[tuple[int, Crop]]:
        for index in np.resize(rng.permutation(len(among)), round(share * count)).tolist():
            n, cells = among[index]
            yield n, _crop(pictures[n], cells, outputs, falling, stretch, rng)

    anywhere: list[tuple[int, Window | None]] = [(n, None) for n, each in enumerate(pictures) if each.face.any()]
    for among, share in ((places, 1), (anywhere + defects, _PLAIN)):
        for n, crop in some(among, share, 0.08):
            yield n, crop._replace(bgr=photography.under_like_lamp(crop.bgr, rng))
    for n, crop in some(anywhere, _PAINTED, 0.08):
        yield n, _painted(crop, rng)
    for n, crop in some(defects or anywhere, _ELSEWHERE, 0.25):
        taught = cv2.dilate((crop.aims.max(axis=2) >= Aim.RAISE).view(np.uint8), np.ones((3, 5))).view(bool)
        crop.aims[crop.aims == Aim.MAY_FALL] = Aim.KEEP
        crop.aims[taught] = Aim.FREE
        yield n, _photographed(crop, rng)
    rendered = [_rendered(int(seed)) for seed in rng.integers(1 << 30, size=_RENDERED_BOARDS)]
    for _ in range(round(_ON_RENDERED * count)):
        board = rendered[rng.integers(len(rendered))]
        cells = board.defects[rng.integers(len(board.defects))] if board.defects and rng.random() < 0.5 else None
        crop = _crop(board, cells, outputs, set(), 0.2, rng)
        yield RENDERED, _photographed(_painted(crop, rng) if rng.random() < 0.5 else crop, rng)


def _crop(
    picture: Marked, near: Window | None, outputs: Sequence[str], falling: set[str], stretch: float, rng: Generator
) -> Crop:
    """Mirrored at random, and stretched by about this share."""
    whole = np.array(picture.face.shape)
    wanted = np.exp(rng.normal(0, stretch, 2)) * _CROP
    size = np.minimum(wanted, whole).astype(int)
    if near:
        aim = np.array([rng.uniform(side.start, side.stop) for side in near])
    else:  # often at an edge, which looks unlike all other clear wood
        row = rng.integers(whole[0])
        wood = np.flatnonzero(picture.face[row]) if picture.face[row].any() else np.arange(whole[1])
        aim = np.array([row, rng.choice([wood[0], wood[-1], rng.choice(wood)])])
    y, x = np.clip(aim - size * rng.uniform(0.25, 0.75, 2), 0, whole - size).astype(int)
    shape = np.maximum(np.rint(size / wanted * _CROP / BLOCK), (1, 3)).astype(int) * BLOCK
    steps = rng.choice((-1, 1), 2)
    cells = np.ix_(
        *(
            (start + (np.arange(new) + 0.5) * old / new).astype(int)[::step]
            for start, old, new, step in zip((y, x), size, shape, steps, strict=True)
        )
    )
    bgr = picture.bgr[y * CELL_PX : (y + size[0]) * CELL_PX, x * CELL_PX : (x + size[1]) * CELL_PX]
    bgr = cv2.resize(bgr, (shape[1] * CELL_PX, shape[0] * CELL_PX))
    for axis in np.flatnonzero(steps < 0).tolist():
        bgr = cv2.flip(bgr, axis)
    aims, clear = np.zeros((*shape, len(outputs)), np.uint8), picture.clear[cells]
    for n, output in enumerate(outputs):
        own = picture.aims[output][cells] if output in picture.aims else aims[..., n]
        aims[..., n] = np.where(clear & (own == Aim.KEEP), Aim.MAY_FALL, own) if output in falling else own
    return Crop(bgr, picture.face[cells], aims)


def _painted(crop: Crop, rng: Generator) -> Crop:
    if crop.face.any():
        while not (painting := variation.choose_painting(rng)):
            pass
        paint = painting.paint(crop.bgr, _at_pixels(crop.face), rng)
        cells = cv2.dilate(paint.view(np.uint8), np.ones((5, 9)))[CELL_PX // 2 :: CELL_PX, CELL_PX // 2 :: CELL_PX]
        crop.aims[cells > 0] = Aim.KEEP
    return crop


def _photographed(crop: Crop, rng: Generator) -> Crop:
    face = _at_pixels(crop.face)
    if crop.face.mean() < 0.2:
        return crop
    # Paler and darker defects lie nearer to the thresholds, where a small change matters most.
    wood = np.maximum(wood_colour(crop.bgr, face), 1)
    levels = wood * (np.arange(256)[:, None] / wood) ** log_uniform(rng, *_CONTRASTS)
    bgr = np.where(face[..., None], cv2.LUT(crop.bgr, levels.clip(0, 255).astype(np.uint8)[None]), crop.bgr)
    return crop._replace(bgr=variation.photographed(bgr, face, wood, rng, 1.0))


def _at_pixels(cells: np.ndarray) -> np.ndarray:
    return cells.repeat(CELL_PX, axis=0).repeat(CELL_PX, axis=1)


def _rendered(seed: int) -> Marked:
    board = render_board(seed, length_mm=_RENDERED_MM)
    boxes = np.array([board.board_px, *(each.box_px for each in board.defects)]) // CELL_PX
    whole, *defects = ((slice(y0, y1), slice(x0, x1)) for x0, y0, x1, y1 in boxes.tolist())
    face = np.zeros(np.array(board.bgr.shape[:2]) // CELL_PX, bool)
    face[whole] = True
    return Marked(board.bgr, face, face, {}, [], defects)
