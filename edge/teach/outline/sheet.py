"""What training scenes are drawn on: one pixel for each cell, which makes a scene cheap enough to use only once."""

import cv2
import numpy as np
from numpy import float32
from numpy.random import Generator

from edge.vision.evidence import CELL_MM

Paint = np.ndarray  # float32 planes of blue, green and red, each a whole sheet or a single value


def colour(blue: float, green: float, red: float) -> Paint:
    return np.array((blue, green, red), float32)[:, None, None]


def blend(picture: Paint, paint: Paint, cover: np.ndarray) -> None:
    picture += (paint - picture) * cover


class Sheet:
    """The size of a scene, its random numbers, and shapes on it. A shape is how far it covers each cell, 0 to 1."""

    def __init__(self, rng: Generator, rows: int, columns: int) -> None:
        self.rng, self.shape = rng, (rows, columns)
        self.width_mm, self.length_mm = columns * CELL_MM[0], rows * CELL_MM[1]
        self.x_mm = (np.arange(columns, dtype=float32)[None] + 0.5) * CELL_MM[0]
        self.y_mm = (np.arange(rows, dtype=float32)[:, None] + 0.5) * CELL_MM[1]

    def chance(self, share: float) -> bool:
        return self.rng.random() < share

    def between(self, low: float, high: float) -> float:
        return low + (high - low) * self.rng.random()

    def size(self, low: float, high: float) -> float:
        """Even on a logarithmic scale."""
        return float(low * (high / low) ** self.rng.random())

    def either_sign(self, value: float) -> float:
        return value if self.chance(0.5) else -value

    def spot(self) -> tuple[float, float]:
        return self.between(0, self.width_mm), self.between(0, self.length_mm)

    def tinted_grey(self, level: float, tint: float) -> Paint:
        return level * colour(*np.exp(self.rng.normal(0, tint, 3)))

    def any_colour(self) -> Paint:
        return colour(*self.rng.uniform(10, 235, 3))

    def filled(self, paint: Paint) -> Paint:
        return paint * np.ones(self.shape, float32)

    def noise(self, across_mm: float, along_mm: float) -> np.ndarray:
        """A smooth field with a deviation of about 1, whose blobs have the given size."""
        rows, columns = self.shape
        coarse = min(rows, int(self.length_mm / along_mm) + 2), min(columns, int(self.width_mm / across_mm) + 2)
        return cv2.resize(self.rng.standard_normal(coarse, float32), (columns, rows), interpolation=cv2.INTER_CUBIC)

    def wander(self, along_mm: float) -> np.ndarray:
        """Noise with one value a row."""
        knots = self.rng.standard_normal((int(self.length_mm / along_mm) + 2, 1), float32)
        return cv2.resize(knots, (1, self.shape[0]), interpolation=cv2.INTER_CUBIC)

    def right_of(self, x_mm: np.ndarray | float, soft_mm: float = CELL_MM[0]) -> np.ndarray:
        return np.asarray(((self.x_mm - x_mm) / soft_mm + 0.5).clip(0, 1))

    def below(self, y_mm: np.ndarray | float, soft_mm: float = CELL_MM[1]) -> np.ndarray:
        return np.asarray(((self.y_mm - y_mm) / soft_mm + 0.5).clip(0, 1))

    def strip(self, left_mm: np.ndarray | float, width_mm: np.ndarray | float) -> np.ndarray:
        return np.asarray(self.right_of(left_mm) - self.right_of(left_mm + width_mm))

    def band(self, top_mm: np.ndarray | float, length_mm: float) -> np.ndarray:
        return np.asarray(self.below(top_mm) - self.below(top_mm + length_mm))

    def slanted(self, y_mm: float, slope: float) -> np.ndarray:
        """A line across the sheet, as its place in each column."""
        return y_mm + slope * (self.x_mm - self.width_mm / 2)

    def blob(
        self, at_mm: tuple[float, float], width_mm: float, length_mm: float, ragged: float = 0.0, soft_mm: float = 1.5
    ) -> np.ndarray:
        reach = np.sqrt(
            ((self.x_mm - at_mm[0]) * (2 / width_mm)) ** 2 + ((self.y_mm - at_mm[1]) * (2 / length_mm)) ** 2
        )
        if ragged:
            reach += ragged * self.noise(width_mm / 5, length_mm / 5)
        return np.asarray(((1 - reach) * (min(width_mm, length_mm) / 2 / soft_mm) + 0.5).clip(0, 1))

    def sticks(self, sticks: list[tuple[tuple[float, float], float, float, float]]) -> np.ndarray:
        """Rectangles, each as its middle, length, width and angle in degrees from the direction across."""
        fine = np.zeros((2 * self.shape[0], 2 * self.shape[1]), np.uint8)
        for at_mm, length_mm, width_mm, degrees in sticks:
            corners = cv2.boxPoints((at_mm, (length_mm, width_mm), degrees)) / CELL_MM * 2
            cv2.fillConvexPoly(fine, corners.round().astype(np.int32), (255,))
        return cv2.resize(fine, self.shape[::-1], interpolation=cv2.INTER_AREA) / float32(255)
