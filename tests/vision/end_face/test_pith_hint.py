import pytest

from edge.board import Defect
from edge.vision.end_face.pith_hint import reread_cracks


def kind_after(pith_mm, box_mm=(48, 20, 53, 700), kind="crack"):
    (defect,) = reread_cracks([Defect(kind, box_mm, 100, 0.9)], pith_mm, 150)
    assert defect.box_mm == box_mm
    return defect.kind


def test_a_line_where_the_pith_meets_the_face_is_pith():
    assert kind_after((100, 1)) == "pith"


@pytest.mark.parametrize("pith_mm", [None, (50, 1), (100, 12), (100, -12), (85, 0), (100, float("nan"))])
def test_a_crack_stays_when_the_pith_is_elsewhere(pith_mm):
    assert kind_after(pith_mm) == "crack"


def test_a_crack_stays_when_it_strays_from_the_pith_or_is_far_from_the_end():
    assert kind_after((100, 1), (48, 20, 70, 700)) == "crack"
    assert kind_after((100, 1), (48, 2000, 53, 2700)) == "crack"


def test_other_kinds_are_left_alone():
    assert kind_after((100, 1), kind="resin") == "resin"
