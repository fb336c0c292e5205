"""Only what cannot be judged is refused."""

import cv2
import numpy as np
import pytest
from msgspec.structs import replace

from edge import Inspector
from edge.board import Status
from edge.images import list_images, read_image
from edge.recipe import load_recipe
from edge.vision.evidence import PIXEL_MM
from tests.support.conveyors import laid_on

NO_DETECTORS = replace(load_recipe("softwood"), detect={})
FACE = np.s_[234:1254, 164:601]


@pytest.fixture(scope="module")
def inspector():
    return Inspector(PIXEL_MM, recipe=NO_DETECTORS)


def recoloured(colour, contrast=1.0):
    bgr = laid_on("dark")
    bgr[FACE] = ((1 + contrast * (bgr[FACE] / bgr[FACE].mean((0, 1)) - 1)) * colour).round().clip(0, 255)
    return bgr


WOODS = {
    "pale and smooth": ((175, 205, 228), 0.25),
    "cold-lit": ((215, 218, 200), 0.3),
    "nearly white": ((240, 242, 232), 0.25),
    "red": ((62, 85, 160), 1),
    "deep yellow": ((30, 120, 190), 1),
}


@pytest.mark.parametrize("wood", WOODS)
def test_any_wood_is_judged(inspector, wood):
    assert inspector.inspect(recoloured(*WOODS[wood])).cut_status is Status.OK


@pytest.mark.parametrize("wood", WOODS)
@pytest.mark.parametrize(
    "blur", [lambda bgr: cv2.GaussianBlur(bgr, (0, 0), 5, sigmaY=2), lambda bgr: cv2.blur(bgr, (1, 21))]
)
def test_no_wood_is_judged_through_blur(inspector, wood, blur):
    assert inspector.inspect(blur(recoloured(*WOODS[wood]))).status in (Status.BLURRED, Status.UNKNOWN_SURFACE)


@pytest.mark.parametrize("colour", [(220, 216, 210), (110, 150, 185)], ids=["plastic", "cardboard"])
@pytest.mark.parametrize("noise", [0, 4])
def test_a_sheet_with_no_grain_is_not_cut(inspector, colour, noise):
    bgr = recoloured(colour, contrast=0)
    bgr = (bgr + np.random.default_rng(0).normal(0, noise, (*bgr.shape[:2], 1))).clip(0, 255).astype(np.uint8)
    assert inspector.inspect(bgr).cut_status is not Status.OK


@pytest.mark.parametrize("crayon", [(190, 70, 30), (60, 150, 40), (245, 245, 200), (30, 220, 240), (30, 30, 200)])
def test_crayon_of_any_colour_is_no_reason_to_refuse(inspector, crayon):
    bgr = laid_on("dark")
    for left, right in ((220, 540), (540, 220)):
        cv2.line(bgr, (left, 520), (right, 700), crayon, 10)
    found = inspector.inspect(bgr)
    assert (found.cut_status, found.defects) == (Status.OK, ())


@pytest.mark.parametrize(
    ("folder", "mm_per_px", "travel", "most"), [("other-mills", 0.34, "down", 4), ("oulu", 0.41, "right", 0)]
)
def test_other_mills_wood_is_judged(shared, folder, mm_per_px, travel, most):
    inspector = Inspector(mm_per_px, recipe=NO_DETECTORS, travel=travel)
    statuses = [
        inspector.inspect(read_image(path)).status for path in list_images([shared / "data" / folder / "images"])
    ]
    assert len(statuses) - most <= statuses.count(Status.OK) > 30
