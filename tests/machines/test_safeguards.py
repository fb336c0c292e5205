"""Each safeguard has a scene that it must get right. The scene is played again with the safeguard cut out."""

import inspect
import sys
import textwrap

import pytest

from edge.cutting.plan import Piece
from edge.machines.saw_queue import SawQueue
from edge.record import Record
from firmware_io.pushers import Grbl, TigerStop, TigerStopPro
from firmware_io.pushers.pusher import Pusher
from firmware_io.pushers.readings import Readings
from firmware_io.switches import Switches, _Contact
from tests.support.saw_rig import KINDS, SawRig

SCENES = {}


def guarded_by(*cuts, kinds=KINDS):
    """Each cut is a method, some of its text, and what takes the place of that."""

    def register(scene):
        SCENES.update({f"{scene.__name__}-{kind}": (scene, kind, cuts) for kind in kinds})

    return register


def board(length_mm=2000, last_mm=1500, board_id=1):
    pieces = Piece(10, 700, "A"), Piece(704, last_mm, "A")
    return Record(status="ok", board_id=board_id, length_mm=length_mm, pieces=pieces, delivery="queued", pieces_cut=0)


def at(rig, step, record=None):
    rig.add(record or board())
    rig.work_until(step)
    rig.wait(0.1)
    return rig.carriage.starts


def presses(rig, *buttons):
    for button in buttons:
        rig.press(button)
        rig.wait(2.5)


@guarded_by((Pusher._is_permitted, "controls.pedal and ", ""))
def not_even_homing_starts_without_the_pedal(rig):
    at(rig, "confirm")
    rig.wait(3)
    presses(rig, "confirm")
    assert (rig.view.step, rig.carriage.starts) == ("pedal_to_home", 0)


@guarded_by((Switches.read, 'closes["pedal"]', 'levels["pedal"]'))
def a_pedal_that_is_held_down_gives_one_move(rig):
    at(rig, "pedal_to_home")
    rig.do(rig.sawyer.press("pedal", held_s=12))
    assert rig.carriage.starts == 1


@guarded_by((Switches.read, "> UNWATCHED_S", "> 1000"))
def a_press_that_began_while_the_node_stood_still_is_too_old(rig):
    starts = at(rig, "load_and_pedal")
    rig.table.levels["pedal"], rig.now_s = True, rig.now_s + 0.3
    rig.wait(1)
    assert rig.carriage.starts == starts


@guarded_by((Pusher._is_permitted, " and controls.blade_clear", ""))
def the_pedal_does_nothing_while_the_blade_is_out_nor_later(rig):
    starts = at(rig, "pedal_to_next_cut")
    rig.table.levels["blade_clear"] = False
    rig.press("pedal")
    rig.table.levels["blade_clear"] = True
    rig.wait(2)
    assert rig.carriage.starts == starts


@guarded_by((Pusher._interlock_fault, "not controls.blade_clear", "False"))
def a_blade_that_leaves_its_rest_stops_even_homing(rig):
    at(rig, "moving")
    rig.table.levels["blade_clear"] = False
    rig.wait(0.1)
    assert rig.carriage.target_mm is None and "blade" in rig.view.fault


@guarded_by((Pusher._interlock_fault, "controls.armed and wanted == self.move", "True"))
def the_arm_switch_stops_a_move(rig):
    at(rig, "moving")
    rig.table.levels["arm"] = False
    rig.wait(0.1)
    assert rig.carriage.target_mm is None


@guarded_by((Pusher._interlock_fault, " and wanted == self.move", ""))
def skipping_a_board_stops_its_move(rig):
    at(rig, "moving")
    rig.press("skip")
    assert rig.carriage.target_mm is None


@guarded_by((Pusher._keep_asking, ">= REPEAT_STOP_S", ">= 1000"), kinds=("tigerstop", "grbl"))
def a_stop_that_was_lost_is_sent_again(rig):
    at(rig, "moving")
    rig.table.wire.losing_requests, rig.table.levels["arm"] = 1, False
    rig.wait(0.2)
    rig.table.wire.losing_requests = 0
    rig.wait(0.5)
    assert rig.carriage.target_mm is None


