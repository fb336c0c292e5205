"""What detectors are given, and what they give back.

Every picture is resampled to one working scale, with the board running down it, so one set of tables
serves any camera. Cells are blocks of those working pixels.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from edge.board import Box

if TYPE_CHECKING:
    from edge.vision.network.output import NetworkOutput

PIXEL_MM = (0.2746, 0.6857)  # across, along; cracks run along the grain, so detail across matters most
CELL_PX = 4
CELL_MM = (PIXEL_MM[0] * CELL_PX, PIXEL_MM[1] * CELL_PX)


@dataclass(frozen=True, slots=True)
class Evidence:
    """One board or frame. The arrays are contiguous uint8, and are lent: the next board overwrites them."""

    pixels: np.ndarray  # rows, columns, BGR
    grey: np.ndarray  # rows, columns
    edges: np.ndarray  # rows, columns: 1 on a SUSAN edge
    colour: np.ndarray  # cell rows, cell columns, mean BGR
    face: np.ndarray  # cell rows, cell columns: 1 where the board's face is to be searched
    logits: dict[str, "NetworkOutput"]  # by network file


class Mark(NamedTuple):
    """A detector's find, in working pixels. The inspector makes a `Defect` of it."""

    kind: str
    box: Box
    area: float
    confidence: float
    trace: tuple[Box, ...] = ()
    why_rejected: str = ""
