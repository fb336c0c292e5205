import cv2
import numpy as np
import pytest

from edge.synthetic.softwood import render_board


def test_a_seed_fixes_the_board():
    first, again, other = (render_board(seed, length_mm=900) for seed in (1, 1, 2))
    assert np.array_equal(first.bgr, again.bgr) and first.defects == again.defects
    assert first.defects != other.defects


@pytest.mark.parametrize(("length_mm", "width_mm"), [(60, 30), (300, 75), (5400, 225)])
def test_the_board_has_the_size_asked_for_and_belt_all_round(length_mm, width_mm):
    for seed in range(4):
        board = render_board(seed, length_mm=length_mm, width_mm=width_mm, ring_waves=seed == 3)
        x, y, columns, rows = cv2.boundingRect((board.bgr[..., 2] > 60).astype(np.uint8))
        assert (x, y, x + columns, y + rows) == board.board_px
        assert 0 < x < x + columns < board.bgr.shape[1] and 0 < y < y + rows < board.bgr.shape[0]
        assert (board.length_mm, board.width_mm) == pytest.approx((length_mm, width_mm), abs=0.4)


def test_the_truth_marks_dark_wood_of_every_kind():
    kinds = set()
    for seed in range(40):
        board = render_board(seed, length_mm=1500, width_mm=100)
        red = board.bgr[..., 2]
        for defect in board.defects:
            x0, y0, x1, y1 = defect.box_px
            assert red[y0:y1, x0:x1].min() < 0.85 * np.median(red[::20, ::5])
            expected_mm = (np.array(defect.box_px) - board.board_px[:2] * 2) * (board.mm_per_px * 2)
            assert defect.box_mm == pytest.approx(expected_mm, abs=0.06)
            kinds.add(defect.kind)
    assert kinds == {"sound_knot", "dead_knot", "crack", "pith", "resin", "blue_stain", "rot", "wane", "insect_hole"}


@pytest.mark.parametrize("seed", range(4))
def test_each_ring_wave_has_dark_latewood_at_one_end(seed):
    board = render_board(seed, length_mm=1200, clear=True, ring_waves=True)
    assert not board.defects and len(board.ring_waves) >= 6
    middles = [board.bgr[y0:y1, (x0 + x1) // 2, 0].astype(float) for x0, y0, x1, y1 in board.ring_waves]
    steps = [middle[8:20].mean() - middle[-20:-8].mean() for middle in middles]
    assert abs(np.median(steps)) > 12
