"""What an add-on learns from: small blocks of cells, with the network's hidden values and the aim for each answer."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.random import Generator
from tqdm import tqdm

from edge.kinds import KNOTS
from edge.teach.add_on.crops import BLOCK, crops_of
from edge.teach.add_on.layers import Reader
from edge.teach.add_on.lessons import Aim, Marked
from edge.vision.network.features import features_of
from edge.vision.weights import Weights

QUIET_LOGIT = -4.0  # No detector looks at a cell below this.
_BLOCKS_A_CROP = 20  # of each sort


class Blocks(NamedTuple):
    context: np.ndarray  # block, 3x3 positions by channels
    early: np.ndarray  # block, 2x2 positions, channel
    late: np.ndarray
    logits: np.ndarray  # block, cell, output
    aims: np.ndarray
    picture: np.ndarray


def make_blocks(pictures: Sequence[Marked], weights: Weights, outputs: Sequence[str], seed: int) -> Blocks:
    rng, reader, made = np.random.default_rng(seed), Reader(weights), []
    for picture, crop in tqdm(
        crops_of(pictures, outputs, rng), desc="looking", unit=" crops", leave=False, disable=None
    ):
        features = features_of(crop.bgr, weights.cubes)
        logits = reader.logits(features, outputs)
        crop.aims[~crop.face] = Aim.FREE
        logits, aims = _in_blocks(logits, *BLOCK), _in_blocks(crop.aims, *BLOCK)
        chosen = _worth_keeping(logits, aims, outputs, rng)
        context, early, late = reader.taps(features)
        taps = _neighbourhoods(context), _in_blocks(early, 2, 2), _in_blocks(late, 2, 2)
        parts = *taps, logits.astype(np.float16), aims, np.full(len(aims), picture)
        made.append([part[chosen] for part in parts])
    return Blocks(*map(np.concatenate, zip(*made, strict=True)))


def _neighbourhoods(grid: np.ndarray) -> np.ndarray:
    """The 3x3 positions round each one, with zeros outside as on a node."""
    windows = sliding_window_view(np.pad(grid, ((1, 1), (1, 1), (0, 0))), (3, 3), (0, 1))
    return windows.transpose(0, 1, 3, 4, 2).reshape(-1, 9 * grid.shape[2])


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
