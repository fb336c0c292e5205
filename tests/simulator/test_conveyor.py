import numpy as np
import pytest

from edge.images import list_images, read_image
from edge.simulator.conveyor import Conveyor
from edge.vision.evidence import PIXEL_MM
from edge.vision.inspector import Inspector
from tests.support.scan_rig import MS, SCALE, Rig, plank


def test_a_frame_within_a_picture_is_a_view_of_it():
    conveyor, picture = Conveyor(SCALE), plank()
    laid = conveyor.lay(picture)
    pixels = conveyor.poll(800 * MS).frames[-1].pixels
    middle = round(1600 - laid.top_mm)
    assert np.shares_memory(pixels, picture)
    assert np.array_equal(pixels, picture[middle - 160 : middle + 160])


def test_the_photocell_follows_a_board_back_and_notices_it_go():
    conveyor = Conveyor(SCALE, speed_mm_s=1000)
    laid = conveyor.lay(plank(), lead_mm=1000)
    assert conveyor.poll(1000 * MS).photocell == [(700 * MS, True)]
    conveyor.speed_mm_s = -1000
    assert conveyor.poll(1500 * MS).photocell == [(1300 * MS, False)]
    conveyor.speed_mm_s = 1000
    assert conveyor.poll(2000 * MS).photocell == [(1700 * MS, True)]
    conveyor.take_off(laid)
    assert conveyor.poll(2100 * MS).photocell == [(2000 * MS, False)]


@pytest.mark.parametrize("step_ms", [5, 130])
def test_late_frames_come_in_order_with_their_true_times(step_ms):
    conveyor = Conveyor(SCALE)
    conveyor.strike("late", 8)
    arrivals = [(now, f.time_ns) for now in range(0, 1000 * MS, step_ms * MS) for f in conveyor.poll(now).frames]
    assert [time_ns for _, time_ns in arrivals[:12]] == list(range(0, 600 * MS, 50 * MS))
    assert max(now - time_ns for now, time_ns in arrivals) >= 200 * MS


@pytest.mark.parametrize("belt_mm", [3, 4, 5.5, 7])
def test_real_boards_with_little_belt_past_their_ends_get_the_status_that_inspect_gives(shared, belt_mm):
    inspector, margin = Inspector(PIXEL_MM), round(belt_mm / PIXEL_MM[1])
    for bgr in map(read_image, list_images([shared / "data" / "vsb" / "whole-boards"])):
        first, *_, last = np.flatnonzero((bgr[..., 2] > 90).mean(axis=1) > 0.4)
        ends = np.concatenate([bgr[max(first - margin, 0) : first + 200], bgr[last - 200 : last + 1 + margin]])
        rig = Rig(inspector, PIXEL_MM, photocell=True)
        rig.conveyor.lay(ends)
        assert rig.statuses() == [inspector.inspect(ends).cut_status]
