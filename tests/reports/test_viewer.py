import json
import re
from pathlib import Path

import pytest
from msgspec.structs import replace

import edge
from edge.board import Defect, Face, View
from edge.journal.working_pictures import Layout
from edge.record import Record
from edge.reports.viewer import Picture, board_view

VIEWS = tuple(View(face, "ok", 1000, 40 if face.is_edge else 100) for face in (Face.BOTTOM, Face.LEFT, Face.RIGHT))
BOARD = Record(status="ok", length_mm=1000, width_mm=100, thickness_mm=40)


def knot(face, x0, x1, **fields):
    return Defect("dead_knot", (x0, 500, x1, 520), 200, 0.9, face=face, **fields)


def faces_of(view):
    return {face["face"]: face for face in view["picture"]["faces"]}


def test_a_knot_on_a_corner_lies_on_both_sides_of_the_fold():
    on_top_left = knot(Face.TOP, 0, 10), knot(Face.LEFT, 0, 10)
    on_bottom_right = knot(Face.BOTTOM, 90, 100), knot(Face.RIGHT, 30, 40)
    view = board_view(replace(BOARD, views=VIEWS, defects=on_top_left + on_bottom_right), overview="small.jpg")
    faces, boxes = faces_of(view), [defect["box"] for defect in view["defects"]]
    assert list(faces) == ["top", "left", "bottom", "right"]
    for above, below in (0, 1), (2, 3):
        assert boxes[above][3] == list(faces.values())[above]["board"][3]
        assert boxes[below][1] == list(faces.values())[below]["board"][1]


def test_a_defect_of_a_face_with_no_picture_is_not_drawn_on_other_wood():
    view = board_view(replace(BOARD, defects=(knot(Face.BOTTOM, 0, 10, nodes_back=1),)), overview="small.jpg")
    (defect,), (top, bottom) = view["defects"], faces_of(view).values()
    assert defect["box"][1] >= bottom["box"][1] > top["box"][3]
    assert (bottom["name"], bottom["rough"], bottom["fine"]) == ("Bottom face, no picture", None, None)
    assert defect["where"] == "on the bottom face, seen by an earlier node"


def test_a_board_that_lies_askew_keeps_its_true_scale_and_its_defects_their_pixels():
    layout = Layout(Face.TOP, (800, 2100), (0.25, 0.5), (100, 50, 700, 2050))  # 150 mm from side to side
    defect = knot(Face.TOP, 0, 10, box_px=(300, 1050, 340, 1090))
    view = board_view(replace(BOARD, defects=(defect,)), {Face.TOP: Picture("top.jpg", layout)}, "small.jpg")
    left, top, right, bottom = faces_of(view)["top"]["board"]
    assert (right - left, bottom - top, left) == (1000, 150, view["picture"]["lead"])
    assert view["defects"][0]["box"] == pytest.approx([left + 500, bottom - 60, left + 520, bottom - 50])


def test_a_board_that_was_never_measured_has_no_drawing():
    view = board_view(Record(status="not_seen", board_id=7))
    assert (view["title"], view["picture"], view["value"]) == ("Board 7", None, None) and json.dumps(view)


def test_no_script_reads_text_as_html():
    scripts = list(Path(edge.__file__).parent.rglob("*.js"))
    risky = re.compile(r"innerHTML|outerHTML|insertAdjacentHTML|createContextualFragment|document\.write|\beval\(")
    assert scripts and [path.name for path in scripts if risky.search(path.read_text("utf-8"))] == []
