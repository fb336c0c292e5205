"""A whole node with no controller, from frames to the saw and to the outputs."""

import contextlib
import itertools
import math
from collections import Counter

import pytest

from edge.journal.store import read_journal
from edge.machines.settings import GateSettings, OutputSettings
from edge.node.settings import fitted_to_saw
from edge.reports.totals import Totals
from edge.simulator.line import virtual_settings
from edge.simulator.shop.virtual_shop import STEP_S, VirtualShop
from tests.support.lines import blanks, short_boards
from tests.support.saw_rig import DEAD_END_MM, pusher_settings

pytestmark = pytest.mark.slow


def shop_with(folder, faults=(), **fields):
    settings = virtual_settings(state=str(folder), **fields)
    return contextlib.closing(VirtualShop(settings, [fitted_to_saw(blanks(), settings)], faults, seed=2))


def test_orders_count_the_pieces_that_were_cut_through_skips_and_restarts(tmp_path):
    grade = list(blanks().grades)[-1]
    (tmp_path / "orders.csv").write_text(f"order,grade,length_mm,quantity\nrails,{grade},180,20\n")
    fields = {"pusher": pusher_settings("tigerstop", tmp_path), "orders": str(tmp_path / "orders.csv")}
    with shop_with(tmp_path, ("skip", "restart", "cut_while_moving"), **fields) as shop:
        shop.bench.begin(shop.bench.sawyer.work())
        outcomes = list(shop.run(short_boards()[:20]))
        (progress,) = shop.node.node.orders.progress
    assert not +shop.bench.table.unsafe and not any(outcome.wrong for outcome in outcomes)
    sawn = [end - start for outcome in outcomes for start, end in outcome.wood.parts_mm()]
    records, totals = [entry.record for entry in read_journal(tmp_path)], Totals()
    for record in records:
        totals.add(record)
    counted = [piece for record in records for piece in record.pieces[: record.pieces_cut] if piece.order]
    assert progress[1:] == (len(counted), 0) == (totals.by_order[progress.order.key].pieces, 0) == (20, 0)
    assert sum(abs(length_mm - 180) < 1 for length_mm in sawn) >= 20
    ids = [record.board_id for record in records if record.board_id]
    assert ids == list(range(1, len(ids) + 1)) and len(ids) > 15  # A board may pass while the node is down.
    assert (
        Counter(record.delivery for record in records).keys() >= {"cut", "skipped"} and "restart" in shop.bench.struck
    )
    assert min(outcome.wood.left_mm for outcome in outcomes) > DEAD_END_MM - 1


@pytest.mark.parametrize("delay_ms", [0, 10])
def test_marks_lie_on_the_cuts_while_the_belt_changes_speed_and_stops(tmp_path, delay_ms):
    marker, gate = (
        OutputSettings(pin=23, at_mm=1500, pulse_ms=1, delay_ms=delay_ms),
        GateSettings(bin=0, pin=24, at_mm=2000),
    )
    with shop_with(tmp_path, marker=marker, gates=(gate,)) as shop:
        step, track, marks_mm = shop.step, [], []

        def step_with_a_changing_belt():
            """Up to 2 m/s and down to rest at up to 4 m/s2, with a sudden stop now and then."""
            now_s = shop.now_ns / 1e9
            speed_mm_s = min(max(1200 + 1600 * math.sin(2.5 * now_s), 0), 2000)
            shop.node.conveyor.speed_mm_s = 0 if not delay_ms and now_s % 1.7 < 0.2 else speed_mm_s
            track.append(shop.node.conveyor.position_mm)
            pulses = len(shop.pins.pulses)
            yield from step()
            acted_mm = shop.node.conveyor.speed_mm_s * delay_ms / 1000
            marks_mm.extend(mm + acted_mm for pin, mm in itertools.islice(shop.pins.pulses, pulses, None) if pin == 23)

        shop.step = step_with_a_changing_belt
        outcomes = list(shop.run(short_boards()[:20]))
        counters = shop.node.node.machines.counters
    speeds = [(after - before) / STEP_S for before, after in itertools.pairwise(track)]
    assert min(speeds) == 0 and max(speeds) == pytest.approx(2000) and counters["pulses_late"] == 0
    cuts_mm = [outcome.lead_mm + cut_mm + marker.at_mm for outcome in outcomes for cut_mm in outcome.record.cuts_mm]
    errors_mm = [mark - cut for mark, cut in zip(marks_mm, cuts_mm, strict=True)]
    print(len(errors_mm), "marks, from", min(errors_mm), "to", max(errors_mm))
    assert len(errors_mm) >= 40 and max(map(abs, errors_mm)) < 5
    gates_mm = [mm for pin, mm in shop.pins.pulses if pin == 24]
    assert gates_mm == pytest.approx([outcome.lead_mm + gate.at_mm for outcome in outcomes], abs=5)


def test_no_output_fires_until_a_person_has_armed_the_node(tmp_path):
    class LeftOn(dict):
        def __setitem__(self, *_):
            pass

    with shop_with(tmp_path, marker=OutputSettings(pin=23, at_mm=1500)) as shop:
        shop.pins.levels = LeftOn(arm=True)
        outcomes = list(shop.run(short_boards()[:2]))
        assert shop.node.node.view.state == "not armed"
    assert [outcome.record.delivery for outcome in outcomes] == ["planned"] * 2 and not shop.pins.pulses
