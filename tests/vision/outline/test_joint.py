import cv2
import numpy as np
import pytest
from msgspec.structs import replace

from edge import Inspector
from edge.board import Status
from edge.recipe import load_recipe
from edge.vision.evidence import PIXEL_MM
from edge.vision.outline.joint import has_joint
from tests.support.conveyors import laid_on

BELT, JOINT_ROW = (24, 24, 19), 700


def joint_in(pixels):
    rows = len(pixels) // 4
    return has_joint(pixels, np.tile(np.float32([48, 560]), (rows, 1)), 0, rows)


@pytest.mark.parametrize(("rows_later", "is_joint"), [(8, True), (-8, True), (40, False)])
def test_both_edges_need_not_step_in_the_same_rows(rows_later, is_joint):
    pixels, edges_px = np.full((800, 700, 3), 180, np.uint8), np.tile(np.float32([48, 560]), (200, 1))
    pixels[:, ::7] = 150  # grain that goes on
    edges_px[100:, 0] += 56
    edges_px[100 + rows_later :, 1] += 56
    assert has_joint(pixels, edges_px, 0, 200) == is_joint


def with_line(rows, slope=0.0, share=1.0, gain=0.2):
    grain = np.random.default_rng(0).integers(160, 180, (612, 1), np.uint8)
    pixels = np.tile(grain, (400, 1, 3))
    for x in range(round(612 * share)):
        y = 200 + round(slope * x)
        pixels[y : y + rows, x] = gain * grain[x]
    return pixels


@pytest.mark.parametrize("slope", [0, 0.013, -0.035])
@pytest.mark.parametrize("rows", [1, 5, 20])
def test_a_dark_line_from_edge_to_edge_is_a_joint(rows, slope):
    assert joint_in(with_line(rows, slope))


@pytest.mark.parametrize("line", [{"rows": 3, "share": 0.7}, {"rows": 3, "gain": 0.7}, {"rows": 60}])
def test_a_spike_knot_a_dirty_streak_and_a_sticker_mark_are_none(line):
    assert not joint_in(with_line(**line))


@pytest.fixture(scope="module")
def inspector():
    return Inspector(PIXEL_MM, recipe=replace(load_recipe("softwood"), detect={}))


@pytest.fixture(scope="module")
def halves(shared):
    """The two halves of a real board with square ends, and a half of another one that lies in line with them."""

    def piece(name):
        bgr = cv2.imread(str(shared / f"data/vsb/whole-boards/board-{name}.jpg"))[1000 : 1000 + 2 * JOINT_ROW]
        bgr = cv2.copyMakeBorder(bgr, 0, 0, 120, 120, cv2.BORDER_CONSTANT, value=BELT)
        bgr[:60] = bgr[-60:] = BELT
        return np.roll(bgr, 150 - (bgr[JOINT_ROW, :, 2] > 90).argmax(), axis=1)

    one, other = piece("03060"), piece("13698")
    return one[:JOINT_ROW], one[JOINT_ROW:], other[JOINT_ROW:]


def joined(first, second, step_mm, gain=1.0, shadow=1.0):
    second = np.roll(second, round(step_mm / PIXEL_MM[0]), axis=1) * float(gain)
    second[:7] *= shadow
    return np.vstack([first, second.astype(np.uint8)])


@pytest.mark.parametrize(("step_mm", "shadow"), [(20, 1), (-8, 1), (3, 0.7), (0, 0.7)])
def test_two_boards_out_of_line_or_one_on_the_other_are_refused(inspector, halves, step_mm, shadow):
    assert inspector.inspect(joined(halves[0], halves[2], step_mm, shadow=shadow)).cut_status is Status.NOT_ONE_BOARD


def test_a_narrower_board_along_the_same_fence_is_another_board(inspector, halves):
    narrower = halves[2].copy()
    narrower[:, 600:] = BELT
    assert inspector.inspect(joined(halves[0], narrower, 0)).cut_status is Status.NOT_ONE_BOARD


@pytest.mark.parametrize(("step_mm", "gain", "shadow"), [(5, 1, 1), (-5, 0.8, 1), (2, 0.9, 1), (0, 1, 0.7)])
def test_a_seam_between_frames_or_a_line_of_dirt_is_no_joint(inspector, halves, step_mm, gain, shadow):
    assert inspector.inspect(joined(halves[0], halves[1], step_mm, gain, shadow)).cut_status is Status.OK


@pytest.mark.parametrize(("length_px", "colour", "status"), [(24, (40, 60, 90), "ok"), (2, BELT, "not_one_board")])
def test_on_a_narrow_board_a_gap_is_a_joint_and_a_knot_from_edge_to_edge_is_none(inspector, length_px, colour, status):
    bgr = laid_on("dark", 19)
    bgr[700 : 700 + length_px, 164:233] = colour
    assert inspector.inspect(bgr).cut_status == status


def test_frames_that_do_not_follow_on_are_no_joint_if_they_are_nearly_in_line(inspector, halves):
    assert inspector.inspect(joined(halves[0], halves[2], 4, gain=0.85)).cut_status is Status.OK
