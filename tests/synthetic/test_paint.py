import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edge.synthetic.paint import PAINTERS
from edge.vision.evidence import PIXEL_MM

WOOD = (119, 177, 209)


def plank(rows=224, columns=612, belt=30):
    face = np.zeros((rows, columns), bool)
    face[:, belt : columns - belt] = True
    return np.where(face[..., None], WOOD, 20).astype(np.uint8), face


def paintings(kind, count=30):
    for seed in range(count):
        bgr, face = plank()
        mask = PAINTERS[kind](bgr, face, np.random.default_rng(seed))
        if mask.any():
            yield bgr, mask


@pytest.mark.parametrize("kind", PAINTERS)
@settings(max_examples=60)
@given(st.integers(64, 300), st.integers(128, 700), st.sampled_from([0, 5, 60, 400]), st.integers(0, 2**32))
def test_paint_stays_on_the_face_and_repeats(kind, rows, columns, belt, seed):
    clean, face = plank(rows, columns, belt)
    first, second = clean.copy(), clean.copy()
    mask = PAINTERS[kind](first, face, np.random.default_rng(seed))
    PAINTERS[kind](second, face, np.random.default_rng(seed))
    assert mask.dtype == bool and not mask[~face].any()
    assert np.array_equal(first[~face], clean[~face])
    assert np.array_equal(first, second)


@pytest.mark.parametrize("kind", PAINTERS)
def test_the_mask_is_where_the_paint_is(kind):
    changes = [(np.abs(bgr.astype(int) - plank()[0]).max(axis=2), mask) for bgr, mask in paintings(kind)]
    assert len(changes) > 25
    assert all(change[mask].mean() > 10 > change[~mask].mean() for change, mask in changes)


def test_usual_blue_stain_is_as_faint_as_the_real_thing():
    gains = [bgr[mask].mean(axis=0) / WOOD for bgr, mask in paintings("blue_stain", 80)]
    assert np.median(gains, axis=0) == pytest.approx((0.92, 0.85, 0.81), abs=0.03)


def test_holes_are_round_in_millimetres():
    stats = np.vstack([cv2.connectedComponentsWithStats(m.view(np.uint8))[2][1:] for _, m in paintings("insect_hole")])
    across_mm, along_mm = (stats[:, 2:4] * PIXEL_MM).T
    assert np.median(across_mm / along_mm) == pytest.approx(1, abs=0.15)
    assert across_mm.min() > 1 and across_mm.max() < 7.5


def test_wane_needs_an_edge():
    assert all(mask[:, [30, -31]].any() for _, mask in paintings("wane"))
    assert not PAINTERS["wane"](*plank(belt=0), np.random.default_rng(0)).any()
