"""Pictures as a CSI camera renders them under sawline's tuning. Stored pictures are taken to have a gamma of 2.2."""

import cv2
import numpy as np

from firmware_io.cameras.tuning import tone_curve

SOURCE_GAMMA = 2.2


def level_of(light):
    """8-bit levels, not yet rounded, of light from 0 to 1."""
    return np.interp(light * 65535, *np.transpose(tone_curve())) / 257


def through_curve(bgr, lamp=1.0, source_gamma=SOURCE_GAMMA):
    return cv2.LUT(bgr, np.rint(level_of(lamp * (np.arange(256) / 255) ** source_gamma)).astype(np.uint8))
