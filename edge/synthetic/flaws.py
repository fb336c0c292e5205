"""Paints gross flaws, of which the labelled boards have few or none. The painters work as those of `paint` do."""

import cv2
import numpy as np
from numpy.random import Generator

from edge.synthetic.brush import Brush, PaintPatch, around, edge_band, log_uniform, noise, ramp, spot, tongue, wander
from edge.vision.evidence import PIXEL_MM

_SUBPIXELS = 4  # A crack is drawn this much finer, since it may be narrower than a pixel.
_PATH_STEP_MM = 1.5
_LABEL_PX = (5, 7)  # rows, columns: people outline a crack about a millimetre wide of it


def split(bgr: np.ndarray, face: np.ndarray, rng: Generator) -> np.ndarray:
    """Up to an open gap, along the grain or slanting. Never a hairline: a slanting one is more often resin."""
    angle = rng.normal(0, 0.04) if rng.random() < 0.6 else rng.uniform(-0.55, 0.55)
    return _crack(bgr, face, rng, angle, log_uniform(rng, 50, 700), log_uniform(rng, 0.5, 4.5), jag_mm=0.12)


def cross_break(bgr: np.ndarray, face: np.ndarray, rng: Generator) -> np.ndarray:
    """A break across the grain, which tears the fibres and so is jagged."""
    angle = np.pi / 2 + (rng.normal(0, 0.25) if rng.random() < 0.7 else rng.uniform(-0.9, 0.9))
    return _crack(bgr, face, rng, angle, rng.uniform(150, 500), log_uniform(rng, 0.6, 5), log_uniform(rng, 0.2, 3))


def _crack(
    bgr: np.ndarray, face: np.ndarray, rng: Generator, angle: float, length_mm: float, width_mm: float, jag_mm: float
) -> np.ndarray:
    along = np.arange(-length_mm / 2, length_mm / 2, _PATH_STEP_MM)

    def waves(pitch_mm: float) -> np.ndarray:
        return np.interp(along, places := np.arange(along[0], -along[0], pitch_mm), rng.normal(0, 1, len(places)))

    aside = rng.uniform(0, 1.5) * waves(45) + rng.uniform(0, 0.4) * waves(12) + jag_mm * waves(rng.uniform(2, 8))
    half = width_mm / 2 * ramp(length_mm / 2 - np.abs(along), rng.uniform(5, 0.3 * length_mm))
    half *= np.clip(1 + rng.uniform(0.05, 0.35) * (waves(5) + waves(30)), 0.3, 2)
    outline = np.column_stack([np.r_[aside - half, (aside + half)[::-1]], np.r_[along, along[::-1]]])
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    corners = (outline @ turn / PIXEL_MM + spot(rng, face)) * _SUBPIXELS
    fine = np.zeros(np.multiply(face.shape, _SUBPIXELS), np.uint8)
    cv2.fillPoly(fine, [corners.round().astype(np.int32)], (255,))
    sharp = cv2.resize(fine, face.shape[::-1], interpolation=cv2.INTER_AREA) * np.float32(1 / 255)
    gap = cv2.GaussianBlur(sharp, (3, 3), rng.uniform(0.3, 0.8), sigmaY=0.35)
    brush = Brush.on_all(bgr, face)
    if rng.random() < 0.3:  # One lip stands up into the light.
        brush.tint(np.roll(gap, rng.choice((-2, 2)), (0, 1)), np.full(3, rng.uniform(1.05, 1.25)))
    gain = log_uniform(rng, 0.08, 0.4) * np.array([rng.uniform(0.75, 1.15), 1, rng.uniform(1, 1.35)])
    brush.tint(gap * (1 - rng.uniform(0, 0.3) * ramp(noise(rng, face.shape, 2, 4))), gain)
    return brush.mask(cv2.dilate((gap > 0.15).view(np.uint8), np.ones(_LABEL_PX)).view(bool))


