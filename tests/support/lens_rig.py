"""A rendered camera with known faults. It uses OpenCV's model backwards, and none of the code under test."""

import functools

import cv2
import numpy as np

from edge.commission.calibrate import target
from edge.commission.calibrate.camera import CalibrationPictures, NamedPicture
from edge.scan.optics.calibration import FLAT_CELLS, Calibration, Lens

PAPER_MM = 0.125  # a pixel of the rendered printout
PINHOLE = Calibration(  # a camera with no faults, 450 mm from its target
    version=2,
    travel="down",
    size_px=(728, 544),
    lens=Lens((1125, 1125), (363.5, 271.5), (0, 0), (0, 0, 0), (0, 0, 450)),
    mm_per_px=(0.4, 0.4),
    error_mm=0,
    gains=((1, 1, 1),) * FLAT_CELLS**2,
)


class RenderedCamera:
    """The belt's x is across and its y against the travel, in mm from the point straight under the lens."""

    def __init__(self, size_px=(728, 544), mm_per_px=0.42, bend=-0.2, skew=3.0, tilt=2.0, cast=(0.8, 1.0, 0.9)):
        self.size_px, self.distance_mm = size_px, 450.0
        focal = self.distance_mm / mm_per_px
        matrix = np.array([[focal, 0, size_px[0] / 2 + 6], [0, focal, size_px[1] / 2 - 9], [0, 0, 1]])
        grid = np.dstack(np.meshgrid(np.arange(size_px[0]), np.arange(size_px[1]))).astype(np.float64)
        flat = cv2.undistortPoints(grid.reshape(-1, 1, 2), matrix, np.array([bend, 0.05, 0, 0])).reshape(grid.shape)
        turn = cv2.Rodrigues(np.radians([tilt, -tilt / 2, skew]))[0]
        rays = np.dstack([flat, np.ones(flat.shape[:2])]) @ turn
        self._slopes = (rays[:, :, :2] / rays[:, :, 2:]).astype(np.float32)
        radius2 = (((grid - grid.mean(axis=(0, 1))) / np.hypot(*size_px) * 2) ** 2).sum(axis=2)
        self.light = ((1 - 0.45 * radius2)[:, :, None] * cast).astype(np.float32)  # 55% in the corners
        self._noise = np.random.default_rng(0).normal(0, 1.5, (size_px[1] + 101, size_px[0], 3)).astype(np.float32)
        self._shots = 0

    def middle_mm(self, height_mm=0.0):
        """The place that the middle of the frame shows."""
        x, y = (side // 2 for side in self.size_px)
        return self._slopes[y - 1 : y + 1, x - 1 : x + 1].mean(axis=(0, 1)) * (self.distance_mm - height_mm)

    def see(self, surface, mm_per_px, corner_mm, height_mm=0.0, degrees=0.0, around=(24, 24, 18)):
        """A frame of a flat picture whose top left corner is at `corner_mm`."""
        mm = self._slopes * np.float32(self.distance_mm - height_mm) - np.float32(corner_mm)
        cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
        px = cv2.transform(mm, np.array([[cos, sin], [-sin, cos]])) / np.float32(mm_per_px) - np.float32(0.5)
        seen = cv2.remap(surface, px, None, cv2.INTER_CUBIC, None, cv2.BORDER_CONSTANT, around)
        self._shots += 1
        noise = self._noise[self._shots * 37 % 101 :][: self.size_px[1]]
        return (seen * self.light + noise + 0.5).clip(0, 255).astype(np.uint8)

    def see_white(self):
        return self.see(np.zeros((1, 1, 3), np.uint8), 1, (1e4, 0), around=(235, 235, 235))

    def see_tag(self):
        left_mm = self._slopes[self.size_px[1] // 2, 8, 0] * self.distance_mm
        return self.see(printout("tag"), PAPER_MM, (left_mm, -15))

    def shots(self, raised_mm=60.0):
        def sheet(name, x_mm, y_mm, height_mm=0.0, degrees=1.5):
            return NamedPicture(name, self.see(printout("chessboard"), PAPER_MM, (x_mm, y_mm), height_mm, degrees))

        return CalibrationPictures(
            moved=(sheet("before", -100, -80), sheet("after", -100, -160)),
            elsewhere=[sheet("left", -190, -120, degrees=-4), sheet("right", 0, -125, degrees=6)],
            raised=[sheet("raised", -95, -125, raised_mm, degrees=-2)],
            raised_mm=raised_mm,
            white=[NamedPicture("white", self.see_white())],
            tag=NamedPicture("tag", self.see_tag()),
        )


@functools.cache
def printout(part):
    dots = np.pad(target.chessboard(), 4, constant_values=255) if part == "chessboard" else target.tag()
    paper = np.where(dots, 235, 35).astype(np.uint8).repeat(20, axis=0).repeat(20, axis=1)
    return cv2.cvtColor(cv2.GaussianBlur(paper, None, 2.0), cv2.COLOR_GRAY2BGR)
