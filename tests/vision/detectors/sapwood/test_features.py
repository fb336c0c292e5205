import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edge.vision.detectors.sapwood.features import TILE_CELLS, Topology, describe
from edge.vision.evidence import CELL_PX

DOWN, OVER = TILE_CELLS


def plain_peaks(pixels, face):
    for y in range(0, face.shape[0], DOWN):
        for x in range(0, face.shape[1], OVER):
            cells = np.argwhere(face[y : y + DOWN, x : x + OVER]) + np.array([y, x])
            if len(cells) >= 3:
                sampled = np.array([pixels[tuple(cell * CELL_PX + n)] for cell in cells for n in range(CELL_PX)])
                for channel in sampled.T:
                    counts = np.pad(np.bincount(channel // 4, minlength=64), 1)
                    n = 63 - np.convolve(counts, (1, 2, 1), "valid")[::-1].argmax()
                    yield np.average(np.arange(n - 1, n + 2) + 0.5, weights=counts[n : n + 3]) / 64
                    yield counts[n : n + 3].sum() / len(channel)


@settings(max_examples=25)
@given(st.integers(1, 13), st.integers(1, 9), st.integers(1, 256), st.integers(0, 99))
def test_peaks_match_a_plain_twin(rows, columns, levels, seed):
    rng = np.random.default_rng(seed)
    pixels = rng.integers(256 - levels, 256, (rows * CELL_PX, columns * CELL_PX, 3), np.uint8)
    face = (rng.random((rows, columns)) < 0.7).astype(np.uint8)
    _, inputs = describe(pixels, face, Topology("rgb", 3, 4))
    assert inputs[:, :6].ravel() == pytest.approx(list(plain_peaks(pixels, face)), abs=1e-5)
    assert np.isfinite(inputs).all()


def test_neighbours_past_an_edge_copy_it_and_past_a_corner_are_the_mean():
    levels = (2 + 4 * np.arange(60).reshape(5, 12)).astype(np.uint8)
    pixels = np.dstack([levels.repeat(DOWN * CELL_PX, axis=0).repeat(OVER * CELL_PX, axis=1)] * 3)
    face = np.ones((5 * DOWN, 12 * OVER), np.uint8)
    face[:, :OVER] = 0  # belt
    topology = Topology("v", 3, 3)
    assert topology.offsets == [(0, 0), (0, 8), (1, -4), (-1, -4)]
    first = describe(pixels, face, topology)[1][0, ::2] * 256
    assert first == pytest.approx([levels[0, 1], levels[0, 9], levels[1, 1], levels[:, 1:].mean()])
