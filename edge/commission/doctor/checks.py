"""Runs every check of a node that can be run, going on past those that fail."""

from collections.abc import Generator, Iterator
from pathlib import Path

import numpy as np

from edge.commission.doctor import camera_checks, load_checks, machine_checks, page_checks, system_checks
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
        sample = camera_checks.CameraSample([], {}, 0.0) if busy else (yield from _devices(settings, seconds))
        yield from load_checks.check_buses(settings.cameras, root)
        yield from _inspection(settings, sample)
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
    yield from page_checks.check_page(settings)
    yield system_checks.check_disk(Path(settings.state), settings.journal.limit_mb)
    yield from system_checks.check_heat(root)


def _devices(settings: NodeSettings, seconds: float) -> Generator[Finding, None, camera_checks.CameraSample]:
    belt = settings.belt
    try:
        check_belt(settings.camera, belt)
    except InputError as error:
        belt = NO_BELT
        yield Finding("FAULT", "belt", str(error))
    sample = camera_checks.check_devices(settings, belt, seconds)
    yield from sample.findings
    return sample


def _inspection(settings: NodeSettings, sample: camera_checks.CameraSample) -> Iterator[Finding]:
    loaded = LoadedRecipes(settings, load_recipes(settings))
    loaded.warm_up()
    yield Finding("ok", "tables", ", ".join(f"{recipe.name} {recipe.version}" for recipe in loaded.recipes))
    speed_mm_s, stitches, cores = settings.belt.speed_mm_s, settings.camera.mode == "stitch", sample.cores
    result_mm = 0.0
    for face, camera in settings.cameras.items():
        optics, found = loaded.optics[face], list(camera_checks.check_scale(loaded, face))
        frame = sample.pixels.get(face, np.zeros((*camera.view_px[::-1], 3), np.uint8))
        view_mm = optics.height(frame, loaded.height_mm(face)) * optics.mm_per_px[1]
        if face in sample.pixels:
            found += camera_checks.check_picture(frame, optics, camera)
        if speed_mm_s:
            found += camera_checks.check_motion(camera, speed_mm_s, view_mm)
        if speed_mm_s and stitches:
            timing = camera_checks.check_speed(loaded, face, frame)
            found, cores, result_mm = [*found, timing.finding], cores + timing.cores, max(result_mm, timing.result_mm)
        yield from camera_checks.of_face(face, settings, found)
    if speed_mm_s and stitches:
        yield from () if settings.alone else [camera_checks.check_deadline(settings.deadline_mm, result_mm)]
        yield from machine_checks.check_outputs(settings, settings.belt.longest_board_mm, result_mm)
        yield from camera_checks.check_encoder(settings.belt)
        yield from [load_checks.check_cores(cores)] if settings.other_cameras else ()
    elif stitches:
        advice = "Give the line's highest speed as speed_mm_s under [belt]."
        yield Finding("warning", "speed", "blur, overlap and speed margin were not checked", advice)
