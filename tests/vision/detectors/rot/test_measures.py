import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.teach.evidence import evidence_of
from edge.vision.detectors.patches import Patch
from edge.vision.detectors.rot.measures import MEASURES, measure, speckle


@given(st.integers(1, 9), st.integers(1, 30), st.integers(1, 255))
def test_speckle_equals_its_plain_twin(rows, columns, spread):
    grey = 255 - np.random.default_rng(spread).integers(0, spread, (4 * rows, 4 * columns), np.uint8)
    padded = np.pad(grey, 1, "edge").astype(int)

    def cells(values):
        return values.reshape(rows, 4, columns, 4).sum(axis=(1, 3))

    steps = [
        np.roll(padded, way, (0, 1)) - np.roll(padded, np.negative(way), (0, 1))
        for way in [(0, 1), (1, 0), (1, 1), (1, -1)]
    ]
    least = np.min([cells(np.abs(step[1:-1, 1:-1])) for step in steps], axis=0)
    plain = np.minimum(1000 * least // (cells(padded[1:-1, 1:-1]) + 128), 255).astype(np.uint8)
    assert np.array_equal(speckle(grey), cv2.blur(plain, (3, 3)))


def measured(shade):
    bgr = np.full((224, 400, 3), (100, 160, 200), np.uint8)
    bgr[40:200, 100:180] = bgr[40:200, 100:180] * shade[..., None]
    evidence, patch = evidence_of(bgr, all_wood=True), Patch((slice(10, 50), slice(25, 45)), np.ones((40, 20), bool))
    votes, grey = np.zeros_like(evidence.face), np.zeros((40, 20), np.uint8)
    votes[patch.cells], grey[:, :2] = 204, 1
    return dict(zip(MEASURES, measure(evidence, patch, votes, grey), strict=True))


def test_table_8_and_contrast_of_a_known_patch():
    found = measured(np.full((160, 80), 0.5))
    known = {"votes": 640, "area": 800, "length": 40, "width": 20, "brown_share": 0.8, "grey_share": 0.1}
    known |= {"fill": 1, "slimness": 2, "at_edge": 0, "darker": 0.5, "redder": 1, "along_3_to_clear": 1}
    assert {name: found[name] for name in known} == pytest.approx(known, rel=0.01)


def test_grain_varies_only_across_and_mottle_along_too():
    mottle = np.random.default_rng(0).uniform(0.4, 0.6, (40, 20)).repeat(4, axis=0).repeat(4, axis=1)
    assert measured(np.tile(mottle[0], (160, 1)))["along_to_across"] < 0.05
    assert measured(mottle)["along_to_across"] == pytest.approx(1, abs=0.15)
