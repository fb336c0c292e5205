"""What painters and rendered boards are drawn with: noise, shapes and tints, sized in mm at the working scale."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from edge.compiled import kernel
from edge.vision.evidence import PIXEL_MM

Window = tuple[slice, slice]
Colour = tuple[float, float, float] | np.ndarray  # B, G, R


class PaintPatch(NamedTuple):
    """A shape within a window of the picture."""

    window: Window
    inside_mm: np.ndarray  # about the distance to its border; negative outside


def noise(rng: Generator, shape: tuple[int, ...], across_mm: float, along_mm: float) -> np.ndarray:
    """A smooth float32 field, of mean 0 and deviation about 1, whose blobs have the given size."""
    rows, columns = shape[:2]
    down = min(rows, int(rows * PIXEL_MM[1] / along_mm) + 2)
    over = min(columns, int(columns * PIXEL_MM[0] / across_mm) + 2)
    knots = rng.standard_normal((down, over), np.float32)
    return cv2.resize(knots, (columns, rows), interpolation=cv2.INTER_CUBIC)


def wander(rng: Generator, rows: int, along_mm: float) -> np.ndarray:
    """`noise` with one value a row, as a column."""
    return noise(rng, (rows, 1), 1, along_mm)


def ramp(field: np.ndarray, width: float = 1.0) -> np.ndarray:
    """0 up to a field's zero, rising to 1 over `width`."""
    return np.clip(field * np.float32(1 / width), 0, 1)


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())


def around(
    shape: tuple[int, ...], x_px: float, y_px: float, across_mm: float, along_mm: float
) -> tuple[Window, np.ndarray, np.ndarray]:
    """The window that reaches so far each way from a point in the picture, and its pixels' offsets in mm."""
    dx, dy = across_mm / PIXEL_MM[0], along_mm / PIXEL_MM[1]
    x0, x1 = max(0, int(x_px - dx)), min(shape[1], int(x_px + dx) + 2)
    y0, y1 = max(0, int(y_px - dy)), min(shape[0], int(y_px + dy) + 2)
    xs = (np.arange(x0, x1, dtype=np.float32) - np.float32(x_px)) * PIXEL_MM[0]
    ys = (np.arange(y0, y1, dtype=np.float32) - np.float32(y_px)) * PIXEL_MM[1]
    return (slice(y0, y1), slice(x0, x1)), xs[None, :], ys[:, None]


def spot(rng: Generator, face: np.ndarray) -> tuple[float, float]:
    """A random x and y, on the face unless there is next to none."""
    for _ in range(20):
        x, y = rng.random() * face.shape[1], rng.random() * face.shape[0]
        if face[int(y), int(x)]:
            break
    return x, y


def tongue(rng: Generator, face: np.ndarray, width_mm: float, length_mm: float) -> PaintPatch:
    """A patch somewhere on the face that winds along the grain and narrows to its ends."""
    window, xs, ys = around(face.shape, *spot(rng, face), 0.75 * width_mm + 5, length_mm / 2 + 4)
    rows = len(ys)
    taper = 1 - np.abs(ys / (length_mm / 2)) ** rng.uniform(2, 5)
    half_mm = width_mm / 2 * taper * (1 + 0.13 * wander(rng, rows, 35))
    middle_mm = (0.06 * width_mm + 0.4) * wander(rng, rows, 70)
    return PaintPatch(window, half_mm - np.abs(xs - middle_mm))


