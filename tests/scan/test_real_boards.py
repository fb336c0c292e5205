import numpy as np
import pytest

from edge import Inspector
from edge.images import list_images, read_image
from tests.support.line_error import SCALE, scan
from tests.support.scan_rig import Rig


@pytest.fixture(scope="module")
def inspector():
    return Inspector(SCALE)


@pytest.fixture(scope="module")
def boards(shared, inspector):
    """Each real board, and the inspection of its whole picture."""
    pictures = map(read_image, list_images([shared / "data/vsb/whole-boards"]))
    return [(picture, inspector.inspect(picture)) for picture in pictures]


@pytest.mark.parametrize("photocell", [False, True])
def test_the_conveyor_agrees_with_the_whole_picture(boards, inspector, photocell):
    rig = Rig(inspector, SCALE, photocell)
    for picture, _ in boards:
        rig.conveyor.lay(picture)
    for ended, (_, whole) in zip(rig.finish(), boards, strict=True):
        found = ended.inspection
        assert ended.status == "ok"
        assert (found.length_mm, found.width_mm) == pytest.approx((whole.length_mm, whole.width_mm), abs=0.25)
        # The belt around a board is not the picture's own, which can move an edge by a cell.
        assert [d.kind for d in found.defects] == [d.kind for d in whole.defects]
        for live, still in zip(found.defects, whole.defects, strict=True):
            # Of a faint knot that the end cuts through, the network sees more belt than wood.
            cut_through = still.box_mm[1] < 1.5 or still.box_mm[3] > whole.length_mm - 1.5
            slack_mm = 10 if cut_through and still.confidence < 0.8 else 1.5
            assert live.box_mm == pytest.approx(still.box_mm, abs=slack_mm)


def test_with_an_encoder_ends_and_defects_are_within_5_mm_at_a_varying_speed(boards, inspector):
    for seed, (picture, whole) in enumerate(boards):
        status, errors = scan(picture, whole, inspector, "encoder", seed)
        assert status == "ok"
        assert max(abs(errors.lead), abs(errors.tail), np.abs(errors.rows).max()) < 5
        assert (np.abs(errors.boxes) < 5).mean() > 0.7  # The rest have no twin: see `box_errors`.


def test_positions_over_the_link_are_within_the_documented_error(boards, inspector):
    for seed, (picture, whole) in enumerate(boards[:4]):
        status, errors = scan(picture, whole, inspector, "controller", seed)
        assert status == "ok"
        assert max(abs(errors.lead), abs(errors.tail), np.abs(errors.rows).max()) < 35


def test_a_set_speed_that_the_belt_does_not_keep_gets_no_cuts(boards, inspector):
    assert scan(*boards[0], inspector, "speed", seed=0) == ("board_moved", None)


@pytest.mark.parametrize("gap_mm", [0.7, 3, 10, 18, 30])
@pytest.mark.parametrize("slope", [0, 0.02])
def test_touching_boards_get_no_cuts(boards, inspector, gap_mm, slope):
    """Halves of two boards, short enough together to be one."""
    first, second = boards[0][0], boards[1][0]
    pair, rows = np.concatenate([first[:3000], second[-3000:]]), round(gap_mm / SCALE[1])
    for x in range(pair.shape[1]):
        y = 3000 + round(slope * (x - 300))
        pair[y : y + rows, x] = first[0, x]
    rig = Rig(inspector, SCALE)
    rig.conveyor.lay(pair)
    assert rig.statuses() == ["not_one_board"]


def test_a_board_partly_out_of_view_gets_no_cuts(boards, inspector):
    rig = Rig(inspector, SCALE)
    rig.conveyor.lay(np.ascontiguousarray(boards[0][0][:, :450]))
    assert rig.statuses() == ["edge_not_seen"]


def test_no_picture_of_an_empty_rig_is_cut(shared, inspector):
    rig = Rig(inspector, SCALE, photocell=True)
    for picture in map(read_image, list_images([shared / "data/empty-rig"])):
        rig.conveyor.lay(picture)
    rig.conveyor.lay(np.full((700, 600, 3), 255, np.uint8))
    statuses = rig.statuses()
    assert len(statuses) >= 3
    assert "ok" not in statuses


def test_trigger_mode_refuses_a_scale_too_coarse_for_the_recipe(boards):
    rig = Rig(Inspector((2.2, 5.5)), (2.2, 5.5), camera={"mode": "trigger"}, view_mm=6000)
    laid = rig.conveyor.lay(np.ascontiguousarray(boards[0][0][::8, ::8]))
    rig.run_to((laid.lead_mm + laid.tail_mm) / 2)
    rig.scanner.trigger(rig.now_ns)
    assert rig.statuses() == ["too_coarse"]
