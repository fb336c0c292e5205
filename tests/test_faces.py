import pytest

from edge.board import Defect, Face, Inspection, Status
from edge.faces import contradicts, join_views, widened

KNOT = Defect("dead_knot", (5, 1000, 15, 1020), 150, 1, (20, 30, 40, 50))
TOP = Inspection(Status.OK, (KNOT,), 4000, 150)


def seen(width_mm, length_mm=4000, status=Status.OK, outline=Status.OK, defects=(KNOT,)):
    return Inspection(status, defects, length_mm, width_mm, outline=outline)


def test_defects_are_placed_from_the_left_edge_and_from_the_top_face():
    board = join_views(TOP, {Face.RIGHT: seen(50), Face.BOTTOM: seen(150), Face.LEFT: seen(50)})
    assert (board.cut_status, board.thickness_mm, board.both_faces) == ("ok", 50, True)
    across = {defect.face: defect.box_mm[::2] for defect in board.defects}
    assert across == {"top": (5, 15), "bottom": (135, 145), "left": (35, 45), "right": (5, 15)}
    assert {defect.box_px for defect in board.defects} == {KNOT.box_px}


def test_a_defect_keeps_its_size_and_its_side_when_views_differ_a_little():
    at_the_far_side = Defect("wane", (140, 0, 146, 4020), 1, 1)
    board = join_views(TOP, {Face.BOTTOM: seen(146, 4020, defects=(at_the_far_side,))})
    assert (board.cut_status, board.defects[1].box_mm) == ("ok", (0, 0, 6, 4000))


@pytest.mark.parametrize(
    ("others", "status"),
    [
        ({Face.BOTTOM: seen(150, 4045)}, "faces_disagree"),
        ({Face.LEFT: seen(25, 3950)}, "faces_disagree"),
        ({Face.BOTTOM: seen(125)}, "faces_disagree"),
        ({Face.LEFT: seen(25), Face.RIGHT: seen(38)}, "faces_disagree"),
        ({Face.LEFT: seen(25), Face.RIGHT: seen(25, status=Status.GLARE)}, "glare"),
        ({Face.BOTTOM: seen(150, outline=Status.EDGE_NOT_SEEN)}, "edge_not_seen"),
        ({Face.BOTTOM: Inspection(Status.NO_BOARD, outline=Status.NO_BOARD)}, "face_not_seen"),
        ({Face.RIGHT: "frames_lost"}, "face_not_seen"),
    ],
)
def test_a_doubt_about_any_face_withholds_the_cuts(others, status):
    board = join_views(TOP, others)
    assert board.cut_status == status
    assert [view.face for view in board.views] == list(others)


def test_a_given_thickness_must_fit_the_edges():
    board = join_views(TOP, {Face.LEFT: seen(51.5)})
    assert [contradicts(board, mm) for mm in (0, 50, 25)] == [False, False, True]
    assert not contradicts(TOP, 25)


def test_widening_changes_nothing_along_the_board():
    wide = widened(TOP, 1.1)
    assert (wide.length_mm, wide.width_mm, wide.defects[0].box_mm) == (4000, 165, (5.5, 1000, 16.5, 1020))
