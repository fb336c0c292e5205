import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edge.simulator.conveyor import FRAME_FAULTS
from firmware_io.cameras.frame import Frame
from tests.support.scan_rig import MS, Keeper, Rig, plank, wood_of

with_and_without_photocell = pytest.mark.parametrize("photocell", [False, True])


def each_frame(change):
    return lambda sensed: sensed._replace(frames=[Frame(change(f.pixels), f.time_ns) for f in sensed.frames])


def midway(photocell=False, **more):
    """A rig with the middle of one board under the camera."""
    rig = Rig(photocell=photocell, **more)
    laid = rig.conveyor.lay(plank(3000))
    rig.run_to(laid.lead_mm + 1000)
    return rig, laid


def assert_whole(rig, laid, picture):
    [ended] = rig.finish()
    assert (ended.status, ended.lead_mm, ended.tail_mm) == ("ok", laid.lead_mm, laid.tail_mm)
    assert np.array_equal(wood_of(rig.inspector.pictures[0]), wood_of(picture))


@with_and_without_photocell
def test_boards_100_mm_apart_reach_the_inspector_pixel_for_pixel(photocell):
    rig, boards = Rig(photocell=photocell), [plank(700 + 37 * n, seed=n, belt_px=1) for n in range(6)]
    laid = [rig.conveyor.lay(boards[0])]
    laid += (rig.conveyor.lay(board, lead_mm=laid[-1].tail_mm + 100) for board in boards[1:])
    assert [(e.status, e.lead_mm, e.tail_mm) for e in rig.finish()] == [("ok", b.lead_mm, b.tail_mm) for b in laid]
    for given_, board in zip(rig.inspector.pictures, boards, strict=True):
        assert np.array_equal(wood_of(given_), wood_of(board))
    assert not rig.faults


@pytest.mark.parametrize(
    ("travel", "turn"),
    [("up", cv2.ROTATE_180), ("left", cv2.ROTATE_90_CLOCKWISE), ("right", cv2.ROTATE_90_COUNTERCLOCKWISE)],
)
def test_the_camera_may_be_mounted_any_way_round(travel, turn):
    rig = Rig(camera={"travel": travel}, view_mm=321)
    rig.meddle = each_frame(lambda pixels: cv2.rotate(pixels, turn))
    assert_whole(rig, rig.conveyor.lay(plank()), plank())


def test_a_wooden_guide_beside_the_belt_can_be_ignored():
    rig = Rig(camera={"ignore_px": (30, 0)})
    rig.meddle = each_frame(lambda pixels: np.hstack([np.full((len(pixels), 30, 3), (90, 150, 200), np.uint8), pixels]))
    assert_whole(rig, rig.conveyor.lay(plank()), plank())


def test_pictures_of_different_widths_and_of_no_board_each_give_one_result():
    rig = Rig(photocell=True)
    for picture in (plank(), np.zeros((400, 200, 3), np.uint8), plank(width_px=120), plank()[:800], plank()[800:]):
        rig.conveyor.lay(picture)
    assert rig.statuses() == ["ok", "no_board", "ok", "end_not_seen", "end_not_seen"]


@with_and_without_photocell
@pytest.mark.parametrize("speeds", [[500, 2600, 30], [0], [0, -700, 0], [-2000, 0, 2000, -1000]])
def test_speed_changes_stops_and_reversals_in_mid_board_change_nothing(speeds, photocell):
    rig, laid = midway(photocell)
    for rig.conveyor.speed_mm_s in speeds:
        rig.wait(0.7)
    rig.conveyor.speed_mm_s = 2000
    assert_whole(rig, laid, plank(3000))
    assert not rig.faults


def test_field_fault_3_late_frames_move_nothing():
    rig, laid = midway()
    rig.conveyor.strike("late", 40)
    assert_whole(rig, laid, plank(3000))


@pytest.mark.parametrize("fault", ["lost", "frozen", "frozen_pixels", "unplugged"])
def test_overlap_mends_two_missing_frames(fault):
    rig, laid = midway()
    rig.conveyor.strike(fault, 2)
    assert_whole(rig, laid, plank(3000))
    assert rig.scanner.intake.counters["frames_frozen" if "frozen" in fault else "frames_lost"] == 2


@with_and_without_photocell
@pytest.mark.parametrize("fault", ["lost", "frozen", "frozen_pixels"])
def test_field_fault_4_unseen_wood_is_never_called_clear(fault, photocell):
    rig, laid = midway(photocell)
    rig.conveyor.lay(plank())
    rig.conveyor.strike(fault, 4)
    spoiled, after = rig.finish()
    assert (spoiled.status, spoiled.inspection, after.status) == ("frames_lost", None, "ok")
    assert (spoiled.lead_mm, spoiled.tail_mm) == pytest.approx((laid.lead_mm, laid.tail_mm), abs=1)


