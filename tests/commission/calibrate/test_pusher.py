import itertools
import random

import pytest

from edge.commission.calibrate.pusher import TOLERANCE, PusherSetUp, parse_length_mm
from edge.errors import InputError
from edge.machines.saw_station import open_pusher
from edge.simulator.shop.saw_table import SawTable
from firmware_io.switches import Switches
from tests.support.saw_rig import KINDS, STEP_S, pusher_settings


def set_up(kind, folder, tape=lambda mm: f"{mm:.0f}", mm_per_unit=None):
    """The person presses the pedal every five seconds, and takes half a minute to measure."""
    settings, table = pusher_settings(kind, folder), SawTable(kind, 3, random.Random(1))
    table.machine.mm_per_unit = mm_per_unit or table.machine.mm_per_unit
    switches, steps, waited_s = Switches(), itertools.count(), []

    def look():
        now_s = next(steps) * STEP_S + sum(waited_s)
        table.levels.update(arm=now_s > 1, pedal=now_s % 5 > 4.8)
        table.advance(now_s, STEP_S, True, None)
        assert now_s < 500 and not table.unsafe["moves with no fresh signal"]
        return now_s, switches.read(table.levels, now_s)

    def ask(_):
        waited_s.append(30)
        return tape(table.machine.carriage.distance_mm)

    return PusherSetUp(settings, open_pusher(settings, table.wire.open, TOLERANCE), look, print, ask).run(), table


@pytest.mark.parametrize("kind", KINDS)
def test_three_measured_moves_give_the_units_and_the_offset(kind, tmp_path):
    found, table = set_up(kind, tmp_path)
    assert found.mm_per_unit == table.machine.mm_per_unit and table.machine.carriage.starts == 3
    assert found.distance_mm(table.calibration.position(1234)) == pytest.approx(1234, abs=0.1)


def test_a_metric_tigerstop_and_a_tape_in_inches(tmp_path):
    def sixteenths(mm):
        return "{} {}/16 in".format(*divmod(round(mm / 25.4 * 16), 16))

    assert set_up("tigerstop", tmp_path, sixteenths, mm_per_unit=1.0)[0].mm_per_unit == 1


@pytest.mark.parametrize(
    ("mm_per_unit", "tape", "cause"),
    [(10.0, str, "nearer to the blade"), (25.45, str, "was wrong by"), (25.4, lambda mm: mm / 25.4, "check the unit")],
)
def test_a_wrong_scale_or_a_wrong_tape_gives_no_calibration(tmp_path, mm_per_unit, tape, cause):
    with pytest.raises(InputError, match=cause):
        set_up("tigerstop", tmp_path, lambda mm: f"{float(tape(mm)):.1f}", mm_per_unit)


def test_lengths_as_people_type_them():
    typed = {"2410": 2410, " 2410,5 MM": 2410.5, '10"': 254, "10 1/2": 266.7, "10-1/2 in": 266.7}
    assert {text: parse_length_mm(text, inches=False) for text in typed} == pytest.approx(typed)
    assert (parse_length_mm("10", inches=True), parse_length_mm("10 mm", inches=True)) == (254, 10)
    assert not any(parse_length_mm(text, False) for text in ("", "2,410", "-5", "1/0", "2.4 m", "nan"))
