"""Cube, window scan, SUSAN and Hough against the same steps composed from OpenCV, on one core.

python -m tests.benchmarks.kernels ../shared/data/vsb/native/images
"""

import argparse
import time
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np

from edge.files.shipped import TABLES
from edge.images import list_images, read_image
from edge.vision.detectors.trace import dark_edges
from edge.vision.ops.cube import load_cube, look_up
from edge.vision.ops.grey import to_grey
from edge.vision.ops.hough import SLOPES, HoughSettings, hough_segments
from edge.vision.ops.integral import integral, scan
from edge.vision.ops.susan import susan

# Sizes for pixels of 0.06 x 0.15 mm. Windows of 5 x 60 mm move a millimetre across at a time.
STEP, ROWS, COLUMNS = 16, 25, 5
LEAST = int(0.8 * 255 * ROWS * COLUMNS * STEP**2)
DARKNESS, REACH = 0.75, 48
SEARCH = HoughSettings(band_rows=128, min_votes=40, max_gap_rows=24)


class Sawline:
    def __init__(self, cube, shape):
        self.table = cube
        self.votes, self.grey, self.edges, self.dark = np.zeros((4, *shape), np.uint8)
        self.sums = np.empty((shape[0] // STEP + 1, shape[1] // STEP + 1), np.uint32)
        self.windows = np.zeros((shape[0] // STEP, shape[1] // STEP), np.uint8)

    def cube(self, bgr):
        look_up(bgr, self.table, self.votes)

    def window(self, bgr):
        scan(integral(self.votes, STEP, self.sums), ROWS, COLUMNS, LEAST, self.windows)

    def susan(self, bgr):
        susan(to_grey(bgr, self.grey), self.edges)

    def gate(self, bgr):
        dark_edges(self.grey, self.edges, DARKNESS, REACH, 0, self.dark)

    def hough(self, bgr):
        return hough_segments(self.dark, SEARCH)


class OpenCV:
    """Every output is made once, and each step is the quickest way that we found."""

    def __init__(self, cube, shape):
        self.table = cv2.Mat(cube.astype(np.float32), wrap_channels=False)
        self.votes, self.grey, self.edges, self.dark = np.zeros((4, *shape), np.uint8)
        self.sums = np.empty((shape[0] + 1, shape[1] + 1), np.int32)
        self.windows = np.zeros((shape[0] // STEP, shape[1] // STEP), np.uint8)
        self.alike = np.empty((shape[0] - 1, shape[1]), np.uint8)
        self.count = np.empty((shape[0] - 2, shape[1] - 2), np.uint8)
        self.sides = np.empty((2, shape[0], shape[1] - 2 * REACH), np.uint8)

    def cube(self, bgr):
        cv2.calcBackProject([bgr], [2, 1, 0], self.table, [0, 256] * 3, 1, dst=self.votes)

    def window(self, bgr):
        sums = cv2.integral(self.votes, self.sums)[::STEP, ::STEP]
        inside = sums[ROWS:, COLUMNS:] + sums[:-ROWS, :-COLUMNS] - sums[ROWS:, :-COLUMNS] - sums[:-ROWS, COLUMNS:]
        self.windows[: len(inside), : inside.shape[1]] = inside >= LEAST

    def susan(self, bgr):
        grey = cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY, dst=self.grey)
        height, width = grey.shape
        self.count[:] = 0
        for dy, dx in ((0, 1), (1, -1), (1, 0), (1, 1)):  # Each comparison serves both of its pixels.
            x0, x1 = max(-dx, 0), width - max(dx, 0)
            alike = self.alike[:, x0:x1]
            cv2.absdiff(grey[:-1, x0:x1], grey[dy : height - 1 + dy, x0 + dx : x1 + dx], dst=alike)
            cv2.threshold(alike, 10, 1, cv2.THRESH_BINARY_INV, dst=alike)
            cv2.add(self.count, self.alike[1:, 1:-1], dst=self.count)
            cv2.add(self.count, self.alike[1 - dy : height - 1 - dy, 1 - dx : width - 1 - dx], dst=self.count)
        cv2.threshold(self.count, 4, 1, cv2.THRESH_BINARY_INV, dst=self.edges[1:-1, 1:-1])

    def gate(self, bgr):
        def moved(picture, dx):
            return picture[:, REACH + dx : picture.shape[1] - REACH + dx]

        left, right = self.sides
        cv2.max(moved(self.grey, -REACH), moved(self.grey, -REACH // 3), dst=left)
        cv2.max(moved(self.grey, REACH), moved(self.grey, REACH // 3), dst=right)
        cv2.convertScaleAbs(cv2.min(left, right, dst=left), left, DARKNESS, -0.4)  # rounds down
        cv2.compare(moved(self.grey, 0), left, cv2.CMP_LT, dst=right)
        cv2.bitwise_and(right, moved(self.edges, 0), dst=moved(self.dark, 0))

    def hough(self, bgr):
        """As many angles near the grain as ours, and bins as wide. It gives lines without their ends."""
        lean = np.arctan(SEARCH.max_slope)
        step = 2 * lean / (SLOPES - 1)
        return cv2.HoughLines(self.dark, 2, step, SEARCH.min_votes, min_theta=-lean, max_theta=lean + step / 2)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--repeats", type=int, default=7)
    args = parser.parse_args()
    cv2.setNumThreads(1)
    frames = [read_image(path) for path in list_images([args.folder])]
    frames = [bgr for bgr in frames if bgr.shape == frames[0].shape]
    cube = load_cube(TABLES / "blue_stain.cube")
    ours, theirs = sides = [side(cube, frames[0].shape[:2]) for side in (Sawline, OpenCV)]
    steps = ("cube", "window", "susan", "gate", "hough")
    times_ms = defaultdict(list)
    for bgr in frames:
        for side in sides:
            for _ in range(args.repeats + 1):
                for step in steps:
                    start = time.thread_time()
                    getattr(side, step)(bgr)
                    times_ms[side, step].append(1e3 * (time.thread_time() - start))
        for result in ("votes", "windows", "edges", "dark"):
            assert np.array_equal(getattr(ours, result), getattr(theirs, result)), result
    passes = np.array([[times_ms[side, step] for step in steps] for side in sides]).reshape(2, 5, len(frames), -1)
    # The first pass over a frame fetches it from memory. The very first one also compiles.
    uncached, passes = passes[:, :, 1:, 0].sum(axis=1), passes[..., 1:].mean(axis=2)
    print(f"{len(frames)} frames of {frames[0].shape[1]}x{frames[0].shape[0]}; ms a frame, median of {args.repeats}")
    print(f"{'':8}{'sawline':>9}{'OpenCV':>9}{'ratio':>7}  range")
    rows = (*zip(steps, passes.swapaxes(0, 1), strict=True), ("all", passes.sum(axis=1)), ("uncached", uncached))
    for name, (a, b) in rows:
        ratios = b / a
        print(f"{name:8}{np.median(a):9.2f}{np.median(b):9.2f}{np.median(ratios):7.1f}", end="")
        print(f"  {ratios.min():.1f} to {ratios.max():.1f}")


if __name__ == "__main__":
    main()
