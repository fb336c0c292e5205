import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from edge.vision.evidence import PIXEL_MM
from edge.vision.outline.blocks import cell_colours
from edge.vision.outline.face import FaceNetwork, face_scores
from edge.vision.outline.pictures import board_width_px, face_of, wood_rows
from tests.support.conveyors import laid_on

sides, scales = st.integers(1, 90), st.floats(0.05, 10)


def speckled(rows, columns):
    return np.random.default_rng(rows * columns).integers(0, 256, (rows, columns, 3), np.uint8)


def test_cells_at_the_working_scale_are_means_of_sixteen_pixels():
    bgr = speckled(40, 60)
    assert np.abs(cell_colours(bgr, PIXEL_MM) - bgr.reshape(10, 4, 15, 4, 3).mean((1, 3))).max() <= 0.5


@settings(max_examples=60)
@given(sides, sides, scales, scales, st.booleans())
def test_a_picture_of_any_size_and_scale_gets_an_answer(rows, columns, across_mm, along_mm, wooden):
    bgr = laid_on("dark")[200:, 130:][:rows, :columns] if wooden else speckled(rows, columns)
    assert wood_rows(bgr, (across_mm, along_mm)).shape == (rows,)
    assert face_of(bgr).shape == (rows, columns)
    assert 0 <= board_width_px(bgr, 30 * across_mm) <= columns


@settings(max_examples=20)
@given(st.integers(1, 150))
def test_rows_that_come_in_strips_get_the_same_scores(strip_rows):
    colour, network = cell_colours(laid_on("rollers", 19), PIXEL_MM), FaceNetwork()
    for rows in range(0, len(colour), strip_rows):
        network.advance(colour[:rows], ended=False)
    network.advance(colour, ended=True)
    assert np.array_equal(network.scores(*colour.shape[:2]), face_scores(colour))