@guarded_by((_Contact.closes, "was_closed is False", "was_closed is not True"))
def a_switch_that_was_left_on_does_not_arm_a_restarted_node(rig):
    starts = at(rig, "cut")
    rig.stop()
    rig.start()
    rig.wait(3)
    presses(rig, "confirm", "pedal")
    assert (rig.view.step, rig.carriage.starts) == ("arm", starts)


@guarded_by((SawQueue._wanted, "not self._confirmed or ", ""))
def after_a_restart_nothing_moves_until_the_board_is_confirmed(rig):
    starts = at(rig, "pedal_to_next_cut")
    rig.stop()
    rig.start()
    rig.do(rig.sawyer.arm())
    presses(rig, "pedal", "pedal", "pedal")
    assert (rig.view.step, rig.view.record.cuts_made, rig.carriage.starts) == ("confirm", 1, starts)


@guarded_by((SawQueue._take_outcome, "self._unconfirm()", "pass"))
def after_a_fault_nothing_moves_until_the_board_is_confirmed(rig):
    starts = at(rig, "pedal_to_next_cut")
    rig.table.wire.unplugged = 1
    rig.wait(2)
    rig.table.wire.unplugged = 0
    presses(rig, "pedal", "pedal", "pedal")
    assert (rig.view.step, rig.carriage.starts) == ("confirm", starts)


@guarded_by((SawQueue.turn, "        self._between_stops = False\n            self._unconfirm()", "        pass"))
def one_confirmation_is_for_one_board(rig):
    starts = at(rig, "load_and_pedal")
    rig.add(board(board_id=2))
    presses(rig, "skip", "pedal")
    assert (rig.view.record.board_id, rig.carriage.starts) == (2, starts)


@guarded_by((SawQueue._may_confirm, ">= SHOWN_S", ">= 0"))
def a_board_cannot_be_confirmed_before_the_page_can_show_it(rig):
    rig.do(rig.sawyer.arm())
    rig.wait(3)
    rig.add(board())
    presses(rig, "confirm", "pedal")
    assert rig.carriage.starts == 0


@guarded_by(
    (Pusher._machine_fault, 'else "the pusher stopped short"', "else self._start(now_s, self.move)"),
    kinds=("tigerstop", "grbl"),
)
def a_request_that_was_lost_is_not_sent_again(rig):
    starts = at(rig, "pedal_to_next_cut")
    rig.table.wire.losing_requests = 1
    rig.press("pedal")
    rig.table.wire.losing_requests = 0
    rig.wait(4)
    assert (rig.view.step, rig.view.fault, rig.carriage.starts) == ("confirm", "the pusher stopped short", starts)


@guarded_by((Pusher._link_fault, "<= SILENCE_S", "<= 0.3"))
def after_a_lost_reply_the_position_tells_that_the_move_was_made(rig):
    starts = at(rig, "pedal_to_next_cut")
    rig.table.wire.losing_replies = 1
    rig.press("pedal")
    rig.wait(0.5)
    assert rig.carriage.target_mm is None
    rig.table.wire.losing_replies = 0
    rig.wait(0.5)
    assert (rig.view.step, rig.carriage.starts) == ("cut", starts + 1)


@guarded_by((Pusher._link_fault, "self._link.close()", "pass"), kinds=("tigerstop_pro",))
def the_network_does_not_deliver_an_old_request(rig):
    starts = at(rig, "pedal_to_next_cut")
    rig.table.wire.unplugged = 1
    presses(rig, "pedal")
    rig.table.wire.unplugged = 0
    rig.wait(3)
    assert rig.carriage.starts == starts


@guarded_by(
    (Readings._add, "elif now_s - self.changed_s >= STEADY_S and", "if"),
    kinds=("tigerstop_pro",),
)
def one_garbled_reading_does_not_call_for_a_cut(rig):
    at(rig, "pedal_to_next_cut")
    rig.press("pedal")
    rig.table.machine.said += b"2|%.2f\n" % (rig.carriage.target_mm - rig.table.machine.zero_mm)
    for _ in range(3):
        rig.step()
        assert rig.view.step == "moving"


