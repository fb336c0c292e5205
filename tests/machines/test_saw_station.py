"""Whole shifts at each virtual pusher."""

import math
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from edge.cutting.plan import Piece
from edge.machines.saw_queue import MAX_QUEUED
from edge.machines.saw_station import SawStation
from edge.machines.stops import stops_for
from edge.simulator.shop.faults import SAW_FAULTS
from tests.support.saw_rig import KINDS, SawRig


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_300_boards_with_every_fault(kind, tmp_path):
    rig = SawRig(kind, tmp_path, list(SAW_FAULTS))
    verdict = rig.run(300)
    print(verdict, len(rig.bench.struck), "faults")
    assert (verdict.unsafe, verdict.wrong, verdict.uncut) == ({}, [], [])
    assert set(rig.bench.struck) == set(SAW_FAULTS) and verdict.untouched > 150 and verdict.pieces > 600
    assert verdict.fates.keys() == {"cut", "skipped", "spoiled"} and verdict.fates.total() == 300


def test_the_judge_sees_pieces_that_are_a_kerf_short(tmp_path, monkeypatch):
    monkeypatch.setattr("edge.machines.saw_station.stops_for", lambda pieces, mm, _: stops_for(pieces, mm, 1))
    assert SawRig("grbl", tmp_path).run(2).wrong == [1, 2]


def test_a_pusher_that_was_never_measured_does_not_move(tmp_path):
    rig = SawRig("tigerstop", tmp_path, calibrated=False)
    rig.add()
    rig.do(rig.sawyer.arm())
    for button in ("confirm", "pedal") * 2:
        rig.wait(2)
        rig.press(button)
    assert (rig.view.step, rig.carriage.starts) == ("calibrate", 0)
    rig.stop()


def test_a_board_that_was_planned_for_another_blade_is_put_aside(tmp_path):
    rig = SawRig("grbl", tmp_path)
    rig.add()
    station = SawStation(replace(rig.settings, kerf_mm=5), rig.table.wire.open, rig.journal)
    assert station.view().step == "put_aside"
    rig.stop()


def test_a_full_queue_drops_its_oldest_boards_but_not_the_one_on_the_table(tmp_path):
    rig = SawRig("grbl", tmp_path)
    rig.add()
    rig.work_until("cut")
    for _ in range(MAX_QUEUED + 2):
        rig.add()
    rig.step()
    assert [record.board_id for record in rig.station.records()][:2] == [1, 5]
    assert (rig.view.step, rig.view.waiting) == ("cut", MAX_QUEUED)
    rig.stop()


@given(
    st.lists(st.tuples(st.integers(50, 900), st.sampled_from((0, 0, 0, 1, 40))), min_size=1, max_size=25),
    st.floats(0.5, 8),
)
def test_stops_give_each_piece_its_length_and_its_place(sizes_mm, kerf_mm):
    pieces, start_mm = [], 10
    for length_mm, waste_mm in sizes_mm:
        pieces.append(Piece(start_mm, start_mm + length_mm, "A"))
        start_mm += length_mm + math.ceil(kerf_mm) + waste_mm
    stops = stops_for(pieces, board_mm := start_mm + 100.3, kerf_mm)
    assert [stop.piece for stop in stops if stop.piece is not None] == list(range(len(pieces)))
    for before, stop in pairwise(stops):
        assert stop.distance_mm < before.distance_mm
        if stop.piece is not None:
            piece, (start, end) = (
                pieces[stop.piece],
                (board_mm - before.distance_mm, board_mm - stop.distance_mm - kerf_mm),
            )
            assert max(abs(start - piece.start_mm), abs(end - piece.end_mm)) < 0.81
            assert -1e-6 < (end - start) - (piece.end_mm - piece.start_mm) < (1e-6 if len(pieces) < 3 else 1)
