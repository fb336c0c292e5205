import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.synthetic.softwood import render_board
from edge.teach.evidence import evidence_of
from edge.vision.detectors.patches import find_patches
from edge.vision.detectors.ring_waves import cheapest_path, is_ring_wave, ring_waves
from edge.vision.detectors.rot.water_stain import sticker_border
from tests.support.rot_scores import EVERYWHERE, waves_found

WOOD, BROWN = (120, 175, 215), (80, 125, 170)


@given(st.integers(1, 12), st.integers(1, 8), st.floats(0, 2), st.integers(0, 999))
def test_two_sweeps_equal_the_search_over_all_rows(rows, columns, penalty, seed):
    costs, start = np.random.default_rng(seed).normal(size=(rows, columns)), seed % rows
    total, moves = np.where(np.arange(rows) == start, 0, np.inf), np.abs(np.arange(rows) - np.arange(rows)[:, None])
    for column in costs.T[1:]:
        total = (total + penalty * moves).min(axis=1) + column
    path = cheapest_path(costs, start, penalty)
    assert path[0] == start
    assert costs[path, range(columns)][1:].sum() + penalty * np.abs(np.diff(path)).sum() == pytest.approx(total.min())


def test_rendered_waves_are_found_either_way_up():
    for tips, found, stray in waves_found(range(8)):
        assert found >= 0.85 * tips
        assert stray <= 0.1 * tips


def test_turning_the_board_turns_its_waves():
    bgr = render_board(0, ring_waves=True, clear=True, length_mm=900).bgr
    up, down = (np.mean([w.opens for w in ring_waves(evidence_of(b), *EVERYWHERE)]) for b in (bgr, bgr[::-1]))
    assert up * down < -0.7


def stained(cut_at=None, tilt=0):
    bgr = np.full((400, 600, 3), (20, 25, 20), np.uint8)
    bgr[:, 40:560] = WOOD
    cv2.ellipse(bgr, (300, 200), (110, 120), 0, 0, 360, BROWN, -1)
    if cut_at:
        cv2.fillPoly(bgr, [np.array([(100, cut_at - tilt), (500, cut_at + tilt), (500, 399), (100, 399)])], WOOD)
    evidence = evidence_of(bgr)
    (patch,) = find_patches((evidence.colour[..., 2] < 190) * evidence.face * np.uint8(255), (8, 35), 0.5)
    return evidence, patch


@pytest.mark.parametrize("tilt", [0, 8, -8])
def test_a_sticker_leaves_a_straight_border(tilt):
    x0, y0, x1, y1 = sticker_border(*stained(221, tilt))
    assert (x0, x1) == pytest.approx((192, 408), abs=8)
    assert (y0, y1) == pytest.approx((221 - tilt * 0.54, 221 + tilt * 0.54), abs=2)


def test_a_rounded_patch_is_neither_false_object():
    evidence, patch = stained()
    assert sticker_border(evidence, patch) is None
    assert not is_ring_wave(evidence, patch.cells)


def test_a_patch_in_a_row_of_waves_is_one_of_them():
    board = render_board(0, ring_waves=True, clear=True, length_mm=900)
    x0, y0, x1, y1 = (side // 4 for side in board.ring_waves[2])
    assert is_ring_wave(evidence_of(board.bgr), (slice(y0, y1), slice(x0, x1)))