@pytest.mark.parametrize("fault", ["lost", "frozen", "frozen_pixels"])
def test_field_fault_2_a_stall_in_mid_board_is_told_within_a_metre(fault):
    rig, laid = midway()
    rig.conveyor.strike(fault, 60)
    rig.run_to(laid.lead_mm + 2000)
    assert "camera" in rig.scanner.faults
    rig.conveyor.lay(plank(), gap_mm=5000)
    assert rig.statuses() == ["camera_fault", "ok"]
    assert not rig.scanner.faults


def test_the_photocell_accounts_for_boards_that_pass_a_dead_camera():
    rig = Rig(photocell=True)
    laid = [rig.conveyor.lay(plank(seed=n)) for n in range(3)]
    rig.conveyor.strike("unplugged", 1000)
    assert [(e.status, e.lead_mm) for e in rig.finish()] == [("camera_fault", b.lead_mm) for b in laid]


def test_field_fault_6_a_triggered_camera_is_silent_only_while_the_belt_stands():
    rig, laid = midway(camera={"external_trigger": True})
    rig.meddle, rig.conveyor.speed_mm_s = lambda sensed: sensed._replace(frames=()), 0
    rig.wait(600, step_ns=1000 * MS)
    assert not rig.faults
    rig.conveyor.speed_mm_s = 2000
    rig.run_to(laid.lead_mm + 2100)
    assert "camera" in rig.scanner.faults


def test_a_belt_too_fast_for_the_camera():
    rig = Rig(speed_mm_s=7000)
    rig.conveyor.lay(plank(3000))
    assert rig.statuses() == ["belt_too_fast"]


def test_a_board_already_in_view_at_start():
    rig = Rig()
    rig.conveyor.lay(plank(), lead_mm=-500)
    rig.conveyor.lay(plank())
    assert rig.statuses() == ["end_not_seen", "ok"]


def test_boards_end_to_end_that_are_too_long_for_one():
    rig = Rig()
    rig.conveyor.lay(plank(9000))
    assert rig.statuses() == ["too_long", "too_long"]


def test_a_chip_is_no_board():
    rig = Rig()
    rig.conveyor.lay(plank(15))
    assert rig.statuses() == []


@with_and_without_photocell
@pytest.mark.parametrize("speed", [0, 2000, -1500])
def test_a_board_taken_off_in_mid_view_is_not_cut_as_a_short_one(speed, photocell):
    rig, laid = midway(photocell)
    rig.conveyor.lay(plank())
    rig.conveyor.speed_mm_s = speed
    rig.wait(0.3)
    rig.conveyor.take_off(laid)
    rig.wait(0.3)
    rig.conveyor.speed_mm_s = 2000
    assert rig.statuses() == ["board_moved", "ok"]


def test_a_board_that_sticks_while_the_belt_runs_on():
    rig, _ = midway()
    stuck, noise = rig.scanner.intake.latest, np.random.default_rng(0)
    rig.meddle = each_frame(lambda _: stuck + noise.integers(0, 3, stuck.shape, np.uint8))
    rig.wait(0.1)
    rig.meddle = lambda sensed: sensed
    assert rig.statuses() == ["board_moved"]


def test_an_encoder_that_stops_counting_while_the_board_runs_on():
    rig, _ = midway()
    rig.meddle = lambda sensed: sensed._replace(positions=())
    rig.wait(0.2)
    rig.meddle = lambda sensed: sensed._replace(positions=[(t, mm - 400) for t, mm in sensed.positions])
    assert rig.statuses() == ["board_moved"]


@pytest.mark.parametrize("share", [0.5, 0.85, 1.15, 2.0])
def test_an_encoder_that_slips_or_is_set_wrong(share):
    rig = Rig()
    rig.conveyor.lay(plank(3000))
    rig.meddle = lambda sensed: sensed._replace(positions=[(t, mm * share) for t, mm in sensed.positions])
    assert set(rig.statuses()) == {"board_moved"}


def test_a_camera_mounted_the_wrong_way_round():
    rig = Rig(camera={"travel": "up"})
    rig.conveyor.lay(plank(3000))
    assert "ok" not in rig.statuses()


def test_a_pattern_that_repeats_is_not_taken_for_slip():
    rig, board = Rig(), plank(3000)
    board[10:-10] = np.tile(board[10:70], (50, 1, 1))
    assert_whole(rig, rig.conveyor.lay(board), board)


def test_a_lost_encoder():
    rig, _ = midway()
    rig.conveyor.lay(plank())
    rig.meddle = lambda sensed: sensed._replace(belt_fault="gone")
    rig.wait(0.2)
    assert rig.scanner.faults == {"belt": "gone"}
    rig.meddle = lambda sensed: sensed
    assert rig.statuses() == ["belt_unknown", "end_not_seen", "ok"]


