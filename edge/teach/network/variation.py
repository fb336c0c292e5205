"""How often training shows the network each painted defect, mark, species, lamp and camera."""

from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from edge.kinds import ANY_KNOT
from edge.synthetic import defects, flaws, marks, paint, photography, surfaces
from edge.synthetic.brush import log_uniform


class Painting(NamedTuple):
    kind: str
    paint: paint.Painter
    share: float  # of the crops


def _drawn_knot(kind: str, bgr: np.ndarray, face: np.ndarray, rng: Generator) -> np.ndarray:
    y, x = divmod(int(rng.choice(np.flatnonzero(face))), face.shape[1])
    window, drawn = defects.knot(bgr, face, rng, defects.Knot(kind, x, y, log_uniform(rng, 3, 30)))
    mask = np.zeros(face.shape, bool)
    mask[window] = drawn
    return mask & face


_PAINTINGS = (
    Painting("blue_stain", paint.blue_stain, 0.06),
    Painting("rot", paint.rot, 0.02),
    Painting("insect_hole", paint.insect_hole, 0.028),
    Painting("wane", paint.wane, 0.016),
    Painting("wane", flaws.debarked_wane, 0.042),
    Painting("crack", flaws.split, 0.02),
    Painting("break", flaws.cross_break, 0.02),
    Painting("blemish", flaws.bark_pocket, 0.02),
    Painting("blemish", flaws.mould, 0.012),
    Painting("blemish", flaws.blot, 0.02),
    Painting(ANY_KNOT, flaws.plain_knot, 0.04),
    # The simulator's boards have these.
    Painting("sound_knot", partial(_drawn_knot, "sound_knot"), 0.006),
    Painting("dead_knot", partial(_drawn_knot, "dead_knot"), 0.008),
)
PAINTED_KINDS = ("blue_stain", "rot", "insect_hole", "wane", "blemish", "break")  # no labelled set has enough of these
_MARKS = ((marks.crayon, 0.03), (marks.stamp, 0.03), (paint.dirt, 0.025), (paint.water_stain, 0.015))
_OTHER_MILL = 0.6  # The remaining crops keep their own mill's lamp and camera, give or take a little.


def choose_painting(rng: Generator) -> Painting | None:
    chosen = np.searchsorted(np.cumsum([each.share for each in _PAINTINGS]), rng.random())
    return _PAINTINGS[chosen] if chosen < len(_PAINTINGS) else None


def change_species(bgr: np.ndarray, clear: np.ndarray, rng: Generator, variety: float) -> None:
    if rng.random() < 0.1 * variety:
        surfaces.change_grain(bgr, clear, rng)
    if rng.random() < 0.04 * variety:
        surfaces.add_heartwood(bgr, np.ones_like(clear), rng)


def marked(bgr: np.ndarray, face: np.ndarray, rng: Generator, drawn: bool, marks: bool) -> np.ndarray:
    """With `marks`, add marks that are no defects. `drawn` says whether anything was painted or pasted before."""
    for painter, share in _MARKS if marks else ():
        if rng.random() < share:
            drawn |= bool(painter(bgr, face, rng).any())
    # The labelled pictures may be JPEGs, and paint must not stand out by being crisper than they are.
    return photography.compressed(bgr, rng) if rng.random() < (0.7 if drawn else 0.05) else bgr


def photographed(
    bgr: np.ndarray, face: np.ndarray, wood: np.ndarray | None, rng: Generator, variety: float
) -> np.ndarray:
    """`wood` is the colour of clear wood in the picture; without it the picture keeps its colour."""
    elsewhere = rng.random() < _OTHER_MILL * variety

    def happens(here: float, there: float) -> bool:
        return bool(rng.random() < (there if elsewhere else here))

    if happens(0.35, 0.35):
        bgr = photography.with_crisp_colour(bgr, rng)
    if happens(0, 0.3):
        surfaces.saw(bgr, face, rng)
    if happens(0.05, 0.25):
        bgr = photography.shaded(bgr, rng)
    if happens(0, 0.5) and wood is not None:
        bgr = photography.recoloured(bgr, wood, rng)
    else:
        bgr = photography.under_like_lamp(bgr, rng)
    if happens(0, 0.4):
        bgr = photography.tone_mapped(bgr, rng)
    if happens(0, 0.4):
        bgr = photography.through_sensor(bgr, rng)
    if happens(0.12, 0.25):
        bgr = photography.refocused(bgr, rng)
    return photography.compressed(bgr, rng) if happens(0, 0.2) else bgr


def seen_again(bgr: np.ndarray, rng: Generator) -> np.ndarray:
    """The same wood on another pass, where nothing about it has changed and no answer should."""
    if rng.random() < 0.15:
        bgr = photography.shaded(bgr, rng)
    if rng.random() < 0.2:
        bgr = photography.tone_mapped(bgr, rng)
    return photography.with_noise(bgr, rng) if rng.random() < 0.5 else bgr
