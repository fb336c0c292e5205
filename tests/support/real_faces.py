"""Boards with four faces, made from real ones. There are no pictures of real edges, so an edge is a strip of a face."""

import cv2
import numpy as np

from edge.board import Face
from edge.vision.evidence import PIXEL_MM

BELT_PX = 40


def on_belt(wood, belt_bgr, side_px=BELT_PX, end_px=BELT_PX):
    return cv2.copyMakeBorder(wood, end_px, end_px, side_px, side_px, cv2.BORDER_CONSTANT, value=belt_bgr)


def belt_of(bgr):
    return np.median(bgr[:, :8], axis=(0, 1)).tolist()


def strip(bgr, left_px, width_mm, end_px=BELT_PX):
    return on_belt(bgr[:, left_px : left_px + round(width_mm / PIXEL_MM[0])], belt_of(bgr), end_px=end_px)


def whole_boards(shared):
    return sorted((shared / "data/vsb/whole-boards").glob("*.jpg"))


def four_faces(path, length_mm=4000, thickness_mm=50):
    """The top is a stretch of the picture, the bottom is that from behind, and the edges are strips of those two."""
    top = cv2.imread(str(path))[130 : 130 + round(length_mm / PIXEL_MM[1])]
    bottom = top[:, ::-1]
    wide = {Face.TOP: on_belt(top, belt_of(top), 0), Face.BOTTOM: on_belt(bottom, belt_of(top), 0)}
    return wide | {Face.LEFT: strip(top, 60, thickness_mm), Face.RIGHT: strip(bottom, 60, thickness_mm)}


def with_bark_pocket(bgr, at_mm, width_mm=18, length_mm=150):
    """In the middle of the face."""
    rng, painted = np.random.default_rng(0), bgr.astype(np.float32)
    ys, xs = np.ogrid[: len(bgr), : bgr.shape[1]]
    across, along = (xs - bgr.shape[1] / 2) * PIXEL_MM[0], (ys - BELT_PX) * PIXEL_MM[1] - at_mm
    mottle = cv2.resize(rng.normal(size=(len(bgr) // 8, bgr.shape[1] // 4)).astype(np.float32), bgr.shape[1::-1])
    inside = np.hypot(2 * across / width_mm, 2 * along / length_mm) + 0.06 * mottle < 1
    painted[inside] = np.float32((47, 63, 85)) * (1 + 0.2 * mottle[inside, None])
    return painted.clip(0, 255).astype(np.uint8)
