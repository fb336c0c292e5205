import cv2
import numpy as np

from edge.vision.ops.grey import to_grey


def test_every_colour_is_as_grey_as_opencv_makes_it():
    bgr = np.arange(1 << 24, dtype="<u4").view(np.uint8).reshape(4096, 4096, 4)[..., :3]
    assert np.array_equal(to_grey(bgr), cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY))
