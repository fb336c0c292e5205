"""The errors and costs between camera and inspector. Needs the real boards.

python -m tests.benchmarks.scanning ../shared/data/vsb [belt] [lens] [light] [curve] [cost]
"""

import sys
import time
from pathlib import Path

import cv2
import numpy as np
from msgspec.structs import replace

from edge import Inspector
from edge.commission.calibrate.camera import calibrate
from edge.images import list_images, read_image
from edge.scan.events import Sensed
from edge.scan.optics.correction import CalibratedOptics, Optics
from edge.scan.scanner import Scanner
from edge.scan.settings import BeltSettings, CameraSettings
from firmware_io.cameras.frame import GAMMA, Frame
from tests.support.calibration_error import THICKNESSES_MM, carry, f1_under_bad_light, knot_errors, mean_f1
from tests.support.lens_rig import RenderedCamera
from tests.support.line_error import SCALE, box_errors, scan
from tests.support.scan_rig import Keeper
from tests.support.tone_curve import through_curve

_WOOD_GREEN = 181  # the median in the VSB frames


def belt(vsb):
    inspector, boards = Inspector(SCALE), [read_image(path) for path in list_images([vsb / "whole-boards"])]
    wholes = [inspector.inspect(board) for board in boards]
    moved = np.concatenate([box_errors(inspector.inspect(b[1:]), w) for b, w in zip(boards, wholes, strict=True)])
    print(f"the whole picture, less one row of belt: {np.isnan(moved).mean():.0%} of defects have no twin")
    print("mm, median / worst  ends on the belt  rows of wood      defects           no twin  cut")
    for source in ("encoder", "controller", "speed"):
        runs = [scan(boards[n % 9], wholes[n % 9], inspector, source, seed=n) for n in range(27)]
        errors = [each for status, each in runs if status == "ok"]
        figures = " " * 63
        if errors:
            boxes = np.concatenate([each.boxes for each in errors])
            columns = [each[:2] for each in errors], np.concatenate([e.rows for e in errors]), boxes[~np.isnan(boxes)]
            figures = "".join(f"{np.median(np.abs(c)):5.1f} / {np.abs(c).max():<10.1f}" for c in columns)
            figures += f"{np.isnan(boxes).mean():<9.0%}"
        print(f"{source:<20}{figures}{len(errors)} of {len(runs)}")


def lens(vsb):
    camera = RenderedCamera()
    calibration = calibrate(camera.shots(), CameraSettings())
    for thickness_mm, (place_mm, size) in knot_errors(camera, calibration).items():
        print(f"discs on {thickness_mm} mm stock: worst place {place_mm:.2f} mm, worst size {size:.1%}")
    board = read_image(vsb / "whole-boards/board-03060.jpg")
    whole = Inspector(SCALE).inspect(board)
    boards = [(board, SCALE, thickness_mm) for thickness_mm in THICKNESSES_MM]
    for ended in carry(camera, calibration, boards, Inspector(calibration.mm_per_px)):
        found = np.array([defect.box_mm for defect in ended.inspection.defects if "knot" in defect.kind])
        knots = np.array([d.box_mm for d in whole.defects if "knot" in d.kind and d.box_mm[2] - d.box_mm[0] > 10])
        paired = found[np.abs(found - knots[:, None]).sum(axis=2).argmin(axis=1)]
        ratios = (paired[:, 2] - paired[:, 0]) / (knots[:, 2] - knots[:, 0]) - 1
        print(
            f"a real board, {ended.thickness_mm} mm thick: {ended.status}, "
            f"width {ended.inspection.width_mm - whole.width_mm:+.1f} mm, "
            f"length {ended.inspection.length_mm - whole.length_mm:+.1f} mm, "
            f"{len(ratios)} knots' sizes: median {np.median(ratios):+.1%}, worst {np.abs(ratios).max():.1%}"
        )


def light(vsb):
    for name, f1 in f1_under_bad_light(vsb / "val", Inspector(SCALE)).items():
        print(f"mean F1, {name}: {f1:.3f}")


def curve(vsb):
    """The VSB camera's own curve is not known, so it is taken to be each of two."""

    def versions(clean):
        exposure = (_WOOD_GREEN / 255) ** (GAMMA - 1)  # that keeps the wood as bright as it was
        linear = through_curve(clean, exposure, source_gamma=1)
        return {"clean": clean, "if its gamma is 2.2": through_curve(clean), "if it is linear": linear}

    for name, f1 in mean_f1(vsb / "val", Inspector(SCALE), versions).items():
        print(f"mean F1, {name}: {f1:.3f}")


class _Idle(Keeper):
    def feed(self, bgr, near_end):
        pass


def cost(vsb):
    """Of everything but the inspection, with a board running through at 2 m/s and 60 frames/s."""
    board = read_image(vsb / "whole-boards/board-03060.jpg")
    for size_px, mm in (((728, 544), 0.42), ((1456, 1088), 0.21)):
        calibration = calibrate(RenderedCamera(size_px, mm).shots(), CameraSettings())
        wood = cv2.resize(board[200:3000], (size_px[0], round(2800 * SCALE[1] / mm)))
        camera, step = replace(CameraSettings(), size_px=size_px), round(2000 / 60 / mm)
        for name, optics in (("plain", Optics((mm, mm), "down")), ("calibrated", CalibratedOptics(calibration))):
            scanner, spent = Scanner(camera, BeltSettings(), optics, _Idle()), []
            for number in range((len(wood) - size_px[1]) // step):
                now_ns = number * camera.period_ns
                sensed = Sensed([Frame(wood[number * step :][: size_px[1]], now_ns)], [(now_ns, number * step * mm)])
                start = time.thread_time()
                scanner.advance(sensed, now_ns)
                spent.append(time.thread_time() - start)
            print(f"{size_px[0]}x{size_px[1]}, {name}: {np.median(spent) * 1000:.2f} ms a frame")


if __name__ == "__main__":
    cv2.setNumThreads(1)
    for part in sys.argv[2:] or ("belt", "lens", "light", "curve", "cost"):
        globals()[part](Path(sys.argv[1]))
