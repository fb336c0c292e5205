"""Clear timber at the working scale: a plane cut through a log's growth rings, planed and lit."""

import cv2
import numpy as np
from numpy.random import Generator

from edge.compiled import kernel
from edge.synthetic.brush import Colour, around, log_uniform, noise, wander
from edge.vision.evidence import PIXEL_MM

_STEPS_PER_MM = 32
_LOG_RADIUS_MM = 900
_TILE_ROWS = 509
_LATEWOOD_ABSORBS = np.array([1.45, 1, 0.6], np.float32)  # B, G, R


@kernel
def _shade(
    across_mm: np.ndarray,
    pith_mm: np.ndarray,
    depth_mm: np.ndarray,
    fields: np.ndarray,
    fibres: np.ndarray,
    marks: np.ndarray,
    latewood: np.ndarray,
    tones: np.ndarray,
    out: np.ndarray,
) -> None:
    one = np.float32(1)
    for y in range(out.shape[0]):
        bulge, light, rough = fields[0, y], fields[1, y], fields[2, y]
        fibre, mark = fibres[y % len(fibres)], marks[y % len(marks)]
        for x in range(out.shape[1]):
            off_mm = across_mm[x] - pith_mm[y]
            radius_mm = np.sqrt(off_mm * off_mm + depth_mm[y] * depth_mm[y]) + bulge[x] + fibre[x]
            late = latewood[min(int(abs(radius_mm) * _STEPS_PER_MM), len(latewood) - 1)]
            lit = one + light[x] + fibre[x] + max(rough[x], np.float32(0)) * mark[x]
            for c in range(3):
                out[y, x, c] = min(max(int(tones[x, c] * lit * (one - late * _LATEWOOD_ABSORBS[c])), 0), 255)


class Timber:
    """A face to be shaped through its public fields, and then shaded once."""

    def __init__(self, rng: Generator, rows: int, columns: int) -> None:
        self._rng = rng
        self.shape = rows, columns
        self.across_mm = np.arange(columns, dtype=np.float32) * PIXEL_MM[0]
        self.along_mm = np.arange(rows, dtype=np.float32) * PIXEL_MM[1]
        self.ring_mm = log_uniform(rng, 2.6, 5.5)
        self.contrast = rng.uniform(0.14, 0.26)  # how much darker latewood is
        self.latewood_share = rng.uniform(0.2, 0.4)
        self.even_rings = False
        # Where the pith is, row by row: across from the left edge, and below the face.
        self.pith_mm = self.across_mm[-1] * rng.uniform(0.3, 0.7) + 2.5 * wander(rng, rows, 500)[:, 0]
        self.depth_mm = rng.uniform(14, 45) + rng.uniform(-0.004, 0.004) * (self.along_mm - self.along_mm[-1] / 2)
        self.depth_mm = np.maximum(self.depth_mm + 2.4 * wander(rng, rows, 260)[:, 0], 5)
        self._fields = np.empty((3, rows, columns), np.float32)
        self.bulge_mm, self.light, self.rough = self._fields
        np.multiply(noise(rng, self.shape, 22, 60), 0.35, out=self.bulge_mm)
        np.multiply(noise(rng, self.shape, 35, 160), 0.024, out=self.light)
        np.multiply(noise(rng, self.shape, 25, 130), rng.uniform(0.3, 0.55), out=self.rough)
        self.light -= rng.uniform(0.01, 0.08) * np.linspace(-1, 1, columns, dtype=np.float32) ** 2

    def flow_round(self, x_px: float, y_px: float, radius_mm: float) -> None:
        """Bend the rings round a branch. The fibres tilt there, so one side shines and tears, and the other is dull."""
        rng = self._rng
        reach_mm = 1.1 * radius_mm + 2
        window, xs, ys = around(self.shape, x_px, y_px, 3.5 * reach_mm, 5 * reach_mm)
        xs, ys = xs / reach_mm, ys / reach_mm
        near = np.exp(-0.45 * xs**2 - 0.25 * ys**2)
        self.bulge_mm[window] -= rng.uniform(0.5, 0.8) * radius_mm * np.exp(-0.7 * xs**2 - 0.35 * ys**2)
        facing = ys if rng.random() < 0.5 else -ys
        self.light[window] += near * (0.1 + rng.uniform(0.1, 0.22) * facing)
        torn = 0.07 * np.maximum(facing, 0) * noise(rng, near.shape, 1.2, 1.2)
        self.light[window] += near * (torn + 0.04 * noise(rng, near.shape, 4, 1.5))

    def _latewood(self) -> np.ndarray:
        """Darkness by distance from the pith: it rises through each summer, and ends sharply."""
        rng = self._rng
        years = int(3 * _LOG_RADIUS_MM / self.ring_mm)
        widths_mm = np.full(years, self.ring_mm)
        if not self.even_rings:
            widths_mm *= rng.lognormal(0, 0.22, years) * (0.75 + 0.6 * np.exp(-np.arange(years) / 12))
        radii_mm = np.arange(_LOG_RADIUS_MM * _STEPS_PER_MM) / _STEPS_PER_MM
        age = np.interp(radii_mm, np.cumsum(widths_mm) - widths_mm[0], np.arange(years))
        season, year = np.modf(age)
        dark = np.exp((season - 1) / self.latewood_share) * rng.uniform(0.65, 1.3, years)[year.astype(int)]
        dark = cv2.blur(dark.astype(np.float32)[None], (_STEPS_PER_MM // 2, 1))[0]
        return self.contrast * (dark - dark.mean())

    def shade(self, tone: Colour, out: np.ndarray) -> None:
        """Draw the face into `out`, with `tone` as its mean colour."""
        rng = self._rng
        tile = _TILE_ROWS, self.shape[1]
        fibres = 0.008 * noise(rng, tile, 0.3, 0.7) + 0.011 * noise(rng, tile, 0.5, 1.4)
        fibres += 0.008 * noise(rng, tile, 0.6, 14) + 0.009 * noise(rng, tile, 2, 2.5)
        fibres += 0.011 * noise(rng, tile, 4, 0.8) + 0.008 * noise(rng, tile, 0.5, 6)
        # The planer's knives leave bright ridges across the grain.
        ridges = np.sin(self.along_mm[: _TILE_ROWS - 60, None] * rng.uniform(1.1, 1.7) + 0.02 * self.across_mm)
        marks = 0.07 * np.maximum(ridges, 0) ** 4 * (1 + 0.7 * noise(rng, ridges.shape, 3, 1.5))
        marks += 0.025 * noise(rng, ridges.shape, 0.6, 0.9)
        tones = np.array(tone) * (1 + noise(rng, (1, self.shape[1]), 30, 1).T * (0.02, 0.002, 0))
        _shade(
            self.across_mm,
            self.pith_mm.astype(np.float32),
            self.depth_mm.astype(np.float32),
            self._fields,
            fibres,
            marks.astype(np.float32),
            self._latewood(),
            tones.astype(np.float32),
            out,
        )