@pytest.mark.parametrize(("jump_mm", "silent_s"), [(-2000, 0), (50_000, 0), (0, 0.6)])
def test_a_controller_whose_position_jumps_or_stops_coming(jump_mm, silent_s):
    rig = Rig(belt={"source": "controller"})
    laid = rig.conveyor.lay(plank(4000))
    rig.conveyor.lay(plank())

    def report(sensed):
        past_mm = rig.conveyor.position_mm - laid.lead_mm - 1500
        if rig.now_ns % (100 * MS) == 0 and not 0 < past_mm < 2000 * silent_s:
            rig.scanner.report_position(rig.conveyor.position_mm + jump_mm * (past_mm > 0), rig.now_ns)
        return sensed._replace(positions=())

    rig.meddle = report
    assert rig.statuses() == ["belt_unknown", "end_not_seen", "ok"]
    assert rig.scanner.position_mm(rig.now_ns) == pytest.approx(rig.conveyor.position_mm + jump_mm, abs=1)
    assert rig.scanner.speed_mm_s == pytest.approx(2000)


def test_a_set_speed():
    rig = Rig(belt={"source": "speed"})
    assert_whole(rig, rig.conveyor.lay(plank()), plank())


def test_a_flush_leaves_the_board_in_view_in_one_piece():
    rig, laid = midway()
    rig.events += rig.scanner.flush()
    assert_whole(rig, laid, plank(3000))


def test_a_board_that_was_run_back_to_clear_a_jam_is_scanned_again_after_the_flush():
    rig, _ = midway()
    rig.conveyor.speed_mm_s = -2000
    rig.wait(0.8)
    rig.events += rig.scanner.flush()
    rig.conveyor.speed_mm_s = 2000
    assert rig.statuses() == ["flushed", "ok"]


def test_a_flush_between_frames_costs_no_board_and_raises_no_fault():
    rig = Rig()
    laid = rig.conveyor.lay(plank())
    rig.run_to(laid.lead_mm - 400)
    rig.scanner.flush()
    rig.wait(0.04, step_ns=5 * MS)
    assert_whole(rig, laid, plank())
    assert not rig.faults


def test_a_board_keeps_the_inspector_that_it_began_under():
    rig, _ = midway()
    rig.conveyor.lay(plank(700))
    rig.scanner.next_board.inspector = other = Keeper()
    rig.finish()
    assert [len(wood_of(p)) for p in rig.inspector.pictures + other.pictures] == [3000, 700]
    assert [began.inspector for began in rig.events[::2]] == [rig.inspector, other]


def test_the_journals_picture_is_the_board_alone():
    rig = Rig(scale=(0.25, 0.7))
    rig.conveyor.lay(plank(2000, width_px=416))
    [ended] = rig.finish()
    assert ended.picture.shape == (1000, 72, 3)
    assert ended.picture[:, 1:-1, 2].min() > 150


def test_field_fault_3_a_trigger_never_takes_a_frame_from_before_it():
    rig = Rig(camera={"mode": "trigger"})
    laid = rig.conveyor.lay(plank(100))
    rig.conveyor.strike("late", 100)
    rig.run_to(laid.lead_mm)
    rig.scanner.trigger(rig.now_ns)
    assert_whole(rig, laid, plank(100))


def test_the_photocell_triggers_too():
    rig = Rig(camera={"mode": "trigger"}, photocell=True, view_mm=900)
    assert_whole(rig, rig.conveyor.lay(plank(100)), plank(100))


@pytest.mark.parametrize("fault", ["lost", "frozen", "frozen_pixels"])
def test_a_trigger_without_a_fresh_frame_is_answered(fault):
    rig = Rig(camera={"mode": "trigger"})
    rig.conveyor.strike(fault, 1000)
    rig.wait(0.2)
    rig.scanner.trigger(rig.now_ns)
    assert rig.statuses() == ["camera_fault"]


mishap = st.tuples(st.sampled_from([*FRAME_FAULTS, "speed"]), st.integers(1, 12), st.integers(0, 40))


@pytest.mark.slow
@settings(max_examples=150)
@given(st.lists(mishap, max_size=8), st.integers(100, 500), st.booleans())
def test_whatever_happens_a_board_called_ok_was_seen_exactly_and_once(mishaps, gap_mm, photocell):
    rig, boards, lead_mm = Rig(photocell=photocell), {}, 1000
    for seed in range(5):
        boards[lead_mm] = plank(900, seed)
        lead_mm = rig.conveyor.lay(boards[lead_mm], lead_mm=lead_mm).tail_mm + gap_mm
    for kind, size, steps in mishaps:
        if kind == "speed":
            rig.conveyor.speed_mm_s = [0, -400, 20, 7000, 900, 3000][size % 6]
        else:
            rig.conveyor.strike(kind, size)
        rig.wait(steps * 0.025 / (1 + 7 * (rig.conveyor.speed_mm_s < 0)))
    rig.conveyor.speed_mm_s = 2000
    inspected = [ended for ended in rig.finish() if ended.inspection]
    for ended, picture in zip(inspected, rig.inspector.pictures, strict=True):
        assert ended.status == "ok"
        assert np.array_equal(wood_of(picture), wood_of(boards.pop(ended.lead_mm)))
