import os
import shutil
import socket
import threading
import time

import cv2
import msgspec
import pytest
from msgspec.structs import replace

from edge.cli import main
from edge.commission.doctor import camera_checks, system_checks
from edge.commission.doctor.checks import run_checks
from edge.commission.watch import NO_BELT
from edge.machines.settings import GateSettings, OutputSettings, SwitchSettings
from edge.node.settings import NodeSettings, load_settings
from edge.scan.settings import BeltSettings, CameraSettings
from firmware_io.serial_link import PortSettings
from tests.support.fake_usb import UsbPort
from tests.support.scan_rig import plank

PI_4, PI_5 = "Raspberry Pi 4 Model B Rev 1.4\0", "Raspberry Pi 5 Model B Rev 1.0\0"


def put(root, path, text):
    (root / path).parent.mkdir(parents=True, exist_ok=True)
    (root / path).write_text(text)


@pytest.fixture
def pty():
    far, near = os.openpty()
    yield far, os.ttyname(near)
    os.close(far)
    os.close(near)


@pytest.fixture
def node(tmp_path, camera, calibration, pty):
    """Writes a sound node's settings, with changes."""
    (tmp_path / "frames").mkdir()
    for number in range(6):
        cv2.imwrite(str(tmp_path / f"frames/{number}.bmp"), camera.see_tag())
    (tmp_path / "calibration.json").write_bytes(msgspec.json.encode(calibration))

    def write(**changes):
        lines = {"format": 1, "stage": '"dry"', "controller.port": f'"{pty[1]}"', "journal.limit_mb": 1}
        lines |= {"page.port": 0, "camera.source": '"frames"', "camera.calibration": '"calibration.json"'}
        lines |= {"belt.source": '"speed"', "belt.speed_mm_s": 2000, "belt.longest_board_mm": 1000}
        lines |= {key.replace("__", "."): value for key, value in changes.items()}
        put(tmp_path, "node.toml", "\n".join(f"{key} = {value}" for key, value in lines.items()))
        return tmp_path / "node.toml"

    return write


def troubles(path):
    """By part, leaving out what depends on how busy the machine is, or on a peer."""
    findings = list(run_checks(load_settings(path), 0.1, path.parent))
    unsteady = {"speed", "deadline", "frame age", "controller", "temperature"}
    return {f.part: f.level for f in findings if f.level != "ok" and f.part not in unsteady}


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, {}),
        ({"camera__exposure_us": 500}, {"motion blur": "warning"}),
        ({"camera__exposure_us": 5000}, {"motion blur": "FAULT"}),
        ({"camera__frames_per_s": 15}, {"overlap": "warning"}),
        ({"camera__frames_per_s": 9}, {"overlap": "FAULT"}),
        ({"camera__calibration": '""', "camera__mm_per_px": 1.2}, {"scale": "FAULT", "calibration": "warning"}),
        ({"camera__calibration": '"gone.json"'}, {"settings": "FAULT"}),
        ({"recipes": '["gone.toml"]'}, {"settings": "FAULT"}),
        ({"camera__source": '"csi"'}, {"camera": "FAULT"}),
        ({"belt__source": '"encoder"'}, {"belt": "FAULT"}),
        (
            {"belt__source": '"encoder"', "belt__encoder": '"no-such-device"', "belt__mm_per_count": 1},
            {"belt": "FAULT"},
        ),
        ({"journal__limit_mb": 10_000_000}, {"disk": "warning"}),
    ],
)
def test_each_fault_is_found_alone(node, changes, expected):
    assert troubles(node(**changes)) == expected


