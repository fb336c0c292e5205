"""A real board with parts taken away, darkened, covered or added: none may pass as clear wood."""

import cv2
import numpy as np
import pytest
from msgspec.structs import replace

from edge import Inspector
from edge.board import Status
from edge.recipe import load_recipe
from edge.vision.evidence import PIXEL_MM, Mark
from edge.vision.outline.missing_wood import with_missing_wood
from tests.support.scan_rig import Rig

BELT, WOOD = (24, 24, 19), (120, 170, 200)
LENGTH_MM, WIDTH_MM = 1800, 148
# Of each pixel of `board`, from its left edge and its leading end.
X, Y = np.meshgrid((np.arange(812) - 134) * PIXEL_MM[0], (np.arange(2925) - 150) * PIXEL_MM[1], sparse=True)
ON_BOARD = (X > 0) & (X < WIDTH_MM) & (Y >= 0) & (Y < LENGTH_MM)
MIDDLE = (Y > 500) & (Y < 1100)


@pytest.fixture(scope="module")
def inspector():
    """With no detectors, so that nothing here rests on what they were taught."""
    return Inspector(PIXEL_MM, recipe=replace(load_recipe("softwood"), detect={}))


@pytest.fixture(scope="module")
def board(shared):
    """Part of a real board, laid straight, with square ends."""
    bgr = cv2.imread(str(shared / "data/vsb/whole-boards/board-03060.jpg"))[3000:5925]
    lefts = (bgr[..., 2] > 90).argmax(1)
    lefts = np.median(np.lib.stride_tricks.sliding_window_view(np.pad(lefts, 50, "edge"), 101), axis=1).astype(int)
    straight = bgr[np.arange(len(bgr))[:, None], np.clip(np.arange(812) - 134 + lefts[:, None], 0, 611)]
    return filled(straight, ~ON_BOARD)


def filled(bgr, where, colour=BELT):
    return np.where(np.broadcast_to(where, bgr.shape[:2])[..., None], np.uint8(colour), bgr)


def darkened(bgr, where, gains):
    return np.where((where & ON_BOARD)[..., None], (bgr * np.float32(gains)).astype(np.uint8), bgr)


def largest(found, kind):
    assert found.cut_status is Status.OK
    x0, y0, x1, y1 = max((d for d in found.defects if d.kind == kind), key=lambda d: d.area_mm2).box_mm
    return x1 - x0, y0, y1


GONE = {
    "an edge": ((X < 15) & MIDDLE, "wane", 15, 500, 1100),
    "the other edge": ((X > WIDTH_MM - 8) & MIDDLE, "wane", 8, 500, 1100),
    "most of an edge": ((X < 25) & (Y > 400), "wane", 25, 400, 1800),
    "a taper": (X < (Y - 1000) / 25, "wane", 32, 1090, 1800),
    "a notch": ((X < 90) & (abs(Y - 725) < 25), "wane", 90, 700, 750),
    "a corner": ((X < 65) & (Y < 45), "wane", 65, 0, 45),
    "a split": ((abs(X - 70) < 3) & (Y < 600), "crack", 6, 0, 600),
    "a hole": (np.hypot(X - 70, Y - 700) < 30, "knot_hole", 60, 670, 730),
}


@pytest.mark.parametrize("case", GONE)
@pytest.mark.parametrize("belt", [BELT, (170, 170, 165)])
def test_wood_that_is_gone_is_a_defect_or_a_doubt(inspector, board, case, belt):
    gone, kind, across_mm, *along_mm = GONE[case]
    found = inspector.inspect(filled(board, gone | ~ON_BOARD, belt))
    if belt == BELT or found.cut_status is Status.OK:
        size = largest(found, kind)
        assert (size[0], found.width_mm) == pytest.approx((across_mm, WIDTH_MM), abs=4)
        assert size[1:] == pytest.approx(along_mm, abs=40)


def test_wane_on_a_bowed_board_is_measured_from_its_own_edge(inspector, board):
    bgr = filled(board, (X < 15) & MIDDLE)
    shifts = np.rint(360 * Y / LENGTH_MM * (1 - Y / LENGTH_MM)).astype(int)
    bowed = bgr[np.arange(len(bgr))[:, None], np.clip(np.arange(812) - shifts, 0, 811)]
    assert largest(inspector.inspect(bowed), "wane")[0] == pytest.approx(15, abs=4)


