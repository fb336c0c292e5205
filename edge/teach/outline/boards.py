"""The boards in a training scene: their shapes, and the things on a face that must not be taken for belt."""

from typing import NamedTuple

import numpy as np

from edge.teach.outline.sheet import Paint, Sheet, blend, colour

NARROWEST_MM = 15


class Placing(NamedTuple):
    """Where a board lies."""

    left_mm: np.ndarray  # in each row
    width_mm: float
    ends_mm: list[float]  # those in view
    cover: np.ndarray

    def spot(self, sheet: Sheet) -> tuple[float, float]:
        return float(self.left_mm.mean()) + sheet.between(0, self.width_mm), sheet.between(0, sheet.length_mm)

    def edge_mm(self, right: bool) -> np.ndarray:
        return self.left_mm + right * self.width_mm


def place_board(sheet: Sheet, may_fill_view: bool) -> Placing:
    kind = sheet.rng.random()
    if kind < 0.12 and may_fill_view:
        width_mm, left = sheet.width_mm + 200, -100.0
    elif kind < 0.3:  # It nearly fills the view.
        left = sheet.size(1, 25) - 2
        width_mm = sheet.width_mm - left - sheet.size(1, 25) + 2
    else:
        width_mm = sheet.size(NARROWEST_MM, 60) if kind < 0.47 else sheet.between(0.3, 0.9) * sheet.width_mm
        left = sheet.between(-8, sheet.width_mm - width_mm + 8)
    skew = sheet.rng.normal(0, 0.08 if sheet.chance(0.15) else 0.015)
    left_mm = left + skew * (sheet.y_mm - sheet.length_mm / 2) + sheet.size(0.05, 1) * sheet.wander(120)
    if sheet.chance(0.08):  # where two frames, or two boards, meet
        left_mm += sheet.either_sign(sheet.size(1, 30)) * sheet.below(sheet.between(0, sheet.length_mm))
    rough_mm = sheet.size(0.02, 0.8)
    cover = sheet.strip(left_mm + rough_mm * sheet.wander(6), width_mm + rough_mm * sheet.wander(6))
    ends_mm, kind = [], sheet.rng.random()
    if kind < 0.5 and width_mm < sheet.width_mm + 100:
        ends_mm.append(sheet.size(1, 40) if sheet.chance(0.25) else sheet.between(0, sheet.length_mm))
        beyond = sheet.below(_end_line(sheet, ends_mm[0]))
        if kind < 0.08:  # The next board follows closely.
            ends_mm.append(ends_mm[0] + sheet.size(8, 120))
            beyond = (beyond - sheet.below(_end_line(sheet, ends_mm[1]))).clip(0, 1)
        cover = cover * (1 - beyond if kind < 0.2 else beyond)
    return Placing(left_mm, width_mm, ends_mm, cover)


def _end_line(sheet: Sheet, y_mm: float) -> np.ndarray:
    line = sheet.slanted(y_mm, sheet.rng.normal(0, 0.4 if sheet.chance(0.2) else 0.03))
    return line + sheet.size(0.5, 6) * sheet.noise(8, 1e4)[:1] if sheet.chance(0.1) else line


def _along_an_edge(sheet: Sheet, board: Placing, widest_mm: float) -> np.ndarray:
    """A band that tapers to its ends, or stops short."""
    length_mm, middle_mm = sheet.size(40, 2000), sheet.between(0, sheet.length_mm)
    taper = 1 - np.minimum(np.abs(sheet.y_mm - middle_mm) * (2 / length_mm), 1) ** sheet.size(1, 12)
    width_mm = taper * min(widest_mm, 0.6 * board.width_mm) * (1 + sheet.size(0.01, 0.25) * sheet.wander(25)).clip(0)
    return sheet.strip(board.edge_mm(sheet.chance(0.5)) - width_mm, 2 * width_mm)


def lost_wood(sheet: Sheet, board: Placing) -> np.ndarray:
    """Where the belt shows through a board: a lost edge, a notch or corner, a hole, or an open split."""
    kind = sheet.rng.random()
    if kind < 0.25:
        return _along_an_edge(sheet, board, sheet.size(4, 50))
    x_mm, y_mm = board.spot(sheet)
    if kind < 0.42:
        at_mm = float(board.edge_mm(sheet.chance(0.5)).mean()), (*board.ends_mm, y_mm)[0]
        return sheet.sticks(
            [(at_mm, sheet.size(0.2, 1.2) * board.width_mm, sheet.size(20, 120), sheet.rng.normal(0, 20))]
        )
    if kind < 0.65:
        width_mm = sheet.size(8, 70)
        return sheet.blob((x_mm, y_mm), width_mm, width_mm * sheet.size(0.7, 2), 0.05)
    left_mm = board.left_mm + sheet.between(0.1, 0.9) * board.width_mm + sheet.size(0.1, 2) * sheet.wander(60)
    return sheet.strip(left_mm, sheet.size(2.5, 20)) * sheet.below(y_mm - sheet.length_mm / 2)


def _bark(sheet: Sheet, wood: Paint) -> Paint:
    red, green = sheet.size(40, 135), sheet.between(0.55, 0.92)
    paint = colour(red * green * sheet.between(0.5, 0.92), red * green, red)
    paint = paint if sheet.chance(0.6) else wood * colour(0.7, 0.82, 1) * sheet.between(0.25, 0.6)
    plates = sheet.size(0.05, 0.3) * sheet.noise(sheet.size(1.5, 8), sheet.size(4, 25))
    return np.asarray(paint * np.exp(plates + sheet.size(0.02, 0.25) * sheet.noise(20, 50)))


