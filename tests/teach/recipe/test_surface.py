import numpy as np

from edge.labels.labelled import CLEAR, UNKNOWN, Labelled
from edge.recipe.surface import Surface
from edge.synthetic.softwood import render_board
from edge.teach.recipe.surface import teach_surface


def test_a_dark_picture_is_accepted_only_when_someone_has_confirmed_its_wood():
    dark = np.uint8(render_board(1, length_mm=400, width_mm=100, clear=True).bgr * 0.35)
    mask = np.full(dark.shape[:2], UNKNOWN, np.uint8)
    mask[200:240, 150:190] = CLEAR
    assert teach_surface([Labelled(dark, mask, {}, all_kinds=True)], Surface()) == Surface()
    mask[:] = CLEAR
    assert teach_surface([Labelled(dark, mask, {}, all_kinds=True)], Surface()).min_brightness < 50