def edge_band(
    rng: Generator, face: np.ndarray, width_mm: float, length_mm: float
) -> tuple[PaintPatch, np.ndarray] | None:
    """A tapering band along one edge, and each row's width of it. None if no edge is in view."""
    columns = face.shape[1]
    crossed = np.asarray(face.any(axis=1))
    sides = [side for side in (0, -1) if crossed.any() and face[crossed, side].mean() < 0.5]
    if not sides:
        return None
    right = sides[rng.integers(len(sides))] == -1
    middle = rng.choice(np.flatnonzero(crossed))
    (down, _), _, ys = around(face.shape, 0, middle, 0, length_mm / 2)
    seen = np.flatnonzero(crossed[down])
    sampled = seen[:: max(1, len(seen) // 32)]
    starts = (face[down][sampled, ::-1] if right else face[down][sampled]).argmax(axis=1)
    # The median, because a knot hole or a slanted end puts some rows' first wood far from the edge.
    edge_px = np.float32(np.sort(starts)[len(starts) // 2])
    taper = np.maximum(1 - np.abs(ys / (length_mm / 2)) ** rng.uniform(1.5, 4), 0)
    band_mm = width_mm * taper * np.clip(1 + rng.uniform(0.03, 0.14) * wander(rng, len(ys), 45), 0.7, 1.2)
    reach = min(columns, int(edge_px + (1.2 * width_mm + 6) / PIXEL_MM[0]))
    inside_mm = band_mm - np.maximum(np.arange(reach, dtype=np.float32) - edge_px, 0) * PIXEL_MM[0]
    if right:
        return PaintPatch((down, slice(columns - reach, columns)), inside_mm[:, ::-1]), band_mm
    return PaintPatch((down, slice(0, reach)), inside_mm), band_mm


@kernel
def _blend(
    bgr: np.ndarray, face: np.ndarray, top: int, left: int, amount: np.ndarray, gain: np.ndarray, offset: np.ndarray
) -> None:
    less = gain - np.float32(1)
    for y in range(amount.shape[0]):
        pixels, on_face, amounts = bgr[top + y, left:], face[top + y, left:], amount[y]
        for x in range(amount.shape[1]):
            if on_face[x] and amounts[x] != 0:
                for c in range(3):
                    value = np.float32(pixels[x, c])
                    value += amounts[x] * (value * less[c] + offset[c]) + np.float32(0.5)
                    pixels[x, c] = min(max(np.int32(value), 0), 255)


@kernel
def _mix(bgr: np.ndarray, face: np.ndarray, top: int, left: int, amount: np.ndarray, picture: np.ndarray) -> None:
    for y in range(amount.shape[0]):
        pixels, on_face, amounts = bgr[top + y, left:], face[top + y, left:], amount[y]
        for x in range(amount.shape[1]):
            if on_face[x] and amounts[x] != 0:
                for c in range(3):
                    value = np.float32(pixels[x, c])
                    value += amounts[x] * (picture[y, x, c] - value) + np.float32(0.5)
                    pixels[x, c] = min(max(np.int32(value), 0), 255)


def wood_colour(bgr: np.ndarray, face: np.ndarray) -> np.ndarray:
    """The colour of clear wood: a little above the median, since defects are dark."""
    some = bgr[::5, ::11][face[::5, ::11]] if face[::5, ::11].any() else bgr[::5, ::11].reshape(-1, 3)
    return np.sort(some, axis=0)[len(some) * 3 // 5].astype(float)


class Brush:
    """Paints in a window of a picture. Paint stays on the board's face."""

    def __init__(self, bgr: np.ndarray, face: np.ndarray, window: Window) -> None:
        self._bgr, self._face, self._window = bgr, face, window
        self.shape = face[window].shape

    @classmethod
    def on_all(cls, bgr: np.ndarray, face: np.ndarray) -> "Brush":
        return cls(bgr, face, (slice(0, face.shape[0]), slice(0, face.shape[1])))

    def wood(self) -> np.ndarray:
        """The usual colour of the face in the window."""
        return wood_colour(self._bgr[self._window], self._face[self._window])

    def overlay(self, amount: np.ndarray, picture: np.ndarray) -> None:
        """Hide the wood under `picture`, which fills the window, where `amount` is 1."""
        top, left = (part.start for part in self._window)
        amount, picture = (np.ascontiguousarray(each, np.float32) for each in (amount, picture))
        _mix(self._bgr, self._face, top, left, amount, picture)

    def tint(self, amount: np.ndarray, gain: Colour, offset: Colour = (0, 0, 0)) -> None:
        """Multiply by `gain` where `amount` is 1, so that the grain shows through."""
        top, left = (part.start for part in self._window)
        amount = np.require(np.broadcast_to(amount, self.shape), np.float32, ["C", "W"])
        _blend(self._bgr, self._face, top, left, amount, np.array(gain, np.float32), np.array(offset, np.float32))

    def cover(self, amount: np.ndarray, colour: Colour) -> None:
        """Hide the wood under `colour` where `amount` is 1."""
        self.tint(amount, (0, 0, 0), colour)

    def mask(self, painted: np.ndarray, into: np.ndarray | None = None) -> np.ndarray:
        """The window's `painted` pixels, in a mask of the whole picture."""
        mask = np.zeros(self._face.shape, bool) if into is None else into
        mask[self._window] |= painted & self._face[self._window]
        return mask