def plain_knot(bgr: np.ndarray, face: np.ndarray, rng: Generator) -> np.ndarray:
    """A large knot as pine has them: one even tone with a neat rim, round or cut aslant, often hardly darker."""
    length_mm, angle = log_uniform(rng, 16, 130), rng.uniform(0, np.pi)
    width_mm = np.clip(length_mm / log_uniform(rng, 1, 1.5 if rng.random() < 0.5 else 5), 11, 85)
    window, xs, ys = around(face.shape, *spot(rng, face), 0.6 * length_mm + 2, 0.6 * length_mm + 2)
    brush, cos, sin = Brush(bgr, face, window), float(np.cos(angle)), float(np.sin(angle))
    long, short = (xs * sin + ys * cos) * (2 / length_mm), (xs * cos - ys * sin) * (2 / float(width_mm))
    short *= 1 + rng.uniform(0, 0.35) * long.clip(-1, 1)  # A branch grows thicker outward.
    out = np.hypot(long, short) * (1 + rng.uniform(0.01, 0.05) * noise(rng, brush.shape, width_mm / 2, width_mm / 2))
    inside_mm = (1 - out) * float(width_mm) / 2
    body = ramp(inside_mm + 0.3, log_uniform(rng, 0.5, 3.5))
    core_mm = np.hypot(long - rng.uniform(-0.6, 0.6), short - rng.normal(0, 0.12)) * float(width_mm) / 2
    rings = np.sin((core_mm - inside_mm) * rng.uniform(0.5, 2) + 0.8 * noise(rng, brush.shape, 6, 6))
    light = 1 + rng.uniform(0, 0.04) * rings + log_uniform(rng, 0.008, 0.06) * noise(rng, brush.shape, 5, 7)
    light += log_uniform(rng, 0.005, 0.14) * noise(rng, brush.shape, size_mm := log_uniform(rng, 0.8, 2.5), size_mm)
    light -= rng.uniform(0, 0.2) * ramp(1 - inside_mm / rng.uniform(1, 5))
    if rng.random() < 0.5:
        light -= rng.uniform(0.1, 0.45) * ramp(rng.uniform(0.08, 0.4) * float(width_mm) / 2 - core_mm, 1.5)
    if rng.random() < 0.35:  # bark along a part of the rim
        bark_mm = rng.uniform(1, 4) * (long - rng.uniform(-0.3, 0.6) + 0.3 * noise(rng, brush.shape, 5, 5))
        light *= 1 - rng.uniform(0.4, 0.85) * ramp(bark_mm - inside_mm)
    hue = np.array([rng.uniform(0.6, 1.35), 1, rng.uniform(0.55, 1)])
    tone = brush.wood() * rng.triangular(0.35, 0.78, 0.88) ** hue
    brush.overlay(body * rng.uniform(0.7, 1), light[..., None] * tone.astype(np.float32))
    return brush.mask(inside_mm > 0)


def _bark(rng: Generator, shape: tuple[int, ...], wood: np.ndarray) -> np.ndarray:
    """Flaky or fibrous, from red-brown to nearly black."""
    flakes = noise(rng, shape, size_mm := log_uniform(rng, 1, 7), size_mm * log_uniform(rng, 0.7, 7))
    texture = log_uniform(rng, 0.03, 0.3) * flakes + rng.uniform(0, 0.15) * noise(rng, shape, 12, 25)
    texture += rng.uniform(0, 0.12) * noise(rng, shape, 0.9, 2.5)
    if rng.random() < 0.4:  # fissures
        texture -= rng.uniform(0.3, 0.6) * ramp(0.25 - np.abs(noise(rng, shape, 6, 25)), 0.2)
    tint = log_uniform(rng, 0.17, 0.55) * np.array([rng.uniform(0.65, 1.25), 1, rng.uniform(1, 1.6)])
    return (1 + texture)[..., None] * (wood * tint).astype(np.float32)


def _ragged_patch(rng: Generator, face: np.ndarray, width_mm: float, length_mm: float) -> PaintPatch:
    """A lens along the grain, or a blot with no shape. Never a neat oval: that is a knot."""
    if length_mm > 3 * width_mm:
        window, inside_mm = tongue(rng, face, width_mm, length_mm)
        lobes = rng.uniform(0, 0.06)
    else:
        window, xs, ys = around(face.shape, *spot(rng, face), width_mm, length_mm)
        inside_mm = (1 - np.hypot(2 * xs / width_mm, 2 * ys / length_mm)) * width_mm / 2
        lobes = rng.uniform(0.1, 0.2)
    shape = inside_mm.shape
    inside_mm = inside_mm + lobes * width_mm * noise(rng, shape, width_mm / 3, min(length_mm / 3, 40)).clip(-2, 2)
    return PaintPatch(window, inside_mm + rng.uniform(0.1, 1.1) * noise(rng, shape, 2, log_uniform(rng, 3, 25)))


def bark_pocket(bgr: np.ndarray, face: np.ndarray, rng: Generator) -> np.ndarray:
    width_mm = log_uniform(rng, 9, 100)
    window, inside_mm = _ragged_patch(rng, face, width_mm, width_mm * log_uniform(rng, 1.5, 14))
    brush = Brush(bgr, face, window)
    bark = _bark(rng, brush.shape, brush.wood())
    if rng.random() < 0.5:  # Resin darkens the wood around it.
        brush.tint(ramp(inside_mm + (halo_mm := rng.uniform(2, 8)), halo_mm), (0.72, 0.8, 0.88))
    brush.overlay(ramp(inside_mm, log_uniform(rng, 0.3, 1.5 + 0.06 * width_mm)), bark)
    return brush.mask(inside_mm > 0.2)


