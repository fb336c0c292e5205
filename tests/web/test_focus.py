import cv2
import numpy as np
import pytest

from edge.images import list_images, read_image
from edge.web.focus import focus_of


def seen(bgr, blur_px, noise, rng):
    """The middle, through a lens and a colour sensor."""
    top, left = bgr.shape[0] // 2 - 160, bgr.shape[1] // 2 - 160
    light = cv2.GaussianBlur(bgr[top : top + 320, left : left + 320].astype(np.float32), (0, 0), blur_px)
    raw = light[..., 1].copy()
    raw[::2, ::2], raw[1::2, 1::2] = light[::2, ::2, 2], light[1::2, 1::2, 0]
    return cv2.cvtColor(np.clip(rng.normal(raw, noise), 0, 255).astype(np.uint8), cv2.COLOR_BayerRGGB2BGR)


@pytest.mark.parametrize("noise", [0, 6])
def test_each_halving_of_the_blur_shows_far_above_the_flicker(shared, noise):
    rng = np.random.default_rng(0)
    for path in list_images([shared / "data/other-mills/images"])[::24]:
        bgr = read_image(path)
        readings = np.array([[focus_of(seen(bgr, px, noise, rng)).sharpness for px in (6, 3, 1.5, 0.7)] for _ in "ab"])
        assert np.diff(readings).min() > 3 * np.ptp(readings, axis=0).max()
        assert (readings[:, 1:] > 1.1 * readings[:, :-1]).all()


def test_noise_alone_is_not_sharp():
    grey = np.random.default_rng(1).normal(128, 8, (320, 320, 1)).repeat(3, 2).astype(np.uint8)
    assert focus_of(grey).sharpness < 1.5 and focus_of(grey * 0) == (0, 0, 0)
