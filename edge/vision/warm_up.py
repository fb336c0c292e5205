"""Made-up boards for a node that has seen none yet: to compile every kernel on, and to time."""

from collections.abc import Iterable

import cv2
import numpy as np

from edge.board import Scale
from edge.vision.evidence import Evidence
from edge.vision.network.output import NetworkOutput

SPECIMEN_MM_PER_PX = (0.5, 0.5)
SPECIMEN_WIDTH_PX = 200


def specimen() -> np.ndarray:
    """A board with what it takes to send every detector down its longest path."""
    bgr = np.full((700, SPECIMEN_WIDTH_PX, 3), 25, np.uint8)
    bgr[20:-20, 10:-10] = (115, 170, 200)
    bgr[60:640, 20:110] = (55, 95, 140)  # rot's brown
    bgr[60:640, 60:70] = (80, 88, 95)  # and its grey
    bgr[100:600:40, 20:110] = 60  # borders across the grain
    bgr[200:400, 122:144] = (75, 120, 155)  # too even to be surely rot, so it is searched for false objects
    bgr[60:640, 150] = 40  # a crack
    return cv2.add(bgr, _fibres(bgr.shape))


def plain_board(mm_per_px: Scale, width_px: int, length_mm: float) -> np.ndarray:
    """Clear straight grain, with belt all round."""
    bgr = np.full((round(length_mm / mm_per_px[1]), width_px, 3), 25, np.uint8)
    side, end = width_px // 20 + 1, len(bgr) // 40 + 1
    grain = 0.95 + 0.05 * np.sin(np.arange(side, width_px - side) * mm_per_px[0] * 2)
    bgr[end:-end, side:-side] = (grain[:, None] * (120, 178, 210)).astype(np.uint8)
    return cv2.add(bgr, _fibres(bgr.shape))


def _fibres(shape: tuple[int, ...]) -> np.ndarray:
    """Faint streaks, without which flat colours are not taken for wood."""
    coarse = np.random.default_rng(0).integers(0, 12, (shape[0] // 20 + 2, shape[1] // 3 + 2, 1), np.uint8)
    return cv2.resize(coarse.repeat(3, axis=2), shape[1::-1])


def suspect_everything(outputs: Iterable[NetworkOutput], evidence: Evidence) -> None:
    """Make every network sure of every defect on all the face."""
    for output in outputs:
        output.values.fill(255)
        output.index_cells(evidence.pixels, evidence.face)
