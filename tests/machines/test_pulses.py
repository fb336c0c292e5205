import pytest

from edge.cutting.plan import Piece, Plan
from edge.machines.belt_outputs import BeltOutputs
from edge.machines.pulses import Pulse, pulses_for
from edge.machines.settings import GateSettings, OutputSettings
from tests.support.fake_pins import FakeOutputs

MARKER = OutputSettings(pin=23, at_mm=3000)


class Belt:
    """Outputs that are turned as their thread would turn them, over a belt with an encoder of 0.5 mm."""

    def __init__(self, *places_mm, output=MARKER):
        self.now_s = self.mm = 0.0
        self.pins = FakeOutputs(lambda: self.mm)
        self.outputs = BeltOutputs(self.pins)
        self.counters = self.outputs.schedule.counters
        self.outputs.add([Pulse(mm, output) for mm in places_mm])

    def run(self, seconds, speed_mm_s=2000, armed=True, known=True):
        until_s = self.now_s + seconds
        while self.now_s < until_s:
            if armed is not None:
                self.outputs.set_armed(armed, self.now_s)
            sleep_s = self.outputs.turn(self.now_s, self.mm // 0.5 * 0.5 if known else None)
            self.now_s, self.mm = self.now_s + sleep_s, self.mm + speed_mm_s * sleep_s
        return [mm for _, mm in self.pins.rises]


def test_a_pulse_comes_at_its_place_once_and_ends_though_the_belt_stands():
    belt = Belt(500)
    belt.run(0.251)
    assert belt.pins.on == {23}
    belt.run(0.02, speed_mm_s=0)
    assert not belt.pins.on
    belt.run(0.2, speed_mm_s=-500)
    assert belt.run(1) == [pytest.approx(500.5, abs=0.7)]


def test_a_slow_device_is_told_early_by_the_belts_speed():
    slow = OutputSettings(pin=23, at_mm=0, delay_ms=20)
    assert Belt(500, output=slow).run(1) == [pytest.approx(460, abs=2)]
    assert Belt(500, output=slow).run(2, speed_mm_s=500) == [pytest.approx(490, abs=2)]


def test_a_late_pulse_is_dropped_and_counted_and_the_next_one_comes():
    belt = Belt(-6, 500, 508, 1000, 1500)  # already past; too near the one before; in a stall
    belt.run(0.49)
    belt.now_s, belt.mm = belt.now_s + 0.02, belt.mm + 40
    assert belt.run(1) == pytest.approx([500, 1500], abs=2)
    assert belt.counters == {"pulses": 2, "pulses_late": 3, "pulses_cancelled": 0}


def test_a_thread_that_is_held_up_after_reading_the_belt_drops_its_pulse():
    belt = Belt(501)
    belt.run(0.25)
    belt.outputs.turn(0.251, 502, age_s=0.003)
    assert not belt.pins.rises and belt.counters["pulses_late"] == 1


@pytest.mark.parametrize("trouble", [{"armed": False}, {"known": False}, {"armed": None}], ids=str)
def test_nothing_fires_for_boards_from_before_a_disarming_a_lost_belt_or_a_hung_node(trouble):
    belt = Belt(1500, 3000)
    belt.run(0.1)
    belt.run(1, **trouble)
    assert belt.run(2) == [] and belt.counters["pulses_cancelled"] == 2


def test_disarming_ends_a_pulse_at_once():
    belt = Belt(100, output=OutputSettings(pin=23, at_mm=0, pulse_ms=2000))
    belt.run(0.1)
    assert belt.pins.on
    belt.run(0.001, armed=False)
    assert not belt.pins.on


def test_a_board_goes_through_the_gate_of_its_most_valuable_bin_or_the_gate_for_none():
    gates = [GateSettings(bin=n, pin=20 + n, at_mm=1000 * (n + 1), aim="middle" if n else "leading") for n in range(3)]
    pieces = Piece(0, 1, "A", 3, bin=1), Piece(2, 3, "B", 2, bin=2), Piece(4, 5, "B", 2, bin=2)
    assert pulses_for(Plan(pieces=pieces, cuts_mm=(8, 900)), 100, 1100, MARKER, gates) == [
        Pulse(3108, MARKER),
        Pulse(4000, MARKER),
        Pulse(3600, gates[2]),
    ]
    assert pulses_for(Plan(), 100, 1100, MARKER, gates) == [Pulse(1100, gates[0])]
