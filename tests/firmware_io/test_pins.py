import fcntl
import os
import struct
import time

import pytest

from firmware_io.pins import ENCODER_STEPS, EV_ABS, EV_KEY, EV_REL, EVENT, Beam, Encoder

S = 1_000_000_000


@pytest.fixture
def device(tmp_path, monkeypatch):
    """A named pipe in place of an input device: its path, and a function that sends one event and its report."""
    path, clocks = tmp_path / "event0", []
    os.mkfifo(path)
    writer = os.open(path, os.O_RDWR)
    monkeypatch.setattr(fcntl, "ioctl", lambda descriptor, request, clock: clocks.append(clock))
    yield path, lambda s, kind, value: os.write(writer, EVENT.pack(s, 5, kind, 0, value) + EVENT.pack(s, 5, 0, 0, 0))
    os.close(writer)
    assert set(clocks) == {struct.pack("i", time.CLOCK_MONOTONIC)}


def test_counts_are_signed_and_survive_rollover_and_dropped_events(device):
    path, send = device
    encoder = Encoder(str(path))
    assert encoder.read(0) == []
    for second, value in enumerate([ENCODER_STEPS - 1, 0, 500, 499, ENCODER_STEPS - 3]):
        send(second, EV_ABS, value)
    assert encoder.read(0) == [(n * S + 5000, count) for n, count in enumerate([0, 1, 501, 500, -2])]
    encoder.close()


def test_a_relative_axis_is_a_fault_that_gives_the_overlay(device):
    path, send = device
    encoder = Encoder(str(path))
    send(1, EV_REL, 1)
    assert encoder.read(0) == []
    assert "dtoverlay=rotary-encoder" in encoder.fault
    encoder.close()


def test_a_missing_device_is_a_fault_until_it_appears(device):
    path, send = device
    beam = Beam(f"{path}-link")
    assert beam.read(0) == []
    assert "No such file" in beam.fault
    path.with_name("event0-link").symlink_to(path)
    send(1, EV_KEY, 1)
    send(2, EV_KEY, 0)
    assert beam.read(S // 2) == []
    assert (beam.read(S), beam.fault) == ([(S + 5000, True), (2 * S + 5000, False)], "")
    beam.close()
