import pytest

from edge.board import Face
from edge.commission.doctor.load_checks import check_buses, check_cores
from edge.cores import usable_cores
from edge.scan.settings import CameraSettings


def plug(root, number, bus, mbit_s):
    """A camera, as Linux shows it."""
    device = root / f"sys/devices/usb{bus}/{bus}-{number}"
    for folder in device / "interface", root / f"sys/class/video4linux/video{number}", root / "dev/v4l/by-path":
        folder.mkdir(parents=True, exist_ok=True)
    (device / "busnum").write_text(f"{bus}\n")
    (device / "speed").write_text(f"{mbit_s}\n")
    (root / f"sys/class/video4linux/video{number}/device").symlink_to(device / "interface")
    (root / f"dev/v4l/by-path/port-{number}").symlink_to(f"../../video{number}")
    return CameraSettings(source=f"/dev/v4l/by-path/port-{number}")


@pytest.mark.parametrize(
    ("ports", "levels"),
    [
        ([(1, 480), (3, 480)], ["ok", "ok"]),
        ([(1, 480)] * 2, ["warning"]),
        ([(1, 480)] * 3, ["FAULT"]),
        ([(2, 5000)] * 4, ["ok"]),
    ],
)
def test_the_cameras_on_one_bus_are_added_up(tmp_path, ports, levels):
    cameras = {face: plug(tmp_path, n, *port) for n, (face, port) in enumerate(zip(Face, ports, strict=False))}
    assert [finding.level for finding in check_buses(cameras, tmp_path)] == levels


def test_cameras_that_are_on_no_bus_are_passed_over(tmp_path):
    assert not list(check_buses({Face.TOP: CameraSettings(), Face.LEFT: CameraSettings(source="/dev/gone")}, tmp_path))


def test_the_cores_must_have_time_to_spare():
    assert [check_cores(share * usable_cores()).level for share in (0.3, 0.6, 0.9)] == ["ok", "warning", "FAULT"]
