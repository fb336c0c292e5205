import numpy as np
from msgspec.structs import replace

from edge.board import Face
from edge.journal.working_pictures import bytes_of, stored_face
from edge.vision.evidence import PIXEL_MM
from edge.vision.working_picture import WorkingPicture
from tests.support.pictured_boards import KNOT

BGR = np.random.default_rng(0).integers(0, 256, (400, 1000, 3), np.uint8)
PICTURE = WorkingPicture(BGR, PIXEL_MM, (0.5, 2.0), (200, 40, 300, 760))  # The board is columns 400 to 600.


def test_far_belt_is_left_out_and_a_defect_keeps_its_place_and_its_very_pixels():
    knot = replace(KNOT, box_px=(220, 100, 240, 160))
    stored = stored_face(Face.TOP, PICTURE, [knot, replace(knot, face=Face.LEFT, box_px=(260, 500, 280, 560))])
    layout, bgr = stored.layout, stored.bgr()
    assert (layout.size_px, layout.board_px, layout.box_of(knot)) == (
        (448, 400),
        (112, 20, 312, 380),
        (152, 50, 192, 80),
    )
    assert layout.to_camera(layout.box_of(knot)) == knot.box_px
    exact = (bgr == BGR[:, 288:736]).all(axis=2)
    assert exact[40:90, 140:204].all() and exact[200:].mean() < 0.1


def test_a_stain_over_the_whole_board_costs_no_more_bytes():
    stain = replace(KNOT, kind="blue_stain", box_px=PICTURE.board_px)
    assert bytes_of([stored_face(Face.TOP, PICTURE, [stain])]) == bytes_of([stored_face(Face.TOP, PICTURE, [])])
