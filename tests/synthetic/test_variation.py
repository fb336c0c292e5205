"""The painters and cameras that training uses beside those of `paint`."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edge.synthetic import flaws, marks, photography

WOOD = (119, 177, 209)
PAINTERS = (
    *(flaws.split, flaws.cross_break, flaws.bark_pocket, flaws.mould, flaws.blot, flaws.debarked_wane),
    *(flaws.plain_knot, marks.crayon, marks.stamp),
)
CAMERAS = (photography.shaded, photography.tone_mapped, photography.through_sensor, photography.refocused)


def plank(rows=128, columns=320, belt=30):
    face = np.zeros((rows, columns), bool)
    face[:, belt : columns - belt] = True
    return np.where(face[..., None], WOOD, 20).astype(np.uint8), face


@pytest.mark.parametrize("paint", PAINTERS)
@settings(max_examples=25)
@given(st.integers(64, 224), st.integers(128, 448), st.sampled_from([0, 5, 60]), st.integers(0, 2**32))
def test_paint_stays_on_the_face(paint, rows, columns, belt, seed):
    clean, face = plank(rows, columns, belt)
    painted = clean.copy()
    mask = paint(painted, face, np.random.default_rng(seed))
    assert not mask[~face].any() and np.array_equal(painted[~face], clean[~face])


@pytest.mark.parametrize("paint", PAINTERS)
def test_the_mask_is_where_the_paint_is(paint):
    inside, outside = [], []
    for seed in range(20):
        bgr, face = plank()
        mask = paint(bgr, face, np.random.default_rng(seed))
        change = np.abs(bgr.astype(int) - plank()[0]).max(axis=2)
        inside.append(change[mask])
        outside.append(change[~mask])
    assert np.concatenate(inside).mean() > 20 and np.concatenate(outside).mean() < 4


@pytest.mark.parametrize("camera", CAMERAS)
def test_a_camera_moves_nothing_and_leaves_its_picture_alone(camera):
    bgr = plank(belt=0)[0]
    bgr[60:68, 150:170] //= 4
    before = bgr.copy()
    for seed in range(10):
        green = camera(bgr, np.random.default_rng(seed))[40:88, 100:220, 1]
        dark = green < (int(green.min()) + int(green[18, 40:80].min())) / 2
        assert np.argwhere(dark).mean(0) == pytest.approx((23.5, 59.5), abs=1)
    assert np.array_equal(bgr, before)


@pytest.mark.parametrize("camera", [photography.through_sensor, photography.with_noise])
def test_the_largest_crop_fits_the_sheet_of_noise(camera):
    class Finest(np.random.Generator):
        def triangular(self, low, *_):
            return low

    bgr = plank(rows=320, columns=448)[0]
    assert camera(bgr, Finest(np.random.PCG64(0))).shape == bgr.shape
