"""Tells a board's end from the plain background that it is photographed against.

The face network is of no use here: it knows boards by their long grain and their straight edges.
"""

import cv2
import numpy as np

_LEAST_WARMTH = 20  # red less blue, of wood
_LEAST_CONTRAST = 24  # levels, between wood and the background
_WOOD_SHARE = 0.25  # of the way from the background to the wood: low, so that bark and stain belong to the end
_SPECK = np.ones((9, 9), np.uint8)


def end_mask(bgr: np.ndarray) -> np.ndarray:
    """True on the end. The background's colour is that of the picture's least warm side."""
    sides = [np.median(side, axis=0) for side in (bgr[0], bgr[-1], bgr[:, 0], bgr[:, -1])]
    background = min(sides, key=lambda colour: colour[2] - colour[0])
    if background[2] - background[0] > _LEAST_WARMTH:  # The end fills the picture.
        return np.ones(bgr.shape[:2], bool)
    distance = np.linalg.norm(cv2.medianBlur(bgr, 3) - background.astype(np.float32), axis=2)
    unlike = distance[distance > _LEAST_CONTRAST]
    mask = np.zeros(bgr.shape[:2], np.uint8)
    if unlike.size:
        level = max(_WOOD_SHARE * float(np.median(unlike)), _LEAST_CONTRAST)
        wood = cv2.morphologyEx((distance > level).view(np.uint8), cv2.MORPH_OPEN, _SPECK)
        if borders := cv2.findContours(wood, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
            cv2.fillConvexPoly(mask, cv2.convexHull(np.concatenate(borders)), (1,))
    return mask.view(bool)
