import cv2
import numpy as np
import pytest

from edge import Inspector
from edge.synthetic.softwood import BELT_BGR, render_board
from edge.vision.evidence import PIXEL_MM
from tests.support.face_scores import askew, bent, moved_sideways
from tests.support.real_faces import whole_boards


@pytest.fixture(scope="module")
def inspect():
    return Inspector(PIXEL_MM).inspect


@pytest.fixture(scope="module")
def straight():
    return render_board(1, length_mm=2000, width_mm=75, clear=True).bgr


@pytest.mark.parametrize("crook_mm", [0, 5, -18])
def test_a_bend_is_measured_with_its_side(inspect, straight, crook_mm):
    found = inspect(bent(straight, crook_mm))
    assert found.crook_mm == pytest.approx(abs(crook_mm), abs=0.5)
    assert found.middle_line_mm[len(found.middle_line_mm) // 2] == pytest.approx(crook_mm, abs=0.5)


def test_a_bend_each_way_is_measured_from_the_line_between_the_ends(inspect, straight):
    found = inspect(moved_sideways(straight, lambda share: 6 * np.sin(2 * np.pi * share)))
    assert found.crook_mm == pytest.approx(6, abs=1)


@pytest.mark.parametrize("first_row", [60, 1000])
def test_a_lost_edge_is_no_crook(inspect, straight, first_row):
    waney = straight.copy()
    cv2.ellipse(waney, (36, first_row), (50, 700), 0, 0, 360, BELT_BGR, cv2.FILLED)
    assert inspect(waney).crook_mm < 1


def test_a_part_of_a_board_has_no_crook_and_a_short_piece_is_straight(inspect, straight):
    assert inspect(straight[:1500]).crook_mm is None
    assert inspect(render_board(1, length_mm=120, width_mm=75, clear=True).bgr).crook_mm == 0


def test_a_real_board_that_is_bent_or_lies_askew(shared, inspect):
    bgr = cv2.imread(str(whole_boards(shared)[0]))
    assert [inspect(bent(bgr, mm)).crook_mm for mm in (5, -40)] == pytest.approx([5, 40], abs=2)
    assert inspect(askew(bgr, 3)).crook_mm <= inspect(bgr).crook_mm + 2
