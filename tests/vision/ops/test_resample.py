import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.turning import box_in_picture, upright
from edge.vision.evidence import PIXEL_MM
from edge.vision.ops.resample import Resampler, to_working

scales = st.floats(0.05, 1.5)


def noise(rows, columns, seed=0):
    return np.random.default_rng(seed).integers(0, 256, (rows, columns, 3), np.uint8)


@pytest.mark.parametrize(("ratio", "method"), [(4.5, cv2.INTER_AREA), (2, cv2.INTER_AREA), (0.5, cv2.INTER_LINEAR)])
def test_agrees_with_opencv(ratio, method):
    bgr = noise(90, 180)
    ours = to_working(bgr, (PIXEL_MM[0] / ratio, PIXEL_MM[1] / ratio))
    theirs = cv2.resize(bgr, None, fx=1 / ratio, fy=1 / ratio, interpolation=method)
    # Weights are in 256ths, and each of two passes rounds.
    assert np.abs(ours.astype(int) - theirs).max() <= 2


def test_the_working_scale_passes_through_untouched():
    assert np.array_equal(to_working(noise(9, 30), PIXEL_MM), noise(9, 30))


@given(scales, scales, st.integers(1, 60), st.integers(1, 40), st.integers(1, 25))
def test_strips_give_the_same_as_the_whole(across, along, rows, columns, strip_rows):
    bgr = noise(rows, columns)
    whole = to_working(bgr, (across, along))
    resampler, out = Resampler((across, along), columns), np.zeros_like(whole)
    for y in range(0, rows, strip_rows):
        resampler.feed(bgr[y : y + strip_rows], out)
    resampler.finish(out)
    assert np.array_equal(out, whole)


@given(scales, scales, st.sampled_from([0, 1, 200, 255]))
def test_an_even_shade_stays_that_shade(across, along, shade):
    assert (to_working(np.full((20, 20, 3), shade, np.uint8), (across, along)) == shade).all()


@pytest.mark.parametrize("travel", ["down", "up", "left", "right"])
def test_a_box_is_found_again_in_the_picture_as_given(travel):
    picture = np.zeros((30, 50), np.uint8)
    picture[3:8, 10:22] = 1
    turned = upright(picture, travel)
    x, y, width, height = cv2.boundingRect(turned)
    assert box_in_picture((x, y, x + width, y + height), turned.shape[::-1], travel) == (10, 3, 22, 8)


@pytest.mark.parametrize(("travel", "leading"), [("up", np.s_[-1]), ("right", np.s_[:, 0]), ("left", np.s_[:, -1])])
def test_the_leading_end_comes_first(travel, leading):
    picture = np.zeros((30, 50), np.uint8)
    picture[leading] = 1
    assert upright(picture, travel)[0].all()
