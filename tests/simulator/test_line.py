"""The whole line on rendered boards. The right cuts come from each picture alone, by way of no node."""

import contextlib
import itertools
import json
from collections import Counter

import numpy as np
import pytest

from edge.journal.store import read_journal
from edge.node.boards.matching import BoardMatcher
from edge.node.boards.tracker import BoardTracker
from edge.simulator.faults import FAULTS
from edge.simulator.line import InputBoard, Layout, Line
from edge.synthetic import defects
from edge.synthetic.softwood import render_board
from edge.vision.evidence import PIXEL_MM
from tests.support.lines import blanks, check_promise, run_line

MENDABLE = [name for name, fault in FAULTS.items() if fault.mendable]
TWO_FACES = Layout(nodes=2, shared_bus=True, hand_over=True)  # Both show one picture, so the right cuts are known.


def test_a_thousand_boards_with_every_fault_get_no_wrong_doubled_or_late_cut(tmp_path):
    run = run_line(Layout(), 1000, tmp_path, FAULTS)
    ends = check_promise(run, 1000, reach=3)
    struck = Counter(outcome.fault for outcome in run.outcomes if outcome.fault)
    print(f"{struck.total()} struck, {1000 - len(run.lost())} cut", ends)
    assert set(struck) == set(FAULTS) and 300 < struck.total() < 370
    assert len(run.lost()) < 200
    # Every cut that the saw made is in the journal, in order.
    journalled = iter(entry.record.cuts_mm for entry in read_journal(tmp_path))
    assert all(cuts in journalled for o in run.outcomes if (cuts := o.records[0].trimmer_cuts_mm))


def test_without_the_id_check_the_same_run_cuts_wrong_boards(tmp_path, monkeypatch):
    monkeypatch.setattr(BoardMatcher, "fits", lambda *_: True)  # Ids then go to boards in order.
    run = run_line(Layout(), 200, tmp_path, FAULTS)  # its first fifth is enough
    print(len(run.wrong()), "wrong")
    assert run.wrong()
    assert [outcome for outcome in run.outcomes if outcome.wrong] == run.wrong()


def test_without_the_deadline_cuts_come_late(tmp_path, monkeypatch):
    see = BoardTracker.scan_ended

    def see_without_deadline(self, *args):
        see(self, *args)
        for board in self.matcher.open:
            board.deadline_mm += 3000

    monkeypatch.setattr(BoardTracker, "scan_ended", see_without_deadline)
    assert run_line(Layout(), 30, tmp_path, ["long_unplug"]).line.nodes[0].trimmer.late


@pytest.mark.parametrize("layout", [Layout(), TWO_FACES], ids=["own ports", "two nodes on a bus"])
def test_faults_that_a_retry_can_mend_cost_no_board(layout, tmp_path):
    run = run_line(layout, 75, tmp_path, MENDABLE)
    assert check_promise(run, 75) == {("ok", "acknowledged"): 75 * layout.nodes}


def test_two_nodes_with_a_hand_over_keep_the_promise_under_every_fault(tmp_path):
    run = run_line(TWO_FACES, 120, tmp_path, FAULTS)
    ends = check_promise(run, 120, reach=8)  # Six of these boards lie between photocell and last saw.
    assert ends["no_hand_over", "acknowledged"]
    assert all(o.records[0].status == "ok" for o in run.outcomes if o.records[1].cuts_mm)


def test_counters_that_wrap_again_and_again_never_give_two_boards_one_key(tmp_path):
    run = run_line(Layout(), 12, tmp_path, ["id_wrap"], share=1)
    sent = [json.loads(entry.record.sent) for entry in read_journal(tmp_path)]
    assert len({result["lead_mm"] for result in sent}) == 12 and sent[-1]["lead_mm"] < 0
    assert sorted(result["lead_mm"] % 2**32 for result in sent) == [result["lead_mm"] % 2**32 for result in sent]
    assert check_promise(run, 12) == {("ok", "acknowledged"): 12}


def test_a_run_repeats_from_its_seed(tmp_path):
    first, second = (run_line(Layout(), 60, tmp_path / name, FAULTS) for name in "ab")
    ends = [[(o.fault, o.records[0].status, o.records[0].delivery) for o in run.outcomes] for run in (first, second)]
    assert ends[0] == ends[1]


def test_boards_under_100_mm_apart_are_told_apart(tmp_path):
    run = run_line(Layout(gap_mm=0), 20, tmp_path)  # Each picture has 41 mm of belt at each end.
    assert check_promise(run, 20) == {("ok", "acknowledged"): 20}


def test_a_step_of_the_wall_clock_changes_no_result_and_no_order(tmp_path):
    run = run_line(Layout(), 20, tmp_path, ["clock_step"], share=0.7)
    entries = list(read_journal(tmp_path))
    steps_s = [b.record.time_s - a.record.time_s for a, b in itertools.pairwise(entries)]
    assert min(steps_s) < -3000 and max(steps_s) > 3e7
    assert [entry.record.board_id for entry in entries] == list(range(1, 21))
    assert check_promise(run, 20) == {("ok", "acknowledged"): 20}


def test_a_knot_seen_only_by_the_first_node_moves_the_second_nodes_cut(tmp_path):
    clear = render_board(3, length_mm=1500, width_mm=100, clear=True)
    knotty, (x0, y0, x1, y1) = clear.bgr.copy(), clear.board_px
    knot = defects.Knot("dead_knot", 25 / PIXEL_MM[0], 900 / PIXEL_MM[1], 12)
    defects.knot(knotty[y0:y1, x0:x1], np.ones((y1 - y0, x1 - x0), bool), np.random.default_rng(1), knot)
    inputs = [InputBoard([first, clear.bgr], PIXEL_MM) for first in (clear.bgr, knotty, np.zeros_like(knotty))]
    with contextlib.closing(Line(Layout(nodes=2, hand_over=True), blanks(), tmp_path)) as line:
        alone, both, blind = (outcome.records[1] for outcome in line.run(inputs))
    assert len(alone.pieces) == 1
    before, after = both.pieces
    assert 865 < before.end_mm < 895 and 905 < after.start_mm < 935
    assert both.trimmer_cuts_mm == both.cuts_mm != alone.cuts_mm
    handed = max(both.defects, key=lambda defect: defect.area_mm2)
    assert {defect.face for defect in both.defects} == {"bottom"}
    assert (handed.box_mm[0] + handed.box_mm[2]) / 2 == pytest.approx(75, abs=8)  # mirrored
    assert (blind.status, blind.trimmer_cuts_mm) == ("no_hand_over", ())
