"""Paints defects that have few real labels, and their lookalikes, on wood at the working scale.

A painter changes `bgr` in place, only where `face` is true, and returns the mask of its paint, which may be empty.
"""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator

from edge.synthetic.brush import Brush, PaintPatch, around, edge_band, log_uniform, noise, ramp, spot, tongue, wander
from edge.vision.evidence import PIXEL_MM

Painter = Callable[[np.ndarray, np.ndarray, Generator], np.ndarray]


def _absorbed(rng: Generator, gain: tuple[float, float, float], strength: float, hue: float = 0.1) -> np.ndarray:
    """The gain of `strength` coats of a dye, with its hue varied."""
    return np.array(gain) ** (strength * (1 + hue * rng.uniform(-1, 1, 3)))


def blue_stain(bgr: np.ndarray, face: np.ndarray, rng: Generator) -> np.ndarray:
    """Mostly a faint streaky band along an edge; else a tongue, or the whole face."""
    where = rng.random()
    strength = rng.uniform(0.65, 1.4) if rng.random() < 0.75 else rng.uniform(1.4, 3)
    band = edge_band(rng, face, log_uniform(rng, 5, 45), log_uniform(rng, 180, 1500)) if where < 0.62 else None
    if band:
        patch = band[0]
    elif where < 0.92:
        patch = tongue(rng, face, log_uniform(rng, 5, 45), log_uniform(rng, 40, 500))
        strength *= 1.15
    else:
        # With no clear wood beside it, only a strong stain can be told from another lamp.
        patch = PaintPatch((slice(0, face.shape[0]), slice(0, face.shape[1])), np.full((1, 1), 99, np.float32))
        strength = rng.uniform(2, 3.4)
    brush = Brush(bgr, face, patch.window)
    streaks = noise(rng, brush.shape, log_uniform(rng, 1, 5), log_uniform(rng, 35, 150))
    extent = ramp(patch.inside_mm + rng.uniform(0.3, 1.3) * streaks, log_uniform(rng, 1.2, 6))
    if rng.random() < 0.4:  # The fungus follows rays and rings, which leaves sharp-edged flames.
        streaks = np.clip(3 * streaks, -1.2, 1.2)
    amount = extent * (1 + rng.uniform(0, 0.4) / strength**0.5 * streaks)
    blue = rng.uniform(0.9, 0.99 if strength > 2 else 0.965)
    brush.tint(amount, _absorbed(rng, (blue, 0.86, 0.815), strength, hue=0.07))
    return brush.mask(np.broadcast_to(extent > 0.3, brush.shape))


def rot(bgr: np.ndarray, face: np.ndarray, rng: Generator) -> np.ndarray:
    """A frayed brown patch, mottled or streaked, often with grey stripes or pockets."""
    width_mm, length_mm = log_uniform(rng, 12, 70), log_uniform(rng, 70, 700)
    band = edge_band(rng, face, width_mm, 1.5 * length_mm) if rng.random() < 0.15 else None
    patch = band[0] if band else tongue(rng, face, width_mm, length_mm)
    brush = Brush(bgr, face, patch.window)
    streaks = noise(rng, brush.shape, log_uniform(rng, 0.8, 3.5), log_uniform(rng, 12, 70))
    mottle = noise(rng, brush.shape, log_uniform(rng, 1.5, 7), log_uniform(rng, 3, 16))
    clouds = noise(rng, brush.shape, 9, 45)
    extent = ramp(patch.inside_mm + rng.uniform(0.5, 1.7) * (streaks + 0.6 * mottle + clouds), log_uniform(rng, 1.5, 7))
    streaky = rng.random()
    texture = rng.uniform(0.17, 0.38) * (streaky * streaks + (1.1 - streaky) * mottle + 0.5 * clouds)
    green = rng.uniform(0.62, 0.72)
    brown = (green - rng.uniform(0.03, 0.13), green, green + rng.uniform(0.03, 0.115))
    brush.tint(extent * (1 + texture), _absorbed(rng, brown, log_uniform(rng, 0.7, 1.9), hue=0.04))
    if rng.random() < 0.65:
        stripes = noise(rng, brush.shape, log_uniform(rng, 0.9, 3), log_uniform(rng, 15, 80)) + 0.3 * mottle
        grey = rng.uniform(45, 115) * np.array([rng.uniform(0.78, 0.95), 1, rng.uniform(1.03, 1.15)])
        brush.cover(rng.uniform(0.5, 0.9) * extent * ramp(stripes - rng.uniform(0.3, 1.1), rng.uniform(0.5, 1.5)), grey)
    if rng.random() < 0.35:
        pockets = noise(rng, brush.shape, rng.uniform(0.8, 2), rng.uniform(3, 9)) * extent
        brush.cover(
            0.85 * ramp(pockets - rng.uniform(1.1, 1.6), 0.3), rng.uniform(0.8, 1.1) * np.array([150, 200, 222])
        )
        if rng.random() < 0.5:
            brush.tint(ramp(pockets - 1.9, 0.2), (0.2, 0.22, 0.27))
    return brush.mask(extent > 0.3)


