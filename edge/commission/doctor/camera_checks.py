"""Checks of what the camera gives, and of whether that is enough at the line's speed."""

import contextlib
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import cv2
import numpy as np

from edge.board import Face
from edge.commission.doctor.finding import Finding, at_least, at_most
from edge.commission.timing import PASSING, correction_seconds, step_seconds
from edge.commission.watch import watch
from edge.node.loaded_recipes import LoadedRecipes
from edge.node.settings import NodeSettings
from edge.scan.belt import make_belt
from edge.scan.board_finder import CLEAR_BELT_MM
from edge.scan.checks.frames import FrameClock
from edge.scan.optics.calibration import CLIPPED_LEVEL, OLD_TONE_CURVE
from edge.scan.optics.correction import Optics
from edge.scan.optics.drift import find_drift, measure_tag
from edge.scan.sensors import Sensors
from edge.scan.settings import BeltSettings, CameraSettings
from edge.vision.evidence import PIXEL_MM
from edge.vision.warm_up import plain_board

# The kernel reads the pins in a thread, and loses counts if it waits for longer than one count lasts.
_MAX_COUNTS_PER_S = 2500
_DELIVERY_S = 0.1  # from a result to its acknowledgement
_BLACK_LEVEL = 10
# Where each measure becomes a warning, and a fault.
_FRAME_RATE_SHARES = 0.97, 0.8
_FRAME_AGES_MS = 150, 300
_CLIPPED_SHARES = 0.02, 0.2
_FRAMES_A_POINT = 2, 1.1
_SPEED_MARGINS = 2, 1.2
_DEADLINE_MARGINS = 1.5, 1


class CameraSample(NamedTuple):
    findings: list[Finding]
    pixels: dict[Face, np.ndarray]  # of each camera that gave a frame
    cores: float  # that it took to read and decode the frames


class Timing(NamedTuple):
    finding: Finding
    cores: float
    result_mm: float  # how far the belt runs from a trailing end at the top camera until this camera's result


def of_face(face: Face, settings: NodeSettings, findings: Iterable[Finding]) -> Iterator[Finding]:
    """On a node with several cameras, each finding names its own."""
    return (each._replace(seen=f"{face}: {each.seen}") if settings.other_cameras else each for each in findings)


def check_devices(settings: NodeSettings, belt: BeltSettings, seconds: float) -> CameraSample:
    """All cameras run at once, as they will at work."""
    times_ns: dict[Face, list[int]] = defaultdict(list)
    ages_ns: dict[Face, list[int]] = defaultdict(list)
    positions_mm, pixels = [], {}
    with contextlib.closing(Sensors(settings.camera, belt, others=settings.other_cameras)) as sensors:
        began_s, began_cpu_s = time.monotonic(), time.process_time()
        for sensed in watch(sensors, seconds):
            positions_mm += [position_mm for _, position_mm in sensed.positions]
            for face, own in sensed.by_camera.items():
                times_ns[face] += [frame.time_ns for frame in own.frames]
                ages_ns[face] += [time.monotonic_ns() - frame.time_ns for frame in own.frames]
                if own.frames:
                    pixels[face] = own.frames[-1].pixels
        cores = (time.process_time() - began_cpu_s) / (time.monotonic() - began_s)
    findings = []
    if sensed.belt_fault:
        findings.append(Finding("FAULT", "belt", sensed.belt_fault))
    elif belt.source == "encoder":
        moved_mm = positions_mm[-1] - positions_mm[0]
        advice = "Run the belt forward during this check. If it did: "
        advice += "change the sign of mm_per_count." if moved_mm else "check the encoder's wiring and its wheel."
        findings.append(
            Finding("ok" if moved_mm > 0 else "warning", "belt", f"the encoder ran {moved_mm:.0f} mm", advice)
        )
    for face, camera in settings.cameras.items():
        if (fault := sensed.by_camera[face].camera_fault) and not (camera.is_recording and face in pixels):
            found = [Finding("FAULT", "camera", fault)]
        elif face not in pixels:
            found = [Finding("FAULT", "camera", "no frame came", "A triggered camera needs pulses: run the belt.")]
        else:
            found = [Finding("ok", "camera", "{} gives {}x{}".format(camera.source, *pixels[face].shape[1::-1]))]
            found += (Finding("warning", "camera", *note) for note in sensors.camera_notes(face))
            found += _check_frames(camera, times_ns[face], ages_ns[face])
        findings += of_face(face, settings, found)
    return CameraSample(findings, pixels, cores)


def _check_frames(camera: CameraSettings, times_ns: list[int], ages_ns: list[int]) -> Iterator[Finding]:
    if len(times_ns) > 1 and not camera.external_trigger:
        clock = FrameClock(camera.period_ns)
        lost = sum(clock.steady(time_ns)[1] for time_ns in times_ns)
        rate = (len(times_ns) - 1) * 1e9 / (times_ns[-1] - times_ns[0])
        seen = f"{rate:.1f} of {camera.frames_per_s:g} frames/s; {lost} lost or damaged"
        advice = "A long cable, a hub or a busy processor loses frames. Mend that, or lower size_px."
        yield Finding(at_least(rate / camera.frames_per_s, *_FRAME_RATE_SHARES), "frame rate", seen, advice)
    age_ms = float(np.median(ages_ns)) / 1e6
    level = at_most(age_ms, *_FRAME_AGES_MS)
    advice = "The driver buffers frames, or decoding is too slow. Lower size_px or frames_per_s."
    if age_ms < 0:
        level, advice = "warning", "The driver's stamps are too late. Run `sawline calibrate latency`."
    yield Finding(level, "frame age", f"{age_ms:.0f} ms on arrival", advice)