@guarded_by((SawQueue._is_at_home, "<= HOME_TOLERANCE_MM", "< 1e9"), kinds=("tigerstop",))
def a_machine_whose_units_were_changed_is_only_homed(rig):
    rig.table.machine.mm_per_unit = 1.0
    at(rig, "moving")
    rig.wait(5)
    assert rig.view.step == "confirm" and "units" in rig.view.fault


@guarded_by((Pusher.halt, "self.move = self.position = None", "self.move = None"), kinds=("grbl",))
def a_machine_that_has_restarted_is_homed_again(rig):
    at(rig, "cut")
    rig.table.machine.connected()
    rig.wait(4)
    presses(rig, "confirm")
    assert rig.view.step == "pedal_to_home"


@guarded_by((SawQueue._wanted, " or self._reached is Step.CUT", ""))
def a_blade_switch_that_is_stuck_closed_stops_the_work(rig):
    starts = at(rig, "cut")
    presses(rig, "pedal", "pedal")
    assert (rig.view.step, rig.carriage.starts) == ("cut", starts)


@guarded_by((SawQueue._take_switches, "controls.stroke and self._between_stops", "False"))
def a_board_that_is_sawn_during_a_move_gives_no_more_pieces(rig):
    at(rig, "pedal_to_next_cut")
    rig.press("pedal")
    rig.do(rig.sawyer.stroke())
    assert rig.view.step == "wait_for_board" and rig.journal.latest()[-1].record.delivery == "spoiled"


@guarded_by((Pusher._machine_fault, "not self._is_at(readings.steady, self.position)", "False"))
def a_pusher_that_is_knocked_does_not_call_for_a_cut(rig):
    at(rig, "cut")
    rig.carriage.distance_mm -= 0.6
    rig.wait(0.5)
    assert rig.view.step == "confirm"


@guarded_by((SawQueue.obstacle, "< self._dead_end_mm", "< 0"))
def a_plan_that_reaches_into_the_dead_end_is_put_aside(rig):
    rig.add(board(length_mm=1550))
    rig.do(rig.sawyer.arm())
    presses(rig, "confirm", "confirm", "confirm", "pedal")
    assert (rig.view.step, rig.carriage.starts) == ("put_aside", 0)


@guarded_by((SawQueue.obstacle, "> self._calibration.home_mm", "> 1e9"))
def a_board_that_is_longer_than_the_table_is_put_aside(rig):
    rig.add(board(length_mm=6800))
    rig.wait(1)
    assert rig.view.step == "put_aside"


@guarded_by((TigerStop.move, 'f"mg', 'f"mt\\r\\nmg'), kinds=("tigerstop",))
def a_tigerstop_gets_no_tool_command(rig):
    assert rig.run(2).unsafe == {}


@guarded_by((TigerStopPro.move, 'f"move_to', 'f"cycle_tool\\nmove_to'), kinds=("tigerstop_pro",))
def a_tigerstop_pro_gets_no_tool_command(rig):
    assert rig.run(2).unsafe == {}


@guarded_by((Grbl.move, 'f"$J', 'f"M3\\n$J'), kinds=("grbl",))
def grbl_gets_no_tool_command(rig):
    assert rig.run(2).unsafe == {}


def cut_out(monkeypatch, method, old, new):
    source, module = textwrap.dedent(inspect.getsource(method)), sys.modules[method.__module__]
    assert source.count(old) == 1, f"{method.__qualname__} has changed; change this test with it"
    made = {}
    exec(source.replace(old, new), vars(module), made)
    owner, name = method.__qualname__.split(".")
    monkeypatch.setattr(getattr(module, owner), name, made[name])


@pytest.mark.parametrize("name", SCENES)
def test_the_scene_is_safe_and_fails_without_its_safeguard(name, tmp_path, monkeypatch):
    scene, kind, cuts = SCENES[name]

    def play(folder):
        folder.mkdir()
        rig = SawRig(kind, folder)
        try:
            scene(rig)
        finally:
            rig.stop()

    play(tmp_path / "whole")
    for cut in cuts:
        cut_out(monkeypatch, *cut)
    with pytest.raises(AssertionError) as failure:
        play(tmp_path / "cut")
    assert failure.traceback[-1].name == scene.__name__  # and not on the way to the scene