def insect_hole(bgr: np.ndarray, face: np.ndarray, rng: Generator) -> np.ndarray:
    """A few round holes. Unlike a pin knot, a hole is sharp, dark all through, and leaves the grain straight."""
    mask = np.zeros(face.shape, bool)
    usual_mm = log_uniform(rng, 1.5, 6)
    for _ in range(rng.integers(1, 7)):
        radius_mm = float(np.clip(usual_mm * rng.uniform(0.75, 1.3), 1.5, 6)) / 2
        window, xs, ys = around(face.shape, *spot(rng, face), radius_mm + 2.5, radius_mm + 4)
        if not face[window].all() or mask[window].any():
            continue
        brush = Brush(bgr, face, window)
        oval, skew = rng.uniform(0.87, 1.15), rng.uniform(-0.15, 0.15)
        inside_mm = radius_mm - np.hypot(xs * oval + skew * ys, ys / oval)
        inside_mm += rng.uniform(0, 0.07) * radius_mm * noise(rng, brush.shape, 1, 1)
        rim = rng.random()
        if rim < 0.25:  # Ambrosia beetles bring a fungus that stains along the grain.
            halo = ramp(1 - np.hypot(xs / (radius_mm + 1.2), ys / (radius_mm + 4)), 0.6)
            brush.tint(halo, _absorbed(rng, (0.8, 0.74, 0.72), rng.uniform(0.4, 1.4)))
        elif rim < 0.4:  # torn fibres
            brush.tint(ramp(inside_mm + 0.8, 0.5), (1.08, 1.06, 1.05))
        hole = ramp(inside_mm / rng.uniform(0.35, 0.75) + 0.5)
        dark = log_uniform(rng, 10, 48) * np.array([rng.uniform(0.6, 1), 1, rng.uniform(1, 1.35)])
        brush.cover(hole, dark)
        if rng.random() < 0.5:  # The lamp reaches a little way down one wall.
            angle = rng.uniform(0, 2 * np.pi)
            wall = ramp((xs * np.cos(angle) + ys * np.sin(angle)) / radius_mm - 0.1)
            brush.cover(hole * wall, rng.uniform(0.6, 1.2) * np.array([42, 68, 92]))
        brush.mask(hole > 0.4, into=mask)
    return mask


def wane(bgr: np.ndarray, face: np.ndarray, rng: Generator) -> np.ndarray:
    """The log's round side along an edge: under bark, peeled with scraps of bark left, or bare and in shade."""
    band = edge_band(rng, face, log_uniform(rng, 3.5, 40), log_uniform(rng, 120, 1500))
    if band is None:
        return np.zeros(face.shape, bool)
    patch, band_mm = band
    brush = Brush(bgr, face, patch.window)
    inside_mm = patch.inside_mm + rng.uniform(0.05, 0.45) * wander(rng, len(band_mm), 4) * ramp(band_mm)
    extent = ramp(inside_mm, rng.uniform(0.3, 0.9))
    fine = noise(rng, brush.shape, log_uniform(rng, 0.5, 2.5), log_uniform(rng, 1.2, 9))
    coarse = noise(rng, brush.shape, log_uniform(rng, 3, 25), log_uniform(rng, 4, 30))
    green = rng.uniform(0.6, 0.88)
    bark = log_uniform(rng, 62, 135) * np.array([green * (green - rng.uniform(0, 0.2)), green, 1])
    style = rng.random()
    if style < 0.45:
        brush.cover(extent, bark)
    else:
        # No saw has cut here, so the rings do not show.
        peeled = rng.uniform(120, 170) * np.array([green / 2 + rng.uniform(0, 0.12), 0.45 + 0.42 * green, 1])
        brush.cover(rng.uniform(0.75, 1) * extent, peeled)
        if style < 0.85:
            brush.cover(extent * ramp(coarse + 0.4 * fine + rng.uniform(-0.4, 0.8), rng.uniform(0.2, 1)), bark)
    rough = rng.uniform(0.06, 0.2) if style < 0.45 else rng.uniform(0.02, 0.08)
    shade = rng.uniform(0, 0.35) * ramp(inside_mm / np.maximum(band_mm, 3))
    grit = 0.04 * noise(rng, brush.shape, 0.5, 1)
    brush.tint(extent * (shade + rough * (fine + 0.6 * coarse) + grit), (0, 0, 0))
    if rng.random() < 0.4:  # inner bark, cut through by the saw
        line = extent * ramp(rng.uniform(0.8, 2) - inside_mm, 0.6)
        brush.tint(line, _absorbed(rng, (0.5, 0.55, 0.68), rng.uniform(0.5, 1.5)))
    return brush.mask((extent > 0.4) & (band_mm > 1))