def test_lost_frames_and_a_dim_lamp(node, tmp_path):
    for path in (tmp_path / "frames").iterdir():
        cv2.imwrite(str(path), cv2.imread(str(path)) // 2)
    put(tmp_path, "frames/1.bmp", "")
    put(tmp_path, "frames/2.bmp", "")
    assert troubles(node()) == {"frame rate": "FAULT", "lamp": "warning"}


def test_an_encoder_that_counts_too_fast_for_the_kernel_is_told_to_have_fewer_pulses(node):
    for mm_per_count, count in ((0.5, 1), (1.0, 0)):
        settings = load_settings(node(belt__source='"encoder"', belt__mm_per_count=mm_per_count))
        advice = [f.advice for f in camera_checks.check_encoder(settings.belt)]
        assert len(advice) == count and all("fewer pulses" in each for each in advice)


def test_a_usb_camera_that_lacks_a_control_and_stamps_late_gets_warnings(monkeypatch):
    port = UsbPort()
    monkeypatch.setattr(cv2, "VideoCapture", port.open)
    del port.controls[cv2.CAP_PROP_WB_TEMPERATURE]
    port.expose(plank(300), time.monotonic_ns() + 4 * 10**9)
    camera = CameraSettings(source="/dev/video0", size_px=(96, 320), usb_gain=1, usb_focus=1)
    findings = camera_checks.check_devices(
        NodeSettings(stage="dry", camera=camera, belt=BeltSettings()), NO_BELT, 0
    ).findings
    port.plugged = False
    assert (findings[-1].part, findings[-1].level) == ("frame age", "warning")
    assert [(f.level, f.seen) for f in findings if f.part == "camera"] == [
        ("ok", "/dev/video0 gives 96x320"),
        ("warning", "it has no control for white_balance_k"),
    ]


def test_a_slow_machine_and_a_short_deadline(node, monkeypatch):
    monkeypatch.setattr(camera_checks, "step_seconds", lambda *_, **__: {camera_checks.PASSING: 0.4, "after": 0.2})
    findings = {f.part: f.level for f in run_checks(load_settings(node(deadline_mm=500)), 0.1)}
    assert (findings["speed"], findings["deadline"]) == ("FAULT", "FAULT")


def test_a_node_on_its_own_has_no_deadline_but_its_outputs_need_room(node):
    gate = GateSettings(bin=1, pin=24, at_mm=1100, aim="trailing")
    alone = replace(load_settings(node()), controller=None, marker=OutputSettings(pin=23, at_mm=1100), gates=(gate,))
    findings = {f.part: f.level for f in run_checks(replace(alone, switches=SwitchSettings(chip="none")), 0.1)}
    assert (findings.get("deadline"), findings["marker"], findings["gate 1"]) == (None, "warning", "ok")


def test_a_port_that_something_else_listens_on(node):
    with socket.create_server(("127.0.0.1", 0)) as other:
        settings = node(page__port=other.getsockname()[1])
        assert troubles(settings) == {"page": "FAULT"}
    assert troubles(settings) == {}


def test_a_running_service_keeps_its_camera_and_ports(node, tmp_path):
    (tmp_path / "run/systemd/units").mkdir(parents=True)
    (tmp_path / "run/systemd/units/invocation:sawline.service").symlink_to("0123")
    shutil.rmtree(tmp_path / "frames")
    assert troubles(node()) == {"service": "warning"}


def test_the_command_prints_the_next_step_and_exits_1_on_a_fault(node, capsys):
    assert main(["doctor", str(node(camera__exposure_us=5000)), "--seconds", "0.1"]) == 1
    assert "set exposure_us to 343 or less" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("model", "serial0", "cmdline", "port", "expected"),
    [
        (PI_5, "ttyAMA10", "console=tty1", {"port": "/dev/serial0"}, ["debug connector"]),
        (PI_5, "ttyAMA10", "console=ttyAMA10,115200", {"port": "/dev/ttyAMA0", "parity": "even"}, []),
        (PI_4, "ttyS0", "console=tty1", {"port": "/dev/serial0", "parity": "even"}, ["no parity"]),
        (PI_4, "ttyS0", "console=tty1", {"port": "/dev/serial0"}, []),
        (PI_4, "ttyAMA0", "quiet console=serial0,115200 console=tty1", {"port": "/dev/ttyAMA0"}, ["console"]),
        (PI_4, "ttyS0", "console=ttyS0,115200", {"port": "/dev/serial0", "parity": "odd"}, ["no parity", "console"]),
        (PI_5, "ttyAMA10", "", {"port": "/dev/ttyUSB0"}, ["after an unplug"]),
    ],
)
def test_field_fault_10_a_port_that_opens_but_is_the_wrong_one(tmp_path, model, serial0, cmdline, port, expected):
    put(tmp_path, "proc/device-tree/model", model)
    put(tmp_path, "proc/cmdline", cmdline)
    put(tmp_path, f"dev/{serial0}", "")
    (tmp_path / "dev/serial0").symlink_to(serial0)
    findings = list(system_checks.check_port_name("controller", PortSettings(**port), tmp_path))
    assert all(f.seen.endswith(end) and f.advice for f, end in zip(findings, expected, strict=True))


def test_field_fault_10_a_mute_peer_never_shows_as_connected(pty, tmp_path):
    port, done = PortSettings(port=pty[1]), threading.Event()
    assert system_checks.check_port("controller", port, 0.1).level == "warning"
    assert system_checks.check_port("controller", PortSettings(port=str(tmp_path / "none")), 0.1).level == "FAULT"

    def heartbeat():
        while not done.wait(0.02):
            os.write(pty[0], b"beat\r\n")

    (peer := threading.Thread(target=heartbeat)).start()
    found = system_checks.check_port("controller", port, 10)
    done.set()
    peer.join()
    assert found.level == "ok"


@pytest.mark.parametrize(("degrees", "level"), [(55, "ok"), (74, "warning"), (84, "FAULT")])
def test_temperature_and_supply(tmp_path, degrees, level):
    put(tmp_path, "sys/class/thermal/thermal_zone0/temp", f"{degrees}000\n")
    put(tmp_path, "sys/class/hwmon/hwmon1/name", "rpi_volt\n")
    put(tmp_path, "sys/class/hwmon/hwmon1/in0_lcrit_alarm", "1\n")
    assert [(f.part, f.level) for f in system_checks.check_heat(tmp_path)] == [
        ("temperature", level),
        ("power", "FAULT"),
    ]
