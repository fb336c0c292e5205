"""Checks of ports, disk and temperature. `root` is the file system's, so that a test can give its own."""

import contextlib
import os
import re
import shutil
import socket
import time
from collections.abc import Iterator
from pathlib import Path

from edge.commission.doctor.finding import Finding, at_least, at_most
from firmware_io.serial_link import Link, PortSettings

_POLL_S = 0.02
_MIN_FREE_MB = 20
_WARM_C, _HOT_C = 70, 80


def service_runs(root: Path) -> bool:
    return (root / "run/systemd/units/invocation:sawline.service").is_symlink()


def check_port_name(part: str, port: PortSettings, root: Path) -> Iterator[Finding]:
    """A wrong port opens without an error, so only its name can show the mistake."""
    if not port.port.startswith("/dev/"):
        return
    device = _device(root, port.port.removeprefix("/dev/"))
    model = _read(root / "proc/device-tree/model")
    if device == "ttyAMA10" and re.search(r"Pi (Compute Module )?5", model):
        advice = "For pins 8 and 10, add dtoverlay=uart0-pi5 to config.txt and name /dev/ttyAMA0."
        yield Finding("warning", part, f"{port.port} is ttyAMA10, the Pi 5's debug connector", advice)
    if device == "ttyS0" and "Raspberry Pi" in model and port.parity != "none":
        advice = "Add dtoverlay=disable-bt to config.txt and name /dev/ttyAMA0, or use a USB adapter."
        yield Finding("FAULT", part, f"{port.port} is the mini UART, which has no parity", advice)
    if device in (_device(root, name) for name in re.findall(r"\bconsole=(\w+)", _read(root / "proc/cmdline"))):
        advice = "Boot text would reach the controller. Turn the serial login off in raspi-config, and reboot."
        yield Finding("FAULT", part, f"{port.port} carries the Linux console", advice)
    if re.fullmatch(r"/dev/tty(USB|ACM)\d+", port.port):
        advice = "Name the adapter by its link in /dev/serial/by-id."
        yield Finding("warning", part, f"{port.port} can get another number after an unplug", advice)


def check_port(part: str, port: PortSettings, seconds: float) -> Finding:
    """Only listens: the port may be on a bus with a saw."""
    heard, end_s = b"", time.monotonic() + seconds
    with contextlib.closing(Link(port)) as link:
        while not heard and not link.problem and (now_s := time.monotonic()) < end_s:
            time.sleep(_POLL_S)
            heard = link.read(now_s)
    if link.problem:
        return Finding(
            "FAULT", part, link.problem, "Check the name, the cable and the `dialout` group; stop other users."
        )
    if heard:
        return Finding("ok", part, f"{port.port} opens, and bytes arrive")
    advice = "Start its heartbeat. If that runs, check the wiring (A and B swapped?) and that this is the right port."
    return Finding("warning", part, f"{port.port} opens, but nothing was heard in {seconds:g} s", advice)


def check_address(part: str, host: str, port: int) -> Finding:
    """Whether the node will be able to listen there."""
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except OSError as error:
        advice = "Give one of this node's own addresses, and a free port. Below port 1024, run the doctor with sudo."
        return Finding("FAULT", part, f"cannot listen on {host} port {port}: {error.strerror}", advice)
    return Finding("ok", part, f"can listen on {host} port {port}")


def check_disk(folder: Path, limit_mb: float) -> Finding:
    there = next(path for path in (folder, *folder.parents) if path.exists())
    if not os.access(there, os.W_OK) or not there.is_dir():
        advice = "Run the doctor with sudo. If it stays so, the card may have gone read-only: replace it."
        return Finding("FAULT", "disk", f"{folder} cannot be written", advice)
    used_mb = sum(file.stat().st_size for file in folder.glob("journal*")) / 1e6
    free_mb = shutil.disk_usage(there).free / 1e6
    level = at_least(free_mb, limit_mb - used_mb, min(_MIN_FREE_MB, limit_mb - used_mb))
    seen = f"{free_mb:.0f} MB free for {folder}; the journal holds {used_mb:.0f} of {limit_mb:.0f} MB"
    return Finding(level, "disk", seen, "Boards will be cut but not recorded. Free space, or lower [journal] limit_mb.")


def check_heat(root: Path) -> Iterator[Finding]:
    if millidegrees := _read(root / "sys/class/thermal/thermal_zone0/temp"):
        degrees = int(millidegrees) / 1000
        advice = "A Pi slows down from 80 C, and it will be hotter at work. Fit a cooler, and clear its air path."
        yield Finding(at_most(degrees, _WARM_C, _HOT_C), "temperature", f"{degrees:.0f} C", advice)
    else:
        yield Finding("warning", "temperature", "this machine gives no reading", "On a Pi, check that /sys is mounted.")
    for sensor in (root / "sys/class/hwmon").glob("*"):
        if _read(sensor / "name") == "rpi_volt" and _read(sensor / "in0_lcrit_alarm") == "1":
            yield Finding("FAULT", "power", "the supply's voltage is low", "Use a 5 A supply and a short, thick cable.")


def _device(root: Path, name: str) -> str:
    return (root / "dev" / name).resolve().name


def _read(path: Path) -> str:
    try:
        return path.read_text().strip()
    except OSError:
        return ""