def water_stain(bgr: np.ndarray, face: np.ndarray, rng: Generator) -> np.ndarray:
    """No defect: an even brown wash with a tide line, often cut off straight where a sticker lay."""
    width_mm, length_mm = log_uniform(rng, 18, 150), log_uniform(rng, 60, 500)
    patch = tongue(rng, face, width_mm, length_mm)
    brush = Brush(bgr, face, patch.window)
    clouds = noise(rng, brush.shape, log_uniform(rng, 8, 30), log_uniform(rng, 15, 60))
    wicked = noise(rng, brush.shape, 2, 20)  # Water creeps along the fibres.
    inside_mm = patch.inside_mm + rng.uniform(0.5, 1.5 + 0.04 * width_mm) * (clouds + rng.uniform(0, 0.5) * wicked)
    extent = ramp(inside_mm, log_uniform(rng, 0.7, 6))
    tide = rng.uniform(0, 0.8) * ramp(1 - inside_mm / log_uniform(rng, 2, 8))
    if rng.random() < 0.6:
        rows, columns = brush.shape
        xs = (np.arange(columns, dtype=np.float32) - columns / 2) * PIXEL_MM[0]
        ys = (np.arange(rows, dtype=np.float32)[:, None] - rng.uniform(0.25, 0.75) * rows) * PIXEL_MM[1]
        past_mm = (ys + rng.uniform(-0.08, 0.08) * xs) * (1 if rng.random() < 0.5 else -1)
        if rng.random() < 0.4:  # The stain goes on beyond the sticker.
            past_mm = np.abs(past_mm) - rng.uniform(10, 22)
        extent *= ramp(past_mm, rng.uniform(0.7, 2))
    brown = (rng.uniform(0.68, 0.77), 0.8, rng.uniform(0.83, 0.88))
    amount = extent * (1 + tide + rng.uniform(0, 0.12) * clouds)
    brush.tint(amount, _absorbed(rng, brown, log_uniform(rng, 0.45, 1.7), hue=0.04))
    return brush.mask(extent > 0.3)


def _specks(rng: Generator, xs: np.ndarray, ys: np.ndarray, fade: np.ndarray) -> np.ndarray:
    size_mm = rng.uniform(0.4, 1.1)
    grit = noise(rng, fade.shape, size_mm, size_mm * rng.uniform(1, 2))
    return ramp(grit + ramp(fade, 0.5) - rng.uniform(2.4, 3.3), 0.7) * (fade > 0)


def _smudge(rng: Generator, xs: np.ndarray, ys: np.ndarray, fade: np.ndarray) -> np.ndarray:
    # Dirt catches on the ridges of the grain, and so is grainy where a stain is smooth.
    grit = noise(rng, fade.shape, rng.uniform(0.4, 1.2), rng.uniform(0.8, 2))
    blot = ramp(fade + 0.25 * noise(rng, fade.shape, 4, 5) - 0.2)
    return rng.uniform(0.3, 0.8) * blot * (1 + rng.uniform(0.08, 0.5) * np.minimum(grit, 0.5))


def _pencil(rng: Generator, xs: np.ndarray, ys: np.ndarray, fade: np.ndarray) -> np.ndarray:
    stroke = np.zeros(fade.shape, np.uint8)
    # Strokes cross the board: one along the grain would teach that cracks are dirt.
    corners = np.stack([np.linspace(0.05, 0.95, 4), rng.uniform(0.1, 0.9, 4)], axis=1) * fade.shape[::-1]
    path = cv2.resize(corners, (2, 24), interpolation=cv2.INTER_CUBIC)
    cv2.polylines(stroke, [path.astype(np.int32)], False, (255,), int(rng.integers(1, 3)), cv2.LINE_AA)
    return stroke * np.float32(rng.uniform(0.4, 0.9) / 255) * ramp(noise(rng, fade.shape, 0.6, 1) + 1.8, 2)


def _scuff(rng: Generator, xs: np.ndarray, ys: np.ndarray, fade: np.ndarray) -> np.ndarray:
    bars = np.sin((ys + rng.uniform(-0.3, 0.3) * xs) * rng.uniform(0.7, 2.5)) + 0.7 * noise(rng, fade.shape, 1.2, 1.2)
    return rng.uniform(0.25, 0.7) * ramp(fade, 0.6) * ramp(bars, 1.2)


def dirt(bgr: np.ndarray, face: np.ndarray, rng: Generator) -> np.ndarray:
    """No defect: specks, smudges, pencil strokes and roller scuffs."""
    mask = np.zeros(face.shape, bool)
    for _ in range(rng.integers(1, 4)):
        draw = (_specks, _smudge, _pencil, _scuff)[rng.integers(4)]
        across_mm = log_uniform(rng, 3 if draw is _smudge else 10, 30)
        along_mm = across_mm * rng.uniform(0.4, 1 if draw is _pencil else 1.6)
        window, xs, ys = around(face.shape, *spot(rng, face), across_mm, along_mm)
        amount = draw(rng, xs, ys, 1 - (xs / across_mm) ** 2 - (ys / along_mm) ** 2)
        brush = Brush(bgr, face, window)
        brush.tint(amount, rng.uniform(0.22, 0.45) * np.array([rng.uniform(0.9, 1.35), 1, rng.uniform(0.9, 1.1)]))
        brush.mask(amount > 0.1, into=mask)
    return mask


PAINTERS: dict[str, Painter] = {
    painter.__name__: painter for painter in (blue_stain, rot, insect_hole, wane, water_stain, dirt)
}
