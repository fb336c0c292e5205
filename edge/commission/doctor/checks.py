"""Runs every check of a node that can be run, going on past those that fail."""

from collections.abc import Generator, Iterator
from pathlib import Path

import numpy as np

from edge.commission.doctor import camera_checks, machine_checks, system_checks
from edge.commission.doctor.finding import Finding
from edge.commission.watch import NO_BELT
from edge.errors import InputError
from edge.node.loaded_recipes import LoadedRecipes
from edge.node.settings import NodeSettings, load_recipes
from edge.scan.sensors import check_belt


def run_checks(settings: NodeSettings, seconds: float, root: Path = Path("/")) -> Iterator[Finding]:
    """`seconds` is how long the camera and each port are listened to."""
    busy = system_checks.service_runs(root)
    if busy:
        advice = "To check them, run `sudo systemctl stop sawline` first, and start it again afterwards."
        yield Finding("warning", "service", "it runs, and holds the camera and ports", advice)
    try:
        pixels = None if busy else (yield from _devices(settings, seconds))
        yield from _inspection(settings, pixels)
        yield from () if busy else machine_checks.check_machines(settings)
    except InputError as error:
        yield Finding("FAULT", "settings", str(error))
    for part, port in (("controller", settings.controller), ("trimmer", settings.trimmer)):
        if port:
            yield from system_checks.check_port_name(part, port, root)
            if not busy:
                yield system_checks.check_port(part, port, seconds)
    if settings.modbus_tcp and not busy:
        yield system_checks.check_address("Modbus TCP", settings.modbus_tcp.listen, settings.modbus_tcp.port)
    if settings.page.port and not busy:
        yield system_checks.check_address("page", settings.page.host, settings.page.port)
    yield system_checks.check_disk(Path(settings.state), settings.journal.limit_mb)
    yield from system_checks.check_heat(root)


def _devices(settings: NodeSettings, seconds: float) -> Generator[Finding, None, np.ndarray | None]:
    belt = settings.belt
    try:
        check_belt(settings.camera, belt)
    except InputError as error:
        belt = NO_BELT
        yield Finding("FAULT", "belt", str(error))
    findings, pixels = camera_checks.check_devices(settings.camera, belt, seconds)
    yield from findings
    return pixels


def _inspection(settings: NodeSettings, pixels: np.ndarray | None) -> Iterator[Finding]:
    loaded = LoadedRecipes(settings, load_recipes(settings))
    loaded.warm_up()
    yield Finding("ok", "tables", ", ".join(f"{recipe.name} {recipe.version}" for recipe in loaded.recipes))
    yield from camera_checks.check_scale(loaded)
    frame = np.zeros((*settings.camera.size_px[::-1], 3), np.uint8) if pixels is None else pixels
    view_mm = loaded.optics.height(frame, settings.belt.thickness_mm) * loaded.optics.mm_per_px[1]
    if pixels is not None:
        yield from camera_checks.check_picture(pixels, loaded.optics, settings.camera)
    if settings.belt.speed_mm_s:
        yield from camera_checks.check_motion(settings, view_mm)
        if settings.camera.mode == "stitch":
            yield from camera_checks.check_speed(loaded, frame)
    elif settings.camera.mode == "stitch":
        advice = "Give the line's highest speed as speed_mm_s under [belt]."
        yield Finding("warning", "speed", "blur, overlap and speed margin were not checked", advice)
