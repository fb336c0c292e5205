import numpy as np
import pytest

from edge.vision.outline.joint import has_joint


def joint_in(pixels):
    return has_joint(pixels, np.tile(np.int32([12, 140]), (len(pixels) // 4 + 1, 1)), 0, len(pixels))


def with_line(rows, slope=0.0, share=1.0, level=30):
    pixels = np.full((400, 612, 3), 170, np.uint8)
    for x in range(round(612 * share)):
        y = 200 + round(slope * x)
        pixels[y : y + rows, x] = level
    return pixels


@pytest.mark.parametrize("slope", [0, 0.013, -0.035])
@pytest.mark.parametrize("rows", [1, 5, 20])
def test_a_dark_line_from_edge_to_edge_is_a_joint(rows, slope):
    assert joint_in(with_line(rows, slope))


@pytest.mark.parametrize("line", [{"rows": 3, "share": 0.7}, {"rows": 3, "level": 120}, {"rows": 60}])
def test_a_spike_knot_a_dirty_streak_and_a_sticker_mark_are_none(line):
    assert not joint_in(with_line(**line))