@pytest.mark.parametrize(
    ("kind", "box", "kinds"),
    [
        ("dead_knot", (290, 990, 410, 1050), ["dead_knot"]),
        ("knot_hole", (290, 990, 410, 1050), ["knot_hole"]),
        ("knot_hole", (300, 1000, 330, 1010), ["knot_hole"]),
        ("sound_knot", (290, 990, 410, 1050), ["sound_knot", "knot_hole"]),
        ("crack", (340, 500, 350, 1500), ["crack", "knot_hole"]),
    ],
)
def test_a_hole_is_reported_once_and_at_its_full_size(inspector, board, kind, box, kinds):
    bgr = board.copy()
    bgr[1000:1040, 300:400] = BELT
    inspector.inspect(bgr)
    marks = with_missing_wood([Mark(kind, box, 1, 0.9)], inspector.pipeline.colour, inspector.pipeline.outline())
    assert [mark.kind for mark in marks] == kinds
    assert marks[-1].box[2] - marks[-1].box[0] >= 100


def test_black_bark_on_a_light_belt_is_wane(inspector, board):
    bgr = filled(filled(board, (X < 15) & MIDDLE), ~ON_BOARD, (225, 225, 225))
    assert largest(inspector.inspect(bgr), "wane")[0] == pytest.approx(15, abs=4)


@pytest.mark.parametrize("end", [Y < 300, Y > 1500], ids=["leading", "trailing"])
@pytest.mark.parametrize("gains", [(0.22, 0.2, 0.18), (0.5, 0.35, 0.3), (1, 0.3, 0.1)], ids=["dark", "grey", "blue"])
@pytest.mark.parametrize("wane_mm", [0, 12])
def test_a_dark_end_is_not_taken_for_belt(inspector, board, end, gains, wane_mm):
    bgr = filled(darkened(board, end, gains), end & (wane_mm > X))
    rig = Rig(inspector, PIXEL_MM)
    rig.conveyor.lay(bgr)
    assert Status.OK not in [inspector.inspect(bgr).cut_status, *rig.statuses()]


def test_a_picture_that_goes_black_shows_no_end(inspector, board):
    assert inspector.inspect(filled(board, Y > 1500, (0, 0, 0))).cut_status is Status.END_NOT_SEEN


@pytest.mark.parametrize(("belt", "shadow"), [((120, 120, 115), (60, 60, 57)), ((170, 110, 40), (85, 55, 20))])
def test_a_shadow_past_the_end_is_no_dark_wood(inspector, board, belt, shadow):
    bgr = filled(filled(board, ~ON_BOARD, belt), (X > 0) & (X < WIDTH_MM) & (Y > -40) & (Y < 0), shadow)
    found = inspector.inspect(bgr)
    assert (found.cut_status, found.length_mm) == (Status.OK, pytest.approx(LENGTH_MM, abs=2))


CHIPS = {
    "beside": (abs(X + 15) < 5) & MIDDLE,
    "all along": (abs(X + 15) < 5) & (Y > 100) & (Y < 1400),
    "ahead": (abs(X - 70) < 15) & (Y > -25) & (Y < -3),
}


@pytest.mark.parametrize("case", CHIPS)
def test_a_chip_on_the_belt_is_no_part_of_the_board(inspector, board, case):
    found = inspector.inspect(filled(board, CHIPS[case], WOOD))
    assert found.cut_status is Status.OK
    assert (found.length_mm, found.width_mm) == pytest.approx((LENGTH_MM, WIDTH_MM), abs=2)
    assert found.defects == inspector.inspect(board).defects == ()


@pytest.mark.parametrize(("colour", "noise"), [((215, 217, 220), 3), ((40, 210, 230), 3), ((90, 140, 180), 0)])
def test_a_label_or_a_patch_with_no_grain_is_a_doubt(inspector, board, colour, noise):
    paper = np.random.default_rng(0).normal(colour, noise, (120, 180, 3))
    bgr = board.copy()
    bgr[1100:1220, 300:480] = paper
    assert inspector.inspect(bgr).status is Status.UNKNOWN_SURFACE


@pytest.mark.parametrize(
    ("lead_mm", "tail_mm", "status"), [(0, 0, "ok"), (150, 0, "end_not_seen"), (0, 150, "end_not_seen")]
)
def test_the_photocell_tells_of_an_end_that_looks_just_like_belt(inspector, board, lead_mm, tail_mm, status):
    rig = Rig(inspector, PIXEL_MM, photocell=True)
    laid = rig.conveyor.lay(board)
    laid.lead_mm, laid.tail_mm = laid.lead_mm - lead_mm, laid.tail_mm + tail_mm
    assert rig.statuses() == [status]
