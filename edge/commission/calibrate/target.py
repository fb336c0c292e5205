"""The printed target: a chessboard whose squares carry codes, so that any part of it will do, and a reference tag."""

from typing import NamedTuple

import cv2
import numpy as np

from edge.board import BoxPx

SQUARE_MM = 20.0
SQUARES = (9, 11)  # fits both A4 and Letter
_DOTS = 8  # across a square
_CODE_DOTS = 6
_TAG_ID = 49  # the one code that the chessboard leaves over
_MIN_OUTLINE_GAP = 0.03  # With OpenCV's default, the paper's outline on a dark belt hides the code's.
_CODES = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_50)
_BOARD = cv2.aruco.CharucoBoard(SQUARES, 1.0, _CODE_DOTS / _DOTS, _CODES)


class Corners(NamedTuple):
    squares: np.ndarray  # x, y on the target
    px: np.ndarray


def chessboard() -> np.ndarray:
    """Black and white, eight dots to a square."""
    return _BOARD.generateImage((SQUARES[0] * _DOTS, SQUARES[1] * _DOTS))


def tag() -> np.ndarray:
    return np.pad(cv2.aruco.generateImageMarker(_CODES, _TAG_ID, _CODE_DOTS), 2, constant_values=255)


def page_svg() -> str:
    board, dot_mm = chessboard(), SQUARE_MM / _DOTS
    page = np.full((len(board) + 1 + len(tag()), board.shape[1]), 255, np.uint8)
    page[: len(board)], page[-len(tag()) :, -len(tag()) :] = board, tag()
    height, width = page.shape
    dots = "".join(f"M{x} {y}h1v1h-1z" for y, x in np.argwhere(page == 0))
    lines = (
        f"sawline target. Print at 100% on matt paper: {SQUARES[0]} squares are {SQUARES[0] * SQUARE_MM:g} mm.",
        "Cut out the tag along its outline, and fix it in view beside the boards.",
    )
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width * dot_mm:g}mm" height="{height * dot_mm:g}mm" '
        f'viewBox="0 0 {width} {height}"><path fill="#fff" d="M0 0h{width}v{height}H0z"/><path d="{dots}"/>'
        f'<path fill="none" stroke="#aaa" stroke-width=".1" d="M{width} {height}h-10v-10h10z"/>'
        + "".join(
            f'<text y="{height - 5 + 2.5 * number}" font-size="1.5" font-family="sans-serif">{line}</text>'
            for number, line in enumerate(lines)
        )
        + "</svg>\n"
    )


def find_corners(bgr: np.ndarray) -> Corners:
    px, ids, _, _ = cv2.aruco.CharucoDetector(_BOARD).detectBoard(cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY))
    if ids is None:
        return Corners(np.empty((0, 2)), np.empty((0, 2)))
    squares = np.asarray(_BOARD.getChessboardCorners(), float).reshape(-1, 3)[ids.ravel().astype(int), :2]
    return Corners(squares, px.reshape(-1, 2).astype(float))


def find_tag(bgr: np.ndarray) -> BoxPx | None:
    """The box of the tag's code and a dot of white around it."""
    wanted = cv2.aruco.DetectorParameters()
    wanted.minMarkerDistanceRate = _MIN_OUTLINE_GAP
    outlines, ids, _ = cv2.aruco.ArucoDetector(_CODES, wanted).detectMarkers(bgr)
    if ids is None or _TAG_ID not in ids:
        return None
    corners = outlines[ids.ravel().tolist().index(_TAG_ID)].reshape(4, 2)
    dot = np.ptp(corners, axis=0) / _CODE_DOTS
    box = np.rint([corners.min(axis=0) - dot, corners.max(axis=0) + dot]).clip(0, bgr.shape[1::-1])
    x0, y0, x1, y1 = box.astype(int).ravel().tolist()
    return x0, y0, x1, y1
