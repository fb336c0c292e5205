"""Checks that the USB buses and the cores can carry all of a node's cameras at once."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from edge.board import Face
from edge.commission.doctor.finding import Finding, at_most
from edge.cores import usable_cores
from edge.scan.settings import CameraSettings

_BYTES_A_PIXEL = 2  # YUYV
_PERIODIC_SHARE = 0.8  # of a bus's rate, which is all that cameras can reserve
# One USB 2 camera can reserve this much. If it needs more it sends JPEG, and most still reserve all of it.
_MOST_ON_USB_2_MB_S, _USB_2_MBIT_S = 24.6, 480
_BUS_SHARES, _CORE_SHARES = (0.8, 1.1), (0.5, 0.85)  # a warning, and a fault


class _Bus(NamedTuple):
    number: int
    mbit_s: float


def check_buses(cameras: Mapping[Face, CameraSettings], root: Path) -> Iterator[Finding]:
    needs_mb_s: dict[_Bus, dict[Face, float]] = defaultdict(dict)
    for face, camera in cameras.items():
        if not camera.is_csi and not camera.is_recording and (bus := _bus_of(camera.source, root)):
            mb_s = camera.size_px[0] * camera.size_px[1] * _BYTES_A_PIXEL * camera.frames_per_s / 1e6
            needs_mb_s[bus][face] = min(mb_s, _MOST_ON_USB_2_MB_S) if bus.mbit_s <= _USB_2_MBIT_S else mb_s
    for bus, needs in needs_mb_s.items():
        needed, room = sum(needs.values()), _PERIODIC_SHARE * bus.mbit_s / 8
        seen = f"bus {bus.number} ({', '.join(needs)}) needs {needed:.0f} of {room:.0f} MB/s"
        advice = "Move a camera to a port on another bus, use USB 3 or a ribbon, or lower size_px or frames_per_s."
        yield Finding(at_most(needed / room, *_BUS_SHARES), "USB", seen, advice)


def check_cores(needed: float) -> Finding:
    cores = usable_cores()
    advice = "Lower size_px or the belt's speed, or give some faces to a second node."
    seen = f"the cameras need {needed:.2f} of {cores} at the belt's speed"
    return Finding(at_most(needed / cores, *_CORE_SHARES), "cores", seen, advice)


def _bus_of(source: str, root: Path) -> _Bus | None:
    """None for a camera that is not plugged in, or is not on USB."""
    name = (root / source.removeprefix("/")).resolve().name
    device = (root / "sys/class/video4linux" / name / "device").resolve().parent
    try:
        return _Bus(int((device / "busnum").read_text()), float((device / "speed").read_text()))
    except (OSError, ValueError):
        return None
