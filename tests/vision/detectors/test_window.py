import numpy as np
import pytest

from edge.recipe.detectors import WindowSettings
from edge.teach.evidence import evidence_of
from edge.vision.detectors.loading import load_finder
from edge.vision.ops.cube import save_cube

STAIN, WOOD, BELT = (120, 125, 130), (120, 170, 210), (20, 25, 20)


@pytest.fixture
def find(tmp_path):
    cube = np.zeros((4, 4, 4), np.uint8)
    cube[:3] = 255  # anything short of red, the belt too
    save_cube(tmp_path / "dull.cube", cube)
    finder = load_finder(WindowSettings(cube="dull.cube", window_mm=(5, 60), density=0.8), "mould", tmp_path)
    return lambda bgr: finder(evidence_of(bgr))


def board(rows=400):
    bgr = np.full((rows, 600, 3), BELT, np.uint8)
    bgr[:, 40:560] = WOOD
    return bgr


def test_a_long_patch_is_boxed_and_a_knot_of_its_colour_is_too_short(find):
    bgr = board()
    bgr[100:300, 200:260] = bgr[20:52, 400:480] = STAIN
    (mark,) = find(bgr)
    assert (mark.kind, mark.box, mark.area, mark.confidence) == ("mould", (200, 100, 260, 300), 200 * 60, 1)


def test_the_belt_is_not_searched(find):
    assert find(board()) == []


def test_a_window_shrinks_to_a_short_picture(find):
    bgr = board(rows=40)
    bgr[:, 200:260] = STAIN
    assert [mark.box for mark in find(bgr)] == [(200, 0, 260, 40)]
