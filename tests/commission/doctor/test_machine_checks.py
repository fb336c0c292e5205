import random

from edge.commission.doctor.machine_checks import check_machines
from edge.machines.machines import Devices
from edge.machines.settings import MachineSettings
from edge.simulator.shop.saw_table import SawTable
from edge.simulator.shop.virtual_shop import VirtualPins
from tests.support.saw_rig import pusher_settings


def test_the_doctor_names_a_stuck_pedal_and_a_pusher_that_is_not_set_up_and_moves_nothing(tmp_path, monkeypatch):
    table, pins = SawTable("tigerstop", 3, random.Random(0)), VirtualPins()
    pins.levels, pusher = table.levels, pusher_settings("tigerstop", tmp_path)
    monkeypatch.setattr(table.wire, "read", lambda size, read=table.wire.read: table.wire.carry() or read(size))
    devices = Devices(lambda *_: pins, lambda *_: pins, lambda _: table.wire.open)

    def findings(pusher):
        return [str(finding) for finding in check_machines(MachineSettings(pusher=pusher), devices)]

    assert all(line.startswith("ok") for line in findings(table.calibrated(pusher, tmp_path)))
    table.levels.update(arm=True, pedal=True)
    switches, machine = findings(pusher)
    assert switches.startswith("FAULT") and "pedal closed" in switches and "calibrate pusher" in machine
    assert table.machine.carriage.starts == 0
