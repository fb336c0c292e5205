"""Turning pictures, points and boxes by a board's direction of travel."""

import cv2
import numpy as np

from edge.board import Box, BoxPx, Travel

# Clockwise quarter turns that bring a board's leading end to the top. One fewer brings it to the left.
TURNS_TO_UPRIGHT: dict[Travel, int] = {"down": 0, "right": 1, "up": 2, "left": 3}
_ROTATIONS = {1: cv2.ROTATE_90_CLOCKWISE, 2: cv2.ROTATE_180, 3: cv2.ROTATE_90_COUNTERCLOCKWISE}


def turned(picture: np.ndarray, quarter_turns: int) -> np.ndarray:
    return cv2.rotate(picture, _ROTATIONS[quarter_turns % 4]) if quarter_turns % 4 else picture


def turned_point(x: float, y: float, size_px: tuple[int, int], quarter_turns: int) -> tuple[float, float]:
    """Where a point of a picture lies once that is turned. `size_px` is its width and height before."""
    width, height = size_px
    return ((x, y), (height - y, x), (width - x, height - y), (y, width - x))[quarter_turns % 4]


def upright(picture: np.ndarray, travel: Travel) -> np.ndarray:
    """The picture turned so that the board's leading end is at the top."""
    return turned(picture, TURNS_TO_UPRIGHT[travel])


def upright_rows(picture: np.ndarray, travel: Travel, rows: slice) -> np.ndarray:
    """`upright(picture, travel)[rows]`, without copying the other rows."""
    turns = TURNS_TO_UPRIGHT[travel]
    # numpy's turns are only views, and OpenCV is much the quicker at copying.
    return turned(np.rot90(np.rot90(picture, -turns)[rows], turns), turns) if turns else picture[rows]


def box_in_picture(box: Box, upright_size_px: tuple[int, int], travel: Travel) -> BoxPx:
    """Where a box of the upright picture lies in the picture as it was given."""
    width, height = upright_size_px
    x0, y0 = min(max(round(box[0]), 0), width - 1), min(max(round(box[1]), 0), height - 1)
    x1, y1 = min(max(round(box[2]), x0 + 1), width), min(max(round(box[3]), y0 + 1), height)
    if not (back := -TURNS_TO_UPRIGHT[travel]):
        return x0, y0, x1, y1
    (xa, ya), (xb, yb) = turned_point(x0, y0, upright_size_px, back), turned_point(x1, y1, upright_size_px, back)
    return int(min(xa, xb)), int(min(ya, yb)), int(max(xa, xb)), int(max(ya, yb))
