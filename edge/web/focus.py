"""How sharp and bright a view is, for a person who turns the lens.

Noise fills the finest detail, and does not change with focus. So the figure is the slope of a smoothed picture, where
noise is weak, less the part of that slope which the noise is found to give.
"""

import functools
from typing import NamedTuple

import cv2
import numpy as np

_SMOOTHING_PX = 1.5
_CLIPPED_LEVEL = 254
_NOISE_KERNEL = np.array(
    [1, 0, -2, 0, 1], np.float32
)  # It skips pixels, since a colour sensor's neighbours share noise.


class Focus(NamedTuple):
    sharpness: float
    brightness: float  # of 255
    clipped_percent: float


def focus_of(bgr: np.ndarray) -> Focus:
    grey = cv2.cvtColor(bgr.astype(np.float32), cv2.COLOR_BGR2GRAY)
    brightness = float(grey.mean())
    slope = max(_slope_squared(grey) - _slope_of_unit_noise() * _noise_squared(grey), 0) ** 0.5
    clipped = np.count_nonzero(bgr >= _CLIPPED_LEVEL) / bgr.size
    return Focus(round(1000 * slope / max(brightness, 1), 1), round(brightness), round(100 * clipped, 1))


def _slope_squared(grey: np.ndarray) -> float:
    smooth = cv2.GaussianBlur(grey, (0, 0), _SMOOTHING_PX)
    return sum(float(np.square(cv2.Sobel(smooth, -1, x, 1 - x, scale=1 / 8)).mean()) for x in (0, 1))


def _noise_squared(grey: np.ndarray) -> float:
    """Grain that runs along or across the picture gives this filter nothing (Immerkaer, 1996)."""
    return float(np.square(cv2.sepFilter2D(grey, -1, _NOISE_KERNEL, _NOISE_KERNEL)).mean())


@functools.cache
def _slope_of_unit_noise() -> float:
    noise = np.random.default_rng(0).standard_normal((256, 256), np.float32)
    return _slope_squared(noise) / _noise_squared(noise)