def _wane(sheet: Sheet, face: Paint, board: Placing, wood: Paint) -> None:
    band = _along_an_edge(sheet, board, sheet.size(4, 60))
    if sheet.chance(0.3):  # with its bark off
        face *= 1 - band * (1 - colour(0.88, 0.96, 1) * sheet.between(0.4, 0.85))
    else:
        blend(face, _bark(sheet, wood), band)


def _bark_pocket(sheet: Sheet, face: Paint, board: Placing, wood: Paint) -> None:
    width_mm = sheet.size(5, 45)
    blend(face, _bark(sheet, wood), sheet.blob(board.spot(sheet), width_mm, width_mm * sheet.size(1.5, 12), 0.1))


def _knots(sheet: Sheet, face: Paint, board: Placing, wood: Paint) -> None:
    for _ in range(sheet.rng.integers(1, 4)):
        width_mm, at_mm = sheet.size(8, 100), board.spot(sheet)
        length_mm, darkness = width_mm * sheet.size(0.5, 2), sheet.size(0.15, 0.7)
        halo = sheet.blob(at_mm, 1.4 * width_mm, 1.7 * length_mm, 0, width_mm / 3)
        face *= 1 - halo * sheet.between(0, 0.3) * colour(1.3, 1.1, 0.9)
        paint = wood * colour(sheet.between(0.7, 1.05), sheet.between(0.8, 1), 1) * darkness
        rings = np.exp(sheet.between(0.08, 0.35) * sheet.noise(width_mm / 8, length_mm / 8))
        blend(face, paint * rings, sheet.blob(at_mm, width_mm, length_mm, 0.05, sheet.size(1, 5)))


def _stain(sheet: Sheet, face: Paint, board: Placing, wood: Paint) -> None:
    """Blue stain, rot, mould or dirt."""
    width_mm = sheet.size(20, 250)
    cover = sheet.blob(board.spot(sheet), width_mm, width_mm * sheet.size(1, 8), 0.15, sheet.size(2, 25))
    if sheet.chance(0.5):
        cover *= (sheet.noise(sheet.size(1.2, 5), sheet.size(3, 30)) * 1.5 + sheet.between(-1, 0.7)).clip(0, 1)
    blueness = sheet.between(-0.3, 0.35)
    face *= 1 - cover * (1 - sheet.between(0.3, 0.8) * colour(1 + blueness, 1, 1 - blueness / 2))


def _cracks(sheet: Sheet, face: Paint, board: Placing, wood: Paint) -> None:
    if sheet.chance(0.6):
        left_mm = board.left_mm + sheet.between(0, board.width_mm) + sheet.size(0.3, 4) * sheet.wander(50)
        cover = sheet.strip(left_mm, sheet.size(0.4, 4))
    else:  # a break, or the shadow of a joint
        line = sheet.slanted(sheet.between(0, sheet.length_mm), sheet.rng.normal(0, 0.2))
        cover = sheet.band(line + sheet.between(0, 2) * sheet.noise(7, 1e4)[:1], sheet.size(0.7, 6))
    face *= 1 - cover * sheet.between(0.3, 0.9)


def _writing(sheet: Sheet, face: Paint, board: Placing, wood: Paint) -> None:
    """Crayon, spray paint or a stamp."""
    x_mm, y_mm = board.spot(sheet)
    reach_mm = sheet.size(10, 60)
    strokes = [
        ((x_mm + dx, y_mm + dy), sheet.size(0.3, 3) * reach_mm, sheet.size(1.5, 8), sheet.between(0, 180))
        for dx, dy in sheet.rng.normal(0, reach_mm / 2, (round(200 / reach_mm), 2)).tolist()
    ]
    ink = sheet.any_colour() if sheet.chance(0.6) else wood * sheet.between(0.1, 0.5)
    blend(face, ink, sheet.sticks(strokes) * sheet.between(0.5, 0.95))


def _label(sheet: Sheet, face: Paint, board: Placing, wood: Paint) -> None:
    """Paper, tape or glare, with wood on both sides."""
    at_mm = float(board.left_mm.mean()) + board.width_mm * sheet.between(0.4, 0.6), sheet.between(0, sheet.length_mm)
    cover = sheet.sticks([(at_mm, sheet.between(0.15, 0.7) * min(board.width_mm, 150), sheet.size(15, 100), 0)])
    blend(face, sheet.any_colour() if sheet.chance(0.5) else sheet.tinted_grey(sheet.between(200, 280), 0.02), cover)


def _dark_end(sheet: Sheet, face: Paint, board: Placing, wood: Paint) -> None:
    """A stretch that is burnt, wet or painted. The grain shows through."""
    if board.width_mm > sheet.width_mm:  # With no edge in view, it would be just like a belt.
        return
    cover = sheet.below(sheet.between(0.1, 0.9) * sheet.length_mm, sheet.size(2, 40))
    gains = sheet.tinted_grey(sheet.size(0.17, 0.7), 0.12) if sheet.chance(0.5) else (sheet.any_colour() / 235) ** 1.5
    face *= 1 - (cover if sheet.chance(0.5) else 1 - cover) * (1 - gains)


_MARKS = (
    *((0.22, _wane), (0.08, _bark_pocket), (0.25, _knots), (0.15, _stain)),
    *((0.15, _cracks), (0.08, _writing), (0.03, _label), (0.1, _dark_end)),
)


def mark_face(sheet: Sheet, face: Paint, board: Placing, wood: Paint) -> None:
    for share, draw in _MARKS:
        if sheet.chance(share):
            draw(sheet, face, board, wood)