def mould(bgr: np.ndarray, face: np.ndarray, rng: Generator) -> np.ndarray:
    """A field of dark, green or white specks."""
    width_mm = log_uniform(rng, 25, 160)
    window, inside_mm = _ragged_patch(rng, face, width_mm, width_mm * log_uniform(rng, 1, 7))
    brush = Brush(bgr, face, window)
    extent = ramp(inside_mm, rng.uniform(0.05, 0.25) * width_mm)
    specks = noise(rng, brush.shape, size_mm := log_uniform(rng, 1.1, 3.5), size_mm * rng.uniform(1, 2.5))
    specks += rng.uniform(0, 0.5) * noise(rng, brush.shape, 12, 20)
    amount = extent * ramp(specks - rng.uniform(-0.3, 0.7), rng.uniform(0.3, 0.9))
    if rng.random() < 0.12:
        brush.cover(amount, np.full(3, rng.uniform(215, 250)))
    else:
        brush.tint(amount, rng.uniform(0.2, 0.5) * np.array([rng.uniform(0.85, 1.45), 1, rng.uniform(0.7, 1.05)]))
    return brush.mask(extent > 0.4)


def blot(bgr: np.ndarray, face: np.ndarray, rng: Generator) -> np.ndarray:
    """Whatever else wood should not have: a burn, a cavity, torn fibres, oil, algae, filler or metal."""
    width_mm = log_uniform(rng, 10, 110)
    window, inside_mm = _ragged_patch(rng, face, width_mm, width_mm * log_uniform(rng, 0.4, 6))
    brush = Brush(bgr, face, window)
    extent, style = ramp(inside_mm, log_uniform(rng, 0.3, 3)), rng.random()
    texture = noise(rng, brush.shape, size_mm := log_uniform(rng, 0.8, 6), size_mm * log_uniform(rng, 0.7, 6))
    if style < 0.35:
        gain = log_uniform(rng, 0.08, 0.36) * np.array([rng.uniform(0.7, 1.4), 1, rng.uniform(0.8, 1.4)])
        brush.tint(extent * (1 + rng.uniform(0, 0.12) * texture), gain)
    elif style < 0.65:  # Torn fibres catch the light, and throw shadows.
        brush.tint(extent * ramp(texture + 0.2, 0.8), rng.uniform(0.15, 0.5) * np.array([0.85, 1, 1.2]))
        brush.tint(extent * ramp(-texture - 0.4), np.full(3, rng.uniform(0.9, 1.3)))
    else:
        colour = rng.uniform(15, 230) * rng.uniform(0.85, 1.15, 3) if style < 0.8 else rng.uniform(10, 200, 3)
        if np.abs(colour - brush.wood()).max() < 70:
            return brush.mask(np.zeros(brush.shape, bool))
        brush.overlay(extent, (1 + rng.uniform(0.02, 0.25) * texture)[..., None] * colour.astype(np.float32))
    return brush.mask(extent > 0.4)


def debarked_wane(bgr: np.ndarray, face: np.ndarray, rng: Generator) -> np.ndarray:
    """The log's round side after the debarker: close to the wood's colour, with no rings, and often scraps of bark."""
    band = edge_band(rng, face, log_uniform(rng, 3.5, 55), log_uniform(rng, 200, 3000))
    if band is None:
        return np.zeros(face.shape, bool)
    (window, inside_mm), band_mm = band
    brush = Brush(bgr, face, window)
    inside_mm = inside_mm + rng.uniform(0, 0.6) * wander(rng, len(band_mm), log_uniform(rng, 4, 30)) * ramp(band_mm)
    extent, wood, has_scraps = ramp(inside_mm, log_uniform(rng, 0.4, 2)), brush.wood(), rng.random() < 0.6
    light = rng.uniform(0.72, 1.02 if has_scraps else 0.88)
    light -= rng.uniform(0 if has_scraps else 0.08, 0.33) * ramp(inside_mm / np.maximum(band_mm, 3))
    light += rng.uniform(0.005, 0.04) * noise(rng, brush.shape, log_uniform(rng, 0.7, 4), log_uniform(rng, 3, 30))
    filled = np.where(face[window][..., None], bgr[window], wood.astype(np.uint8))
    smooth = cv2.blur(filled, (int(rng.integers(13, 60)), 9))
    tint = np.array([rng.uniform(0.72, 1), rng.uniform(0.9, 1), 1], np.float32)
    brush.overlay(extent, smooth * tint * light[..., None])
    if has_scraps:
        # The debarker's knives leave bars across the board.
        bars = noise(rng, brush.shape, log_uniform(rng, 6, 40), log_uniform(rng, 1.5, 8))
        scraps = rng.uniform(0, 0.9) * bars + noise(rng, brush.shape, log_uniform(rng, 6, 30), log_uniform(rng, 10, 40))
        scraps += 0.25 * noise(rng, brush.shape, 1, 2) + rng.uniform(-0.5, 1.2)
        amount = ramp(inside_mm - rng.uniform(0, 3)) * ramp(scraps, rng.uniform(0.2, 1.2))
        brush.overlay(amount, _bark(rng, brush.shape, wood) * np.float32(rng.uniform(1, 1.4)))
    return brush.mask((extent > 0.4) & (band_mm > 1))