def check_picture(pixels: np.ndarray, optics: Optics, camera: CameraSettings) -> Iterator[Finding]:
    clipped = float((pixels.max(axis=2) > CLIPPED_LEVEL).mean())
    advice = "Glare or overexposure. Light the wood from a low angle, or lower exposure_us and calibrate again."
    yield Finding(at_most(clipped, *_CLIPPED_SHARES), "exposure", f"{clipped:.0%} of the picture is burnt out", advice)
    if cv2.blur(pixels, (5, 5)).max() < _BLACK_LEVEL:
        yield Finding("FAULT", "exposure", "the picture is black", "Switch the lamp on, and take the lens cap off.")
    calibration = optics.calibration
    if calibration is None:
        advice = "Thickness then changes sizes, and no drift is noticed. See `sawline calibrate`."
        yield Finding("warning", "calibration", "there is none", advice)
    elif calibration.has_old_tone_curve(camera):
        yield Finding("warning", "calibration", OLD_TONE_CURVE)
    elif not (calibration.tag and calibration.tag_px):
        yield Finding("warning", "calibration", "lamp and focus are not watched", "Calibrate again with --tag.")
    else:
        drift = find_drift(measure_tag(pixels, calibration.tag_px), calibration.tag)
        yield from (Finding("warning", part, cause) for part, cause in drift.items())
        if not drift:
            yield Finding(
                "ok", "calibration", f"{calibration.error_mm:.2f} mm of error; lamp and focus are as they were"
            )


def check_scale(loaded: LoadedRecipes, face: Face) -> Iterator[Finding]:
    across, along = loaded.optics[face].mm_per_px
    for recipe in loaded.recipes if loaded.settings.view == "face" else ():
        most_across, most_along = recipe.coarsest_mm_per_px
        seen = f"{across:.2f} x {along:.2f} mm a pixel; {recipe.name} allows {most_across:g} x {most_along:g}"
        advice = "Every board would be refused. Raise size_px, lower the camera or fit a longer lens."
        yield Finding(at_most(max(across / most_across, along / most_along), 1, 1), "scale", seen, advice)


def check_motion(camera: CameraSettings, speed: float, view_mm: float) -> Iterator[Finding]:
    blur_mm = speed * camera.exposure_us / 1e6
    advice = f"Small defects smear. Add light, and set exposure_us to {PIXEL_MM[1] / speed * 1e6:.0f} or less."
    yield Finding(
        at_most(blur_mm, PIXEL_MM[1], 2 * PIXEL_MM[1]), "motion blur", f"{blur_mm:.2f} mm at {speed:g} mm/s", advice
    )
    if camera.mode == "trigger":
        return
    views = view_mm * camera.frames_per_s / speed
    advice = f"Below 2, one lost frame costs a board. Set frames_per_s to {np.ceil(2 * speed / view_mm):.0f} or more."
    yield Finding(
        at_least(views, *_FRAMES_A_POINT), "overlap", f"each point is in {views:.1f} frames of {view_mm:.0f} mm", advice
    )


def check_encoder(belt: BeltSettings) -> Iterator[Finding]:
    speed = belt.speed_mm_s
    if belt.source == "encoder" and belt.mm_per_count and speed / abs(belt.mm_per_count) > _MAX_COUNTS_PER_S:
        advice = "Lost counts make boards too short. Use an encoder with fewer pulses a turn, or a larger wheel."
        yield Finding("warning", "belt", f"{speed / abs(belt.mm_per_count):.0f} counts a second", advice)


def check_speed(loaded: LoadedRecipes, face: Face, pixels: np.ndarray) -> Timing:
    """Time the slowest recipe on the longest board, and the correction of its rows."""
    settings, optics, thickness_mm = loaded.settings, loaded.optics[face], loaded.height_mm(face)
    camera = settings.cameras[face]
    speed, length_mm = settings.belt.speed_mm_s, settings.belt.longest_board_mm
    correcting_s, width_px = correction_seconds(optics, pixels, thickness_mm, length_mm)
    board = plain_board(optics.mm_per_px, width_px, length_mm)
    steps = max(
        (step_seconds(each[face], board, repeats=3) for each in loaded.inspectors), key=lambda s: sum(s.values())
    )
    margin = length_mm / speed / (sum(steps.values()) + correcting_s)
    advice = "Boards will come late. Lower size_px, set threads = 2, look for fewer kinds, or use a Pi 5."
    fast_enough = Finding(
        at_least(margin, *_SPEED_MARGINS), "speed", f"inspection is {margin:.1f} times as fast as the belt", advice
    )
    waits_s = (make_belt(settings.belt).delay_ns + 2 * camera.period_ns) / 1e9 + _DELIVERY_S
    needed_mm = max(camera.offset_mm, 0) + CLEAR_BELT_MM + speed * (waits_s + sum(steps.values()) - steps[PASSING])
    return Timing(fast_enough, 1 / margin, needed_mm)


def check_deadline(deadline_mm: float, result_mm: float) -> Finding:
    seen = f"a result needs about {result_mm:.0f} of the {deadline_mm:g} mm allowed"
    advice = "Move the camera further from the saw and raise deadline_mm, or read the encoder on the node."
    return Finding(at_least(deadline_mm / result_mm, *_DEADLINE_MARGINS), "deadline", seen, advice)
