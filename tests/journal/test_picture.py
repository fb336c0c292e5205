import cv2
import numpy as np
import pytest

from edge.board import Defect
from edge.journal.picture import thumbnail
from edge.record import Record
from edge.reports.viewer.unrolled import Unrolled
from edge.turning import box_in_picture

TURNS = {"down": 0, "right": 1, "up": 2, "left": 3}


@pytest.mark.parametrize("travel", [*TURNS, "cropped"])
def test_a_box_lies_on_its_defect_with_the_leading_end_on_the_left(travel):
    upright = np.zeros((400, 200, 3), np.uint8)
    upright[40:60, 20:80] = 255
    if travel == "cropped":
        bgr, box_px, fields = upright[::2, ::2], (1, 2, 3, 4), {"length_mm": 800, "width_mm": 100}
    else:
        bgr, box_px = np.rot90(upright, TURNS[travel]).copy(), box_in_picture((20, 40, 80, 60), (200, 400), travel)
        fields = {"size_px": bgr.shape[1::-1], "mm_per_px": (0.5, 2), "travel": travel}
    record = Record(status="ok", **fields)
    box = Unrolled(record, {}).place(Defect("crack", (10, 80, 40, 120), 1, 1, box_px))
    shown = cv2.imdecode(np.frombuffer(thumbnail(bgr, record, 800), np.uint8), cv2.IMREAD_GRAYSCALE)
    x, y, width, height = cv2.boundingRect((shown > 128).view(np.uint8))
    assert shown.shape == (100, 800) and box == (80, 60, 120, 90) == pytest.approx((x, y, x + width, y + height), abs=1)
