"""The real library checks the arguments. `tests/scripts/check-image.sh` has it drive a real kernel's pins."""

import pytest

from firmware_io.gpio import GpioInputs, GpioOutputs

gpiod = pytest.importorskip("gpiod")
Value = gpiod.line.Value


def test_a_missing_chip_is_a_fault_with_its_cure_and_reads_as_no_switch(tmp_path):
    inputs, outputs = GpioInputs(str(tmp_path / "none"), {"arm": 5}), GpioOutputs(str(tmp_path / "none"), [23])
    outputs.write({23}, 0)
    assert inputs.read(0) is None and "No such file" in inputs.fault and "`gpio` group" in outputs.fault


def test_outputs_are_off_when_they_open_and_when_they_close(monkeypatch):
    seen = []

    class Request:
        set_values = staticmethod(seen.append)

        def release(self):
            seen.append("released")

    def request_lines(chip, config, consumer):
        seen.extend(dict.fromkeys(pins, settings.output_value) for pins, settings in config.items())
        return Request()

    monkeypatch.setattr(gpiod, "request_lines", request_lines)
    outputs = GpioOutputs("chip", [23, 24])
    outputs.write({24}, 0)
    outputs.close()
    off = {23: Value.INACTIVE, 24: Value.INACTIVE}
    assert seen == [off, off | {24: Value.ACTIVE}, off, "released"]
