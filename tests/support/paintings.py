"""A second set of painters, for testing only. They share no code or recipe with those that the tables learn from.

Those threshold noise and multiply BGR. These draw polygons and strokes on square pixels, mix in Lab or in linear light,
and are then sampled down as a camera would. The signature is the same: see `edge.synthetic.paint`.
"""

import cv2
import numpy as np

from edge.vision.evidence import PIXEL_MM

FINE_MM = PIXEL_MM[0]


def wood_face(bgr):
    """Each row from its first wood to its last."""
    wood = cv2.medianBlur(np.ascontiguousarray(bgr[..., 2]), 5) > 70
    return np.maximum.accumulate(wood, axis=1) & np.maximum.accumulate(wood[:, ::-1], axis=1)[:, ::-1]


def _sheet(face):
    return np.zeros((round(face.shape[0] * PIXEL_MM[1] / FINE_MM), face.shape[1]), np.uint8)


def _sampled(sheet, face, blur_mm=0.15):
    sheet = cv2.GaussianBlur(sheet, (0, 0), blur_mm / FINE_MM)
    return cv2.resize(sheet, face.shape[::-1], interpolation=cv2.INTER_AREA) / np.float32(255) * face


def _centre_mm(face, rng, margin_mm):
    size = [2 * round(margin_mm / step) + 1 for step in PIXEL_MM[::-1]]
    inner = cv2.erode(face.astype(np.uint8), np.ones(size, np.uint8), borderValue=0)
    ys, xs = np.nonzero(inner if inner.any() else np.ones_like(inner))
    pick = rng.integers(len(xs))
    return np.array([xs[pick], ys[pick]]) * PIXEL_MM


def _outline_mm(rng, centre_mm, half_mm, ragged):
    """An ellipse whose radius is a random Fourier series."""
    angles = np.linspace(0, 2 * np.pi, 200, endpoint=False)
    radius = 1 + sum(ragged / k * np.sin(k * angles + rng.uniform(0, 7)) for k in range(2, 14))
    return centre_mm + radius[:, None] * np.stack([np.cos(angles), np.sin(angles)], axis=1) * half_mm


def _fill(sheet, outline_mm, value=255):
    return cv2.fillPoly(sheet, [(outline_mm / FINE_MM * 16).round().astype(np.int32)], value, cv2.LINE_AA, shift=4)


def _dabs(face, rng, count, centre_mm, half_mm, across_mm, along_mm):
    """Many overlapping strokes along the grain, each of its own weight."""
    sheet = _sheet(face)
    for _ in range(count):
        x, y = (centre_mm + rng.uniform(-1.1, 1.1, 2) * half_mm) / FINE_MM
        size = rng.uniform(0.4, 1.6, 2) * (across_mm, along_mm) / FINE_MM
        cv2.ellipse(sheet, ((x, y), tuple(size), rng.normal(0, 3)), int(rng.integers(60, 256)), -1)
    return sheet


def _mix(bgr, amount, colour):
    """Mix in linear light."""
    amount = np.clip(amount, 0, 1)[..., None]
    bgr[:] = np.sqrt((1 - amount) * bgr.astype(np.float32) ** 2 + amount * np.square(colour)).clip(0, 255).round()


def _shift_lab(bgr, amount, shift):
    lab = cv2.cvtColor(bgr / np.float32(255), cv2.COLOR_BGR2Lab) + amount[..., None] * np.array(shift, np.float32)
    shifted = (cv2.cvtColor(lab.astype(np.float32), cv2.COLOR_Lab2BGR) * 255).round()
    bgr[amount > 0] = shifted[amount > 0]


def _from_edge_mm(face, rng):
    """Each pixel's distance from one edge of the board."""
    if rng.random() < 0.5:
        return np.cumsum(face, axis=1) * PIXEL_MM[0]
    return np.cumsum(face[:, ::-1], axis=1)[:, ::-1] * PIXEL_MM[0]


def _wedge_mm(face, rng, widest_mm):
    """A width for each row: a wedge that comes in at one end of the frame, and may run out within it."""
    along_mm = np.arange(len(face)) * PIXEL_MM[1]
    walk = np.cumsum(rng.normal(0, 0.06, len(face)))
    width_mm = (widest_mm + walk) * np.sqrt(np.maximum(1 - along_mm / rng.uniform(80, 400), 0))
    return width_mm[:: rng.choice([-1, 1]), None]


def blue_stain(bgr, face, rng):
    band = np.clip((_wedge_mm(face, rng, rng.uniform(10, 35)) - _from_edge_mm(face, rng)) / 3, 0, 1) * face
    middle_mm = np.array(face.shape[::-1]) * PIXEL_MM / 2
    flames = _sampled(_dabs(face, rng, 150, middle_mm, middle_mm, 3, 60), face, 0.6)
    _shift_lab(bgr, band * (0.7 + 0.6 * flames), rng.uniform(0.8, 2) * np.array([-10, -2.5, -9]))
    return band > 0.4


