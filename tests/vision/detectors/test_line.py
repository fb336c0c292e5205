from pathlib import Path

import cv2
import numpy as np
import pytest

from edge.recipe.detectors import LineSettings
from edge.teach.evidence import evidence_of
from edge.vision.detectors.loading import load_finder

WOOD, BROWN, BLACK, RING = (120, 175, 215), (55, 90, 135), (45, 52, 56), (100, 150, 190)
STRAIGHT = [(300, 20), (300, 200)]


def found(*strokes):
    bgr = np.full((224, 600, 3), (20, 25, 20), np.uint8)
    bgr[:, 40:560] = WOOD
    for corners, colour, width in strokes:
        cv2.polylines(bgr, [np.array(corners, np.int32)], False, colour, width)
    evidence = evidence_of(cv2.GaussianBlur(bgr, (3, 3), 0))
    return [
        mark for kind in ("crack", "pith") for mark in load_finder(LineSettings(widest_mm=7), kind, Path())(evidence)
    ]


@pytest.mark.parametrize(
    ("strokes", "kinds"),
    [
        ([], []),
        ([(STRAIGHT, RING, 2)], []),
        ([([(300, 20), (300, 35)], BLACK, 1)], []),
        ([(STRAIGHT, BLACK, 1)], ["crack"]),
        ([(STRAIGHT, BROWN, 8)], ["pith"]),
        ([([(300, 20), (330, 110), (300, 200)], BROWN, 8)], ["crack"]),
        ([([(294, 20), (294, 200)], BROWN, 2), ([(302, 20), (302, 200)], BROWN, 2)], ["crack"]),
    ],
    ids=["clear", "growth ring", "short", "black", "brown", "brown but bent", "brown but parallel"],
)
def test_pith_is_brown_straight_and_single(strokes, kinds):
    assert [mark.kind for mark in found(*strokes)] == kinds


def test_a_wide_crack_is_traced_once():
    (mark,) = found((STRAIGHT, BLACK, 8))
    assert mark.box == pytest.approx((296, 20, 305, 200), abs=5)
    assert sum(y1 - y0 for _, y0, _, y1 in mark.trace) == pytest.approx(185, abs=10)
