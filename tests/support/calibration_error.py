"""What is left of a rendered camera's faults after calibration. Shared by the tests and the benchmark."""

import functools

import cv2
import numpy as np

from edge.commission.calibrate.camera import NamedPicture, flat_field
from edge.images import read_image, read_mask
from edge.labels.scoring import score_picture
from edge.scan.events import Ended, Sensed
from edge.scan.next_board import Thickness
from edge.scan.optics.calibration import Calibration, Lens
from edge.scan.optics.correction import CalibratedOptics
from edge.scan.scanner import Scanner
from edge.scan.settings import BeltSettings, CameraSettings
from firmware_io.cameras.frame import Frame
from tests.support.lens_rig import RenderedCamera
from tests.support.scan_rig import Keeper
from tests.support.tone_curve import through_curve

THICKNESSES_MM = (19, 38, 50, 75)
VSB_SCALE = (0.2746, 0.6857)
_VSB_KINDS = "sound_knot dead_knot cracked_knot crack resin pith quartzity knot_hole blue_stain overgrown"
_TEXEL_MM = 0.2
_WOOD, _KNOT = (120, 170, 210), (40, 60, 110)


def carry(camera, calibration, boards, inspector, gap_mm=100):
    """Run boards (picture, scale, thickness) at 2 m/s under the camera, and give each `Ended`."""
    settings, starts_mm = CameraSettings(frames_per_s=40), [300.0]
    for picture, scale, _ in boards:
        starts_mm.append(starts_mm[-1] + len(picture) * scale[1] + gap_mm)
    placed = list(zip(starts_mm, starts_mm[1:], boards, strict=False))

    scanner, events = Scanner(settings, BeltSettings(), CalibratedOptics(calibration), inspector), []
    scanner.next_board.announced = tuple(Thickness(next_mm - gap_mm, board[2]) for _, next_mm, board in placed)
    for number in range(round(starts_mm[-1] / 50) + 2):
        now_ns, position_mm = number * settings.period_ns, number * 50.0
        near = [each for each in placed if each[0] - 200 < position_mm < each[1] + 200] or placed[:1]
        views = [
            camera.see(picture, scale, (-picture.shape[1] * scale[0] / 2, start_mm - position_mm), thickness_mm)
            for start_mm, _, (picture, scale, thickness_mm) in near
        ]
        events += scanner.advance(Sensed([Frame(np.max(views, axis=0), now_ns)], [(now_ns, position_mm)]), now_ns)
    return [event for event in events if isinstance(event, Ended)]


def knot_errors(camera, calibration):
    """For each thickness, the worst error in a knot's place, in mm, and in its size, as a share.

    The knots are discs of 10 to 40 mm, all over a board 200 mm wide, measured in the stitched picture.
    """
    knots = [(x, 40 + 55 * row, 10 + 10 * ((row + x) % 4)) for row in range(6) for x in (25, 74, 127, 176)]
    board = np.full((round(360 / _TEXEL_MM), round(200 / _TEXEL_MM), 3), _WOOD, np.uint8)
    y_mm, x_mm = (np.indices(board.shape[:2], np.float32) + 0.5) * _TEXEL_MM
    for x, y, size in knots:
        board[(x_mm - x) ** 2 + (y_mm - y) ** 2 < size**2 / 4] = _KNOT
    board = cv2.blur(board, (3, 3))  # A sensor's pixel gathers light from an area.
    keeper, scale = Keeper(), np.array(calibration.mm_per_px)
    ended = carry(camera, calibration, [(board, (_TEXEL_MM, _TEXEL_MM), t) for t in THICKNESSES_MM], keeper)
    errors = {}
    for number, (each, picture) in enumerate(zip(ended, keeper.pictures, strict=True)):
        dark = cv2.inRange(picture[:, :, 2], 0, (_WOOD[2] + _KNOT[2]) // 2)
        _, _, stats, middles = cv2.connectedComponentsWithStats(dark)
        is_knot = (stats[:, 2] < 50 / scale[0]) & (stats[:, 4] > 100)
        start_mm = 300 + number * (len(board) * _TEXEL_MM + 100)
        corner_mm = camera.middle_mm() + np.array([100 - picture.shape[1] // 2 * scale[0], each.top_mm - start_mm])
        # A knot's size is its width across the board, as in grading. Pixels on its rim count by how dark they are.
        cover = (_WOOD[2] - picture[:, :, 2].astype(float)) / (_WOOD[2] - _KNOT[2])
        widths = [cover[y : y + h, x - 3 : x + w + 3].sum(axis=1).max() for x, y, w, h, _ in stats[is_knot]]
        found_mm, sizes_mm = (middles[is_knot] + 0.5) * scale + corner_mm, np.array(widths) * scale[0]
        apart_mm = np.linalg.norm(found_mm - np.array(knots)[:, None, :2], axis=2)
        sizes = sizes_mm[apart_mm.argmin(axis=1)] / np.array(knots)[:, 2]
        errors[each.thickness_mm] = apart_mm.min(axis=1).max(), np.abs(sizes - 1).max()
    return errors


@functools.cache
def _bad_light(size_px):
    """The rendered camera's vignetting and cast, and optics calibrated under them behind a perfect lens."""
    camera = RenderedCamera(size_px)
    centre_px = tuple(side // 2 - 0.5 for side in size_px)
    lens = Lens(tuple(500 / mm for mm in VSB_SCALE), centre_px, (0, 0), (0, 0, 0), (0, 0, 500))
    gains = flat_field([NamedPicture("white", camera.see_white())], CameraSettings(), 0, 0)
    found = Calibration(
        version=1, travel="down", size_px=size_px, lens=lens, mm_per_px=VSB_SCALE, error_mm=0, gains=gains
    )
    return camera.light, CalibratedOptics(found)


def f1_under_bad_light(split, inspector):
    """Mean F1 of real frames: clean, under vignetting and a cast, and corrected."""

    def versions(clean):
        light, optics = _bad_light(clean.shape[1::-1])
        dim, half = (clean * light + 0.5).astype(np.uint8), len(clean) // 2
        return {"clean": clean, "uncorrected": dim, "corrected": optics.rows(dim, -half, len(dim) - half, 0)}

    return mean_f1(split, inspector, versions)


def f1_under_tone_curve(split, inspector):
    return mean_f1(split, inspector, lambda clean: {"clean": clean, "through the curve": through_curve(clean)})


def mean_f1(split, inspector, versions):
    """For each named version that `versions` makes of a frame."""
    totals = {}
    for path in sorted((split / "images").iterdir()):
        clean, mask = read_image(path), read_mask(split / "masks" / f"{path.stem}.png")
        labels = {name: mask == value for value, name in enumerate(_VSB_KINDS.split(), 1)}
        for name, frame in versions(clean).items():
            total = totals.setdefault(name, {})
            found = inspector.inspect(frame)
            for row, tally in score_picture(found.defects, labels, VSB_SCALE, found.looked_for).items():
                total[row] = total[row] + tally if row in total else tally
    rows = ("crack", "pith", "knot", "dead_knot", "resin")
    return {name: np.mean([total[row].f1 for row in rows]) for name, total in totals.items()}
