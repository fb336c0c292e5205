"""What an add-on learns from: small blocks of cells, with the network's hidden values and what each answer should be.

A mill has only its own pictures. So what must stay as it was is shown too: flaws that are painted on its wood, its
defects as other cameras would see them, and rendered boards. On all these the add-on must leave the old answers alone.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.random import Generator
from tqdm import tqdm

from edge.kinds import KNOTS
from edge.synthetic import photography
from edge.synthetic.brush import log_uniform, wood_colour
from edge.synthetic.softwood import render_board
from edge.teach.add_on.layers import Reader
from edge.teach.add_on.lessons import Aim, Marked, Window
from edge.teach.network import variation
from edge.vision.evidence import CELL_PX
from edge.vision.network.features import features_of
from edge.vision.weights import Weights

BLOCK = (4, 8)  # cells: one position of the grid that is halved twice
QUIET_LOGIT = -4.0  # No detector looks at a cell below this.
RENDERED = -1  # in the place of a picture's number
_CROP = (48, 96)  # cells: 130 by 105 mm
_CROPS_A_LESSON, _FEWEST_CROPS, _MOST_CROPS = 3, 150, 1200
# Crops for each one that shows a lesson:
_PLAIN, _PAINTED, _ELSEWHERE, _ON_RENDERED = 0.6, 0.6, 1.2, 0.6
_CONTRASTS = (0.45, 1.5)  # as powers
_BLOCKS_A_CROP = 20  # of each sort
_RENDERED_BOARDS, _RENDERED_MM = 8, 700


class Blocks(NamedTuple):
    context: np.ndarray  # block, 3x3 positions by channels
    early: np.ndarray  # block, 2x2 positions, channel
    late: np.ndarray
    logits: np.ndarray  # block, cell, output
    aims: np.ndarray
    picture: np.ndarray


class _Crop(NamedTuple):
    bgr: np.ndarray
    face: np.ndarray  # cells
    aims: np.ndarray  # cells by outputs


def make_blocks(pictures: Sequence[Marked], weights: Weights, outputs: Sequence[str], seed: int) -> Blocks:
    rng, reader, made = np.random.default_rng(seed), Reader(weights), []
    for picture, crop in tqdm(_crops(pictures, outputs, rng), desc="looking", unit=" crops", leave=False, disable=None):
        features = features_of(crop.bgr, weights.cubes)
        logits = reader.logits(features, outputs)
        crop.aims[~crop.face] = Aim.FREE
        logits, aims = _in_blocks(logits, *BLOCK), _in_blocks(crop.aims, *BLOCK)
        chosen = _worth_keeping(logits, aims, outputs, rng)
        context, early, late = reader.taps(features)
        around = sliding_window_view(np.pad(context, ((1, 1), (1, 1), (0, 0))), (3, 3), (0, 1))
        context = (
            around[np.divmod(chosen, around.shape[1])].transpose(0, 2, 3, 1).reshape(len(chosen), 9 * context.shape[2])
        )
        early, late = (_in_blocks(tap, 2, 2)[chosen] for tap in (early, late))
        made.append(
            (context, early, late, logits[chosen].astype(np.float16), aims[chosen], np.full(len(chosen), picture))
        )
    return Blocks(*map(np.concatenate, zip(*made, strict=True)))


def _in_blocks(grid: np.ndarray, rows: int, columns: int) -> np.ndarray:
    split = grid.reshape(len(grid) // rows, rows, -1, columns, grid.shape[2])
    return split.swapaxes(1, 2).reshape(-1, rows * columns, grid.shape[2])


def _worth_keeping(logits: np.ndarray, aims: np.ndarray, outputs: Sequence[str], rng: Generator) -> np.ndarray:
    """Some blocks with a lesson, some where the network sees something, some at an edge, and some of the rest."""
    present = [name not in KNOTS for name in outputs]
    seen = ((logits > QUIET_LOGIT) & (aims != Aim.FREE) & present).any(axis=(1, 2))
    on_face = (aims != Aim.FREE).any(axis=2)
    at_edge = on_face.any(axis=1) & ~on_face.all(axis=1)
    sort = np.select([(aims >= Aim.RAISE).any(axis=(1, 2)), seen, at_edge, on_face.any(axis=1)], range(4), -1)
    lessons, *others = (rng.permutation(np.flatnonzero(sort == each))[:_BLOCKS_A_CROP] for each in range(4))
    # A small mistake matters nearly as much as a large one, so its few blocks are repeated.
    return np.concatenate([lessons, *[lessons] * (_BLOCKS_A_CROP // 2 // max(len(lessons), 1)), *others])


def _crops(pictures: Sequence[Marked], outputs: Sequence[str], rng: Generator) -> Iterator[tuple[int, _Crop]]:
    lessons = [(n, each) for n, picture in enumerate(pictures) for each in picture.lessons]
    places = list({(n, str(each.cells)): (n, each.cells) for n, each in lessons}.values())
    defects = [(n, cells) for n, picture in enumerate(pictures) for cells in picture.defects]
    # Where a kind gives false alarms, its fainter answers on clear wood are the next ones.
    falling = {each.output for _, each in lessons if each.on_clear_wood}
    count = int(np.clip(_CROPS_A_LESSON * len(places), _FEWEST_CROPS, _MOST_CROPS))

    def some(among: Sequence[tuple[int, Window | None]], share: float, stretch: float) -> Iterator[tuple[int, _Crop]]:
        for index in np.resize(rng.permutation(len(among)), round(share * count)):
            n, cells = among[index]
            yield n, _crop(pictures[n], cells, outputs, falling, stretch, rng)

    anywhere: list[tuple[int, Window | None]] = [(n, None) for n in range(len(pictures))]
    for among, share in ((places, 1), (anywhere + defects, _PLAIN)):
        for n, crop in some(among, share, 0.08):
            yield n, crop._replace(bgr=photography.under_like_lamp(crop.bgr, rng))
    for n, crop in some(anywhere, _PAINTED, 0.08):
        yield n, _painted(crop, rng)
    for n, crop in some(defects or anywhere, _ELSEWHERE, 0.25):
        taught = cv2.dilate((crop.aims >= Aim.RAISE).any(axis=2).view(np.uint8), np.ones((3, 5))).view(bool)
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
) -> _Crop:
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
    return _Crop(bgr, picture.face[cells], aims)


def _painted(crop: _Crop, rng: Generator) -> _Crop:
    if crop.face.any():
        painting = next(filter(None, iter(lambda: variation.choose_painting(rng), "never")))
        paint = painting.paint(crop.bgr, _at_pixels(crop.face), rng)
        cells = cv2.dilate(paint.view(np.uint8), np.ones((5, 9)))[CELL_PX // 2 :: CELL_PX, CELL_PX // 2 :: CELL_PX]
        crop.aims[cells > 0] = Aim.KEEP
    return crop


def _photographed(crop: _Crop, rng: Generator) -> _Crop:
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
