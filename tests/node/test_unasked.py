"""Boards that no controller asks for: on a node that has none, and in a trial."""

import pytest

from edge.board import Status
from edge.scan.events import Sensed
from firmware_io import commands as c
from tests.support.node_rig import Rig


@pytest.fixture
def orders(tmp_path):
    (tmp_path / "orders.csv").write_text("order,grade,length_mm,quantity\nrails,A,900,4\n")
    return str(tmp_path / "orders.csv")


def ends(rig):
    return [(board.decision.status, board.delivery, len(board.decision.plan.cuts_mm) > 0) for board in rig.closed]


def test_a_scanner_that_always_lags_holds_no_board_back(tmp_path):
    rig = Rig(tmp_path, online=False, controller=None)
    rig.lay(length_mm=1000)
    for _ in range(6):  # Each of its turns takes half a second.
        rig.move(1000, scan=False, poll=False)
        rig.worker.turn(Sensed(), rig.now_ns - 500_000_000)
        rig.step(0, scan=False)
    assert [board.decision.status for board in rig.closed] == ["ok"]


def test_a_node_on_its_own_numbers_and_plans_boards_and_counts_them_at_once(tmp_path, orders):
    (tmp_path / "node.json").write_text('{"format": 1, "shadow": true, "recipe": "gone"}')  # Nobody could undo these.
    rig = Rig(tmp_path, online=False, controller=None, orders=orders)
    for status in Status.OK, Status.BLURRED, Status.OK:
        rig.past(rig.lay(status=status))
    assert ends(rig) == [("ok", "planned", True), ("blurred", "dropped", False), ("ok", "planned", True)]
    assert [(board.likely_key.board_id, board.decision.shadow) for board in rig.closed] == [
        (n, False) for n in (1, 2, 3)
    ]
    assert rig.orders.progress[0][1:] == (4, 0) and not rig.handler.active_alarms()


def test_boards_that_were_scanned_together_are_decided_in_their_order_and_late_is_no_reason(tmp_path):
    rig = Rig(tmp_path, online=False, controller=None)
    rig.lay(length_mm=2000)
    rig.lay(length_mm=500, ahead_mm=3500, status=Status.GLARE)
    rig.move(20_000, poll=False)
    rig.wait(0.1)
    assert [board.decision.status for board in rig.closed] == ["ok", "glare"]


@pytest.mark.parametrize("online", [False, True], ids=["offline", "silent"])
def test_a_trial_grades_and_sends_nothing_and_fills_no_order(tmp_path, orders, online):
    rig = Rig(tmp_path, online=online, orders=orders)
    rig.silent = True
    assert rig.past(rig.lay(), 1700) == c.NoResult()
    assert ends(rig) == [("ok", "trial", True)] and rig.orders.progress[0][1:] == (0, 0)
    assert rig.ask(c.GetCounters()) == c.Counters(boards=1, ok=1, dropped=1, no_id=online)
