"""Rendered boards laid on several kinds of line. This shares no code with the face network's training scenes."""

import functools

import cv2
import numpy as np

from edge.synthetic.hardwood import render_hardwood
from edge.synthetic.softwood import render_board
from edge.vision.evidence import PIXEL_MM

LENGTH_MM, MARGIN_MM = 700, (45, 160)
DARK, SAWDUST = (26, 24, 20), (120, 175, 210)


@functools.cache
def face(hardwood=False):
    """Wood 200 mm wide, and longer than a board."""
    size = {"length_mm": LENGTH_MM + 2 * MARGIN_MM[1] + 5, "width_mm": 200}
    board = render_hardwood(4, **size)[0] if hardwood else render_board(4, clear=True, **size)
    x0, y0, x1, y1 = board.board_px
    return board.bgr[y0:y1, x0:x1]


def grid(width_mm):
    """Each pixel's middle, in mm from the left edge and from the leading end of a board of this width."""
    sizes = zip((width_mm, LENGTH_MM), MARGIN_MM, PIXEL_MM, strict=True)
    axes = [(np.arange(round((size + 2 * margin) / px)) + 0.5) * px - margin for size, margin, px in sizes]
    return np.meshgrid(*axes, sparse=True)


def plain(colour):
    def draw(x, y):
        return np.random.default_rng(0).normal(0, 1.5, (y.size, x.size, 1)) + colour

    return draw


def painted(picture, where, colour):
    return np.where(np.broadcast_to(where, picture.shape[:2])[..., None], colour, picture)


def rollers(x, y):
    shine = 50 + 150 * np.sin(y % 170 / 60 * np.pi)
    return painted(plain(DARK)(x, y), y % 170 < 60, shine[..., None] * (1.03, 1, 0.98))


def slats(x, y):
    return painted(plain((135, 130, 128))(x, y), y % 55 < 7, DARK)


def chains(x, y):
    return painted(plain(DARK)(x, y), ((x + 30) % 95 < 22) & (y % 32 < 26), (125, 120, 118))


def chips(x, y):
    picture = plain(DARK)(x, y)
    for at_x, at_y, length, degrees in np.random.default_rng(1).uniform(0, (x.size, y.size, 30, 180), (90, 4)):
        corners = cv2.boxPoints(((0, 0), (length + 5, length / 4 + 2), degrees)) / PIXEL_MM + (at_x, at_y)
        cv2.fillPoly(picture, [corners.astype(np.int32)], SAWDUST)
    return picture


def sawdust(x, y):
    """A heap against each end."""
    grains = np.random.default_rng(2).normal(1, 0.11, (y.size // 2, x.size // 4))
    heap = cv2.resize(grains, (x.size, y.size), interpolation=cv2.INTER_CUBIC)[..., None] * SAWDUST
    inside = np.hypot((x - x.mean()) / 75, np.minimum(abs(y), abs(y - LENGTH_MM)) / 70) < 1
    return painted(plain(DARK)(x, y), inside, heap)


BELTS = {
    "dark": DARK,
    "grey": (118, 116, 115),
    "white": (228, 226, 224),
    "blue": (175, 105, 35),
    "green": (70, 120, 35),
}
LINES = {name: plain(colour) for name, colour in BELTS.items()} | {
    draw.__name__: draw for draw in (rollers, slats, chains, chips, sawdust)
}


def empty(line, width_mm=120):
    return LINES[line](*grid(width_mm)).clip(0, 255).astype(np.uint8)


def laid_on(line, width_mm=120, slant=0.0, shift_mm=(0.0, 0.0), gains=1.0, hardwood=False):
    """A board LENGTH_MM long. `slant` is the slope of its leading end, and pixels on its borders are mixed."""
    x, y = grid(width_mm)
    wood = face(hardwood)[: y.size, np.arange(x.size).clip(100, 827) - 100] * np.float32(gains)
    x, y = x - shift_mm[0], y - shift_mm[1]
    across = (np.minimum(x, width_mm - x) / PIXEL_MM[0] + 0.5).clip(0, 1)
    along = (np.minimum(y - slant * (x - width_mm / 2), LENGTH_MM - y) / PIXEL_MM[1] + 0.5).clip(0, 1)
    cover = (across * along)[..., None]
    return (cover * wood + (1 - cover) * empty(line, width_mm)).round().clip(0, 255).astype(np.uint8)
