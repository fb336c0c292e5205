import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.vision.ops.hough import SLOPES, HoughSettings, hough_segments


def drawn(*lines, noise=0.0, shape=(200, 300)):
    marks = (np.random.default_rng(0).random(shape) < noise).astype(np.uint8)
    for x0, y0, x1, y1 in lines:
        cv2.line(marks, (x0, y0), (x1, y1), (1,))
    return marks


def plain_strongest(marks):
    """The marks in the fullest bin of all slopes, and in the bin each side of it."""
    ys, xs = np.nonzero(marks)
    leans = sorted(np.linspace(-1, 1, SLOPES), key=lambda lean: (round(abs(lean), 6), -lean))
    bins = [np.floor(xs + len(marks) // 2 + 1.5 - lean * (ys - len(marks) // 2)).astype(int) // 2 for lean in leans]
    best = max(bins, key=lambda each: np.bincount(each).max())
    near = np.abs(best - np.bincount(best).argmax()) <= 1
    return xs[near] + 0.5, ys[near] + 0.5


@given(st.integers(20, 50), st.integers(-20, 20))
def test_equals_a_plain_transform_and_a_least_squares_fit(x, lean):
    marks = drawn((x, 0, x + lean, 28), noise=0.03, shape=(29, 80))
    xs, ys = plain_strongest(marks)
    ((x0, y0, x1, y1),) = hough_segments(marks, HoughSettings(lines_a_band=1))
    assert (y0, y1) == (ys.min() - 0.5, ys.max() + 0.5)
    assert (x0, x1) == pytest.approx(np.polyval(np.polyfit(ys, xs, 1), (y0, y1)))


@given(st.integers(100, 200), st.integers(-90, 90))
def test_a_line_in_noise_is_where_opencv_finds_it(x, lean):
    marks = drawn((x, 20, x + lean, 170), noise=0.002)
    rho, theta = cv2.HoughLines(marks, 1, np.pi / 720, 50).reshape(-1, 2)[0]
    ends = hough_segments(marks, HoughSettings()).reshape(-1, 2) - 0.5
    assert np.abs(ends @ (np.cos(theta), np.sin(theta)) - rho).max() < 3  # Noise is taken in from 3 px either side.
    assert np.diff(ends[:, 1])[::2].sum() == pytest.approx(151, abs=14)  # Noise within a gap of each end may join.


def test_a_straight_line_is_one_segment_and_a_bent_one_a_chain():
    assert hough_segments(drawn((50, 10, 50, 189)), HoughSettings()).tolist() == [[50.5, 10, 50.5, 190]]
    chain = hough_segments(drawn((50, 0, 80, 100), (80, 100, 50, 199)), HoughSettings())
    assert 2 <= len(chain) <= 4
    assert chain[:, [0, 2]].max() == pytest.approx(80, abs=3)


def test_parallel_lines_and_gaps_are_kept_apart():
    found = hough_segments(drawn((50, 0, 50, 60), (50, 100, 50, 199), (60, 0, 60, 199)), HoughSettings(min_votes=3))
    assert sorted(found.tolist()) == [[50.5, 0, 50.5, 61], [50.5, 100, 50.5, 200], [60.5, 0, 60.5, 200]]


@given(st.integers(0, 70), st.integers(0, 140), st.sampled_from([0, 0.1, 1]), st.integers(0, 3))
def test_any_picture_gives_segments_within_its_rows(rows, columns, noise, gap):
    found = hough_segments(drawn(noise=noise, shape=(rows, columns)), HoughSettings(min_votes=1, max_gap_rows=gap))
    assert np.all((found[:, 1] >= 0) & (found[:, 1] < found[:, 3]) & (found[:, 3] <= rows))
    assert bool(len(found)) == drawn(noise=noise, shape=(rows, columns)).any()
