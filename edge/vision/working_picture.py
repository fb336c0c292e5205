"""A board's picture as the inspector had it."""

from typing import NamedTuple

import numpy as np

from edge.board import BoxPx, Scale


class WorkingPicture(NamedTuple):
    bgr: np.ndarray  # at the working scale, with the leading end at the top
    mm_per_px: Scale  # within half a percent of that scale
    step: Scale  # the camera's pixels to one of these
    board_px: BoxPx  # in the camera's pixels, as the inspection has it
    widened: float = 1.0  # what the inspection's widths were multiplied by afterwards
    only_view: bool = True  # No other camera or node has a say in this board's grade.
