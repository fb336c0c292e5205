import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edge.board import Status
from edge.errors import InputError
from edge.synthetic.softwood import render_board
from edge.vision.end_face.pith import find_pith
from tests.support.end_faces import END_MARGIN_PX, END_PIXEL_MM, render_end
from tests.support.oak_ends import OAK_MM, boards_beside, error, oak_ends

SCALE = (END_PIXEL_MM, END_PIXEL_MM)


def test_real_oak_ends(shared):
    assert np.median([error(find_pith(bgr, OAK_MM).pith_px, pith) for bgr, pith in oak_ends(shared)]) <= 6


def test_real_boards_that_leave_the_pith_out(shared):
    boards = [board for end in oak_ends(shared) for board in boards_beside(*end, gap_px=40)]
    assert np.median([error(find_pith(bgr, OAK_MM).pith_px, pith) for bgr, pith in boards]) < 45


@pytest.mark.parametrize(
    ("pith_mm", "within_mm", "dot"), [((40, 30), 1, True), ((100, 0), 2.5, False), ((60, -30), 10, False)]
)
def test_pith_inside_at_the_face_and_outside(pith_mm, within_mm, dot):
    found = find_pith(render_end(1, pith_mm), SCALE)
    assert error(found.pith_mm, pith_mm) < within_mm
    assert error(found.pith_px, np.divide(pith_mm, END_PIXEL_MM) + END_MARGIN_PX) < within_mm / END_PIXEL_MM
    assert found.dot_seen == dot
    assert (found.width_mm, found.thickness_mm) == pytest.approx((150, 50), abs=4)


def test_pixels_need_not_be_square():
    stretched = cv2.resize(render_end(2, (50, 20)), None, fx=2, fy=0.8, interpolation=cv2.INTER_AREA)
    assert error(find_pith(stretched, (END_PIXEL_MM / 2, END_PIXEL_MM / 0.8)).pith_mm, (50, 20)) < 1.5


def test_a_dark_spot_away_from_the_rings_centre_is_not_the_pith():
    bgr = cv2.circle(render_end(3, (40, -20)), (300, 100), 5, (30, 40, 60), -1)
    assert error(find_pith(bgr, SCALE).pith_mm, (40, -20)) < 10


def test_no_pith_without_rings():
    noise = np.random.default_rng(0).normal(0, 8, (120, 300, 1))
    saw_marks = 10 * np.sin(np.arange(300) / 1.3)[:, None]
    for texture in (0 * noise, noise, noise / 4 + saw_marks):
        found = find_pith(np.pad((texture + np.array([110, 160, 200])).astype(np.uint8), ((20,), (20,), (0,))), SCALE)
        assert (found.status, found.pith_px) == (Status.OK, None)
    face = render_board(0, length_mm=150, clear=True)
    assert not find_pith(face.bgr, face.mm_per_px).dot_seen


def test_pictures_that_cannot_be_used():
    for level in (0, 255):
        assert find_pith(np.full((200, 300, 3), level, np.uint8), SCALE).status is Status.NO_BOARD
    assert find_pith(render_end(0, (40, 20)), (2, 2)).status is Status.TOO_COARSE
    with pytest.raises(InputError, match="limit"):
        find_pith(render_end(0, (40, 20)), (40, 40))


@settings(max_examples=40)
@given(st.integers(1, 185), st.integers(1, 435), st.floats(0.05, 1.2))
def test_any_crop_at_any_scale_gets_an_answer(rows, columns, mm):
    found = find_pith(render_end(4, (15, 10))[:rows, :columns], (mm, mm))
    assert found.pith_px is None or (found.status is Status.OK and np.isfinite(found.pith_px).all())
