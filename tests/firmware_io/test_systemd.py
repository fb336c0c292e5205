import contextlib
import os
import socket
import sys

import pytest

from firmware_io.systemd import Notifier

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="systemd is Linux's")


def heard(systemd):
    messages = []
    with contextlib.suppress(BlockingIOError):
        while True:
            messages.append(systemd.recv(4096, socket.MSG_DONTWAIT).decode())
    return messages


@pytest.fixture(params=["path", "abstract"])
def listening(request, tmp_path):
    name = str(tmp_path / "notify") if request.param == "path" else f"@sawline-test-{os.getpid()}"
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(name.replace("@", "\0"))
        yield systemd, {"NOTIFY_SOCKET": name, "WATCHDOG_USEC": "8000000"}


def test_a_status_cannot_forge_another_field(listening):
    systemd, environment = listening
    Notifier(environment).ready("recipe\nWATCHDOG=trigger")
    assert heard(systemd) == ["STATUS=recipe WATCHDOG=trigger", "READY=1"]


def test_the_watchdog_is_fed_four_times_in_its_limit(listening):
    systemd, environment = listening
    notifier = Notifier(environment, iter([0, *range(8)]).__next__)
    for _ in range(8):
        notifier.alive()
    assert heard(systemd) == ["WATCHDOG=1"] * 4


def test_a_systemd_that_does_not_read_holds_nothing_up(listening):
    systemd, environment = listening
    notifier = Notifier(environment)
    for _ in range(2000):
        notifier.stopping()
    assert 0 < len(heard(systemd)) < 2000