def rot(bgr, face, rng):
    centre_mm, half_mm = _centre_mm(face, rng, 15), np.array([rng.uniform(8, 26), rng.uniform(40, 130)])
    extent = _sampled(_fill(_sheet(face), _outline_mm(rng, centre_mm, half_mm, 0.2)), face, rng.uniform(0.5, 1.5))
    count = int(half_mm.prod() / 5)
    blotches = _dabs(face, rng, count, centre_mm, half_mm, rng.uniform(1.5, 4), rng.uniform(6, 25))
    shift = -rng.uniform(16, 30), rng.uniform(4, 11), rng.uniform(-7, 1)
    _shift_lab(bgr, extent * (0.6 + 0.8 * _sampled(blotches, face, 0.4)), shift)
    if rng.random() < 0.67:  # The thesis saw grey in two thirds of its rot.
        stripes = _dabs(face, rng, count // 12, centre_mm, half_mm, 1.6, 35)
        _mix(bgr, extent * _sampled(stripes, face, 0.3), rng.uniform(0.7, 1.2) * np.array([72.0, 82, 90]))
    return extent > 0.5


def water_stain(bgr, face, rng):
    centre_mm, half_mm = _centre_mm(face, rng, 15), np.array([rng.uniform(12, 60), rng.uniform(35, 110)])
    sheet = _fill(_sheet(face), _outline_mm(rng, centre_mm, half_mm, 0.14))
    deep_mm = cv2.distanceTransform((sheet > 127).astype(np.uint8), cv2.DIST_L2, 3) * FINE_MM
    sheet = (sheet * (0.65 + 0.35 * np.exp(-deep_mm / rng.uniform(1, 4)))).astype(np.uint8)
    if rng.random() < 0.6:
        tilt_mm, far_mm = rng.uniform(-15, 15), rng.choice([-400, 400])
        sticker = np.array([[-300, -tilt_mm], [300, tilt_mm], [300, far_mm], [-300, far_mm]])
        _fill(sheet, sticker + centre_mm - (0, np.sign(far_mm) * rng.uniform(-20, 0)), 0)
    amount = _sampled(sheet, face, rng.uniform(0.3, 0.8))
    _shift_lab(bgr, amount, (-rng.uniform(10, 27), rng.uniform(2, 8), rng.uniform(-3, 4)))
    return amount > 0.3


def insect_hole(bgr, face, rng):
    sheet, floors = _sheet(face), _sheet(face)
    for _ in range(3):
        centre_mm, radius_mm = _centre_mm(face, rng, 8), rng.uniform(0.75, 3)
        _fill(sheet, _outline_mm(rng, centre_mm, radius_mm - FINE_MM / 2, 0.04))
        _fill(floors, _outline_mm(rng, centre_mm + rng.normal(0, 0.2, 2) * radius_mm, 0.6 * radius_mm, 0.1))
    hole = _sampled(sheet, face)
    _mix(bgr, hole, rng.uniform(0.5, 1.3) * np.array([32.0, 46, 60]))
    _mix(bgr, hole * _sampled(floors, face), np.full(3, rng.uniform(8, 28)))
    return hole > 0.5


def wane(bgr, face, rng):
    width_mm, from_edge_mm = _wedge_mm(face, rng, rng.uniform(5, 35)), _from_edge_mm(face, rng)
    band = np.clip((width_mm - from_edge_mm) / 0.5, 0, 1) * face
    # Plates of bark: the cells round random seeds, each with its own tone, and fissures between them.
    seeds = (rng.random(face.shape) > rng.uniform(0.002, 0.012)).astype(np.uint8)
    _, plates = cv2.distanceTransformWithLabels(seeds, cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL)
    tones = rng.uniform(0.75, 1.25, plates.max() + 1)
    tones[rng.random(len(tones)) < rng.choice([0, 0.3, 0.6])] = 1.6  # flaked off
    fissures = cv2.morphologyEx(plates.astype(np.float32), cv2.MORPH_GRADIENT, np.ones((2, 2))) > 0
    surface = cv2.GaussianBlur(tones[plates] * (1 - 0.3 * fissures) + rng.normal(0, 0.1, face.shape), (0, 0), 0.7)
    lit = np.cos(0.75 * np.clip(1 - from_edge_mm / np.maximum(width_mm, 1), 0, 1))  # The log curves away.
    colour = np.array([[44, 70, 102], [58, 76, 92], [36, 60, 96]][rng.integers(3)])
    _mix(bgr, band, (surface * lit)[..., None] * colour)
    return band > 0.5


def dirt(bgr, face, rng):
    sheet, centre_mm = _sheet(face), _centre_mm(face, rng, 10)
    for _ in range(rng.integers(5, 40)):
        _fill(sheet, _outline_mm(rng, centre_mm + rng.normal(0, 12, 2), rng.uniform(0.05, 0.4, 2), 0.4), 220)
    for _ in range(2):
        _fill(
            sheet, _outline_mm(rng, _centre_mm(face, rng, 10), rng.uniform(1.5, 7, 2), 0.45), int(rng.integers(70, 170))
        )
    amount = _sampled(sheet, face, 0.3) * rng.uniform(0.7, 1.2, face.shape)
    _mix(bgr, amount, np.array([48.0, 54, 56]))
    return amount > 0.15


PAINTERS = {painter.__name__: painter for painter in (blue_stain, rot, insect_hole, wane, water_stain, dirt)}
