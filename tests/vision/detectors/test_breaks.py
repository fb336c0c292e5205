import numpy as np
import pytest

from edge.vision.detectors.breaks import with_breaks
from edge.vision.evidence import CELL_PX, PIXEL_MM, Mark

CRACKS = frozenset({"crack", "split"})


def face(width_mm=150, skew=0.0):
    along_mm, across_mm = (
        np.arange(count) * CELL_PX * mm for count, mm in zip((800, 300), PIXEL_MM[::-1], strict=True)
    )
    from_edge_mm = across_mm - 10 - skew * along_mm[:, None]
    return ((from_edge_mm >= 0) & (from_edge_mm < width_mm)).astype(np.uint8)


def mark(kind, *box_mm):
    return Mark(kind, tuple(np.divide(box_mm, PIXEL_MM * 2).tolist()), 100.0, 0.9)


def kinds(marks, on):
    return sorted(each.kind for each in with_breaks(marks, CRACKS, on))


@pytest.mark.parametrize("kind", sorted(CRACKS))
def test_a_crack_across_most_of_the_width_is_a_break_too(kind):
    assert kinds([mark(kind, 30, 500, 130, 900)], face()) == ["break", kind]
    assert kinds([mark(kind, 30, 500, 90, 900)], face()) == [kind]


def test_a_break_that_a_knot_divides_is_one_break():
    parts = [mark("break", 10, 500, 65, 510), mark("break", 140, 530, 160, 540), mark("crack", 90, 505, 135, 535)]
    (whole,) = (each for each in with_breaks(parts, CRACKS, face()) if each.kind == "break")
    assert whole.box == pytest.approx(mark("", 10, 500, 160, 540).box)


def test_cracks_side_by_side_and_short_cross_cracks_are_no_break():
    checks = [mark("crack", x, 500, x + 3, 700) for x in range(20, 150, 15)]
    assert "break" not in kinds([*checks, mark("break", 10, 900, 60, 905), mark("break", 70, 990, 120, 995)], face())


def test_a_long_crack_in_a_board_that_lies_askew_is_no_break():
    assert kinds([mark("crack", 80, 0, 183, 2000)], face(skew=0.05)) == ["crack"]


def test_on_a_narrow_face_a_break_crosses_nearly_all():
    assert kinds([mark("crack", 14, 500, 30, 700)], face(25)) == ["crack"]
    assert kinds([mark("break", 10, 500, 34, 506)], face(25)) == ["break"]
