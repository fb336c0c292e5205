import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.vision.ops.integral import haar_edges, integral, scan

sizes = st.integers(1, 70)


def picture(rows, columns):
    return np.random.default_rng(rows * columns).integers(0, 256, (rows, columns), np.uint8)


@given(sizes, sizes, st.integers(1, 9))
def test_integral_equals_running_sums_and_opencv(rows, columns, step):
    values = picture(rows, columns)
    plain = np.pad(values.cumsum(axis=0).cumsum(axis=1), (1, 0))
    assert np.array_equal(integral(values, step), plain[::step, ::step])
    assert np.array_equal(integral(values), cv2.integral(values))


@given(sizes, sizes, st.integers(1, 12), st.integers(1, 12))
def test_scan_equals_summing_each_window_and_opencv(height, width, rows, columns):
    values, least = picture(height, width), 128 * rows * columns
    found, plain = np.ones_like(values), np.zeros_like(values)
    fits = max(height - rows + 1, 0), max(width - columns + 1, 0)
    for y, x in np.ndindex(fits):
        plain[y, x] = values[y : y + rows, x : x + columns].sum() >= least
    assert scan(integral(values), rows, columns, least, found) == plain.sum()
    assert np.array_equal(found, plain)
    boxed = cv2.boxFilter(values, cv2.CV_32S, (columns, rows), anchor=(0, 0), normalize=False) >= least
    assert np.array_equal(found[: fits[0], : fits[1]], boxed[: fits[0], : fits[1]])


def test_windows_stay_exact_when_the_sums_wrap():
    values = np.full((4200, 4200), 255, np.uint8)
    sums, found = integral(values, 100), np.empty((42, 42), np.uint8)
    assert sums[-1, -1] < sums[20, 20]
    assert scan(sums, 2, 2, 255 * 200 * 200, found) == 41 * 41
    assert scan(sums, 2, 2, 255 * 200 * 200 + 1, found) == 0


def test_wrong_shapes_are_refused():
    with pytest.raises(ValueError, match="shape"):
        integral(picture(4, 4), 1, np.empty((4, 4), np.uint32))
    with pytest.raises(ValueError, match="cannot scan"):
        scan(integral(picture(4, 4)), 2, 2, 1, np.empty((3, 4), np.uint8))


@given(sizes, sizes, st.integers(1, 4), st.integers(1, 6))
def test_haar_edges_equal_two_plain_sums(height, width, rows, columns):
    values = picture(height, width)
    plain = np.zeros(values.shape)
    for y in range(rows, height - rows + 1):
        for x in range(width - columns + 1):
            above, below = (int(values[top : top + rows, x : x + columns].sum()) for top in (y - rows, y))
            plain[y, x + columns // 2] = 2 * (below - above) / (below + above + 1)
    assert np.allclose(haar_edges(integral(values), rows, columns), plain)
