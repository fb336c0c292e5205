import math

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.teach.evidence import evidence_of
from edge.vision.detectors.trace import dark_edges, trace_crack
from edge.vision.evidence import PIXEL_MM


@given(st.integers(1, 90), st.integers(1, 30), st.integers(0, 89))
def test_the_gate_equals_its_plain_twin(width, reach, x0):
    rng, x0 = np.random.default_rng(width), x0 % width
    grey, edges = rng.integers(0, 256, (5, width), np.uint8), rng.integers(0, 2, (5, width), np.uint8)
    plain, near = np.zeros_like(edges), max(reach // 3, 1)
    for x in range(reach, width - reach):
        wood = np.minimum(grey[:, [x - reach, x - near]].max(axis=1), grey[:, [x + near, x + reach]].max(axis=1))
        plain[:, x] = edges[:, x] & (grey[:, x] < np.floor(0.75 * wood))
    marks = np.ones((3, width - x0), np.uint8)
    dark_edges(grey[2:], edges[2:], 0.75, reach, x0, marks)
    assert np.array_equal(marks, plain[2:, x0:])


def test_a_bent_crack_is_traced_to_its_length():
    bgr = np.full((224, 400, 3), (120, 170, 210), np.uint8)
    corners = np.array([(200, 20), (240, 110), (215, 200)])
    cv2.polylines(bgr, [corners.astype(np.int32)], False, (50, 60, 70))
    trace = np.array(trace_crack(evidence_of(bgr), (190, 10, 250, 210))).reshape(-1, 2, 2) * PIXEL_MM
    length_mm = np.linalg.norm(np.diff(corners * PIXEL_MM, axis=0), axis=1).sum()
    assert sum(math.dist(*ends) for ends in trace) == pytest.approx(length_mm, rel=0.05)


@pytest.mark.parametrize("box", [(-9, -9, 999, 999), (500, 300, 600, 400), (10, 10, 10, 10)])
def test_clear_wood_and_boxes_off_the_picture_have_no_trace(box):
    assert trace_crack(evidence_of(np.full((224, 400, 3), (120, 170, 210), np.uint8)), box) == ()
