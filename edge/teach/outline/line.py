"""The line around a board in a training scene: belts, rollers, slats, chains, rails, chips and sawdust."""

import numpy as np

from edge.teach.outline.sheet import Paint, Sheet, blend, colour
from edge.teach.outline.wood import wood_colour

# Between the wood and a belt, as logarithms of ratios of levels. One of the three is enough.
_LEAST_HUE_CONTRAST, _LEAST_DARKER, _LEAST_LIGHTER = 0.28, 0.75, 0.6
_STEEL_TINT = 0.03


def is_grey(wood: Paint) -> bool:
    """Whether only its grain tells this wood from steel or a grey belt."""
    return bool(wood[2] < 1.2 * wood[0])


def is_unlike(paint: Paint, wood: Paint) -> bool:
    """Whether `paint` is no wood's colour, and can be told from `wood`, lit or in shade."""
    blue, green, red = paint.ravel().tolist()
    if red > 55 and red > 1.06 * blue and 0.48 * red < green < 1.12 * red and green > 0.85 * blue:
        return False
    ratio = np.log((paint + 12) / (wood + 12)).ravel()
    return bool(np.ptp(ratio) > _LEAST_HUE_CONTRAST or ratio.mean() < -_LEAST_DARKER or ratio.mean() > _LEAST_LIGHTER)


def belt_colour(sheet: Sheet, wood: Paint) -> Paint:
    while True:
        kind = sheet.rng.random()
        if kind < 0.42:
            paint = sheet.tinted_grey(sheet.size(6, 55), 0.18)
        elif kind < 0.7:
            paint = sheet.tinted_grey(sheet.between(50, 245), _STEEL_TINT)
        elif kind < 0.8:
            paint = colour(1, sheet.between(0.45, 0.9), sheet.between(0.15, 0.65)) * sheet.size(35, 220)
        else:
            paint = sheet.any_colour() * sheet.between(0.4, 1)
        if is_unlike(paint, wood):
            return paint


def draw_line(sheet: Sheet, wood: Paint) -> Paint:
    """An empty line, on which wood of this colour can be seen."""
    belt = belt_colour(sheet, wood)
    picture = _worn(sheet, belt)
    for share, draw in ((0.2, _rollers), (0.12, _slats), (0.22, _chains), (0.2, _rails), (0.2, _machinery)):
        if sheet.chance(share):
            draw(sheet, picture, wood)
    if sheet.chance(0.15):  # glare
        for _ in range(sheet.rng.integers(1, 4)):
            width_mm = sheet.size(6, 120)
            shine = sheet.blob(sheet.spot(), width_mm, sheet.size(10, 200), 0.1, width_mm / 2) ** 2
            picture += shine * sheet.size(30, 350) * colour(sheet.between(1, 1.4), 1, sheet.between(0.6, 1))
    return picture


def _worn(sheet: Sheet, paint: Paint) -> Paint:
    # Marks show more on a dark belt than on a light one.
    strength = float(np.clip(50 / paint.mean(), 0.3, 1.5))
    wear = np.zeros(sheet.shape, np.float32)
    for share, most, across_mm, along_mm in (
        (0.6, 0.2, sheet.size(20, 200), sheet.size(20, 300)),
        (0.35, 0.12, sheet.size(1, 12), sheet.size(30, 600)),
        (0.35, 0.2, sheet.size(1, 5), sheet.size(2, 8)),
        (0.12, 0.2, sheet.size(60, 600), sheet.size(3, 15)),
    ):
        if sheet.chance(share):
            wear += sheet.size(most / 10, most) * strength * sheet.noise(across_mm, along_mm)
    if sheet.chance(0.3):  # Tracks worn along a belt, and a camera's own fixed pattern, can look like grain.
        for across_mm in (sheet.size(1, 5), sheet.size(10, 100)):
            wear += sheet.size(0.01, 0.1) * strength**2 * sheet.noise(across_mm, 1e4)[:1]
    return np.asarray(paint * np.exp(wear))


def _steel(sheet: Sheet, wood: Paint) -> Paint:
    paint = sheet.tinted_grey(sheet.between(45, 220), _STEEL_TINT)
    return paint if sheet.chance(0.75) and is_unlike(paint, wood) else belt_colour(sheet, wood)


def _rollers(sheet: Sheet, picture: Paint, wood: Paint) -> None:
    diameter_mm = sheet.size(25, 130)
    pitch_mm = diameter_mm * sheet.size(1.1, 5)
    across_roller = (sheet.y_mm - sheet.between(0, sheet.length_mm)) % pitch_mm / diameter_mm
    dull = sheet.between(0.15, 0.7)
    shine = dull + (1.1 - dull) * np.abs(np.sin(np.pi * across_roller)) ** sheet.size(0.7, 6)
    cover = (across_roller < 1).astype(np.float32)
    if sheet.chance(0.3):
        cover = cover * sheet.strip(sheet.between(-30, sheet.width_mm / 3), sheet.between(0.5, 1) * sheet.width_mm)
    blend(picture, _worn(sheet, _steel(sheet, wood)) * shine, cover)


def _slats(sheet: Sheet, picture: Paint, wood: Paint) -> None:
    pitch_mm, along_mm = sheet.size(12, 160), sheet.y_mm
    if sheet.chance(0.25):  # the cleats of a chevron belt
        along_mm = along_mm + np.abs(sheet.x_mm - sheet.width_mm / 2) * sheet.between(-1, 1)
    cover = ((along_mm + sheet.between(0, pitch_mm)) % pitch_mm < pitch_mm * sheet.between(0.1, 0.95)).astype(
        np.float32
    )
    blend(picture, _worn(sheet, _steel(sheet, wood)), cover)


def _chains(sheet: Sheet, picture: Paint, wood: Paint) -> None:
    width_mm, pitch_mm, steel = sheet.size(10, 70), sheet.size(10, 80), _worn(sheet, _steel(sheet, wood))
    phase = (sheet.y_mm + sheet.between(0, pitch_mm)) / pitch_mm % 1
    link = (phase < sheet.between(0.55, 0.95)).astype(np.float32)
    for _ in range(sheet.rng.integers(1, 4)):
        left_mm = sheet.between(-0.1, 0.9) * sheet.width_mm
        cover = sheet.strip(left_mm, width_mm) * link
        if sheet.chance(0.4):  # side plates, with a gap between
            cover = sheet.strip(left_mm, width_mm) - sheet.strip(left_mm + width_mm / 4, width_mm / 2) * link
        blend(picture, steel * (1 + sheet.between(0, 0.3) * np.cos(2 * np.pi * phase)), cover)


def _rails(sheet: Sheet, picture: Paint, wood: Paint) -> None:
    for _ in range(sheet.rng.integers(1, 3)):
        width_mm = sheet.size(4, 60)
        left_mm = sheet.between(-width_mm, sheet.width_mm)
        blend(picture, _worn(sheet, _steel(sheet, wood)), sheet.strip(left_mm, width_mm))


def _machinery(sheet: Sheet, picture: Paint, wood: Paint) -> None:
    for _ in range(sheet.rng.integers(1, 5)):
        part = sheet.sticks([(sheet.spot(), sheet.size(10, 400), sheet.size(5, 150), sheet.rng.normal(0, 3))])
        blend(picture, _worn(sheet, belt_colour(sheet, wood)), part)


def _waste_colour(sheet: Sheet, wood: Paint) -> Paint:
    return (wood if sheet.chance(0.75) else wood_colour(sheet)) * sheet.tinted_grey(sheet.between(0.75, 1.15), 0.03)


def scatter_chips(sheet: Sheet, picture: Paint, wood: Paint, places_mm: list[tuple[float, float]]) -> None:
    chips = []
    for at_mm in places_mm:
        length_mm = sheet.size(4, 60)
        chips.append((at_mm, length_mm, min(length_mm / sheet.size(1.3, 10), 18), sheet.between(0, 180)))
    paint = _waste_colour(sheet, wood) * (
        1 + sheet.size(0.002, 0.1) * sheet.noise(sheet.size(1, 20), sheet.size(3, 20))
    )
    blend(picture, paint * (sheet.between(0.3, 0.6) if sheet.chance(0.12) else 1), sheet.sticks(chips))


def heap_sawdust(sheet: Sheet, picture: Paint, wood: Paint, at_mm: tuple[float, float]) -> None:
    cover = sheet.blob(at_mm, sheet.size(50, 260), sheet.size(40, 260), sheet.size(0.005, 0.2), sheet.size(1, 12))
    grains = sheet.noise(sheet.size(0.7, 2.2), sheet.size(1.8, 3.6))
    if sheet.chance(0.4):  # thin at the rim, so that the belt shows between the grains
        cover = (2.5 * cover - 1 + 0.5 * grains * (cover > 0)).clip(0, 1)
    slopes = sheet.size(0.005, 0.08) * sheet.noise(25, 25)
    blend(picture, _waste_colour(sheet, wood) * (1 + sheet.size(0.05, 0.17) * grains + slopes), cover)


def sprinkle_dust(sheet: Sheet, picture: Paint, wood: Paint) -> None:
    drifts = sheet.noise(sheet.size(5, 80), sheet.size(20, 300)) * sheet.between(0, 0.8)
    cover = (sheet.noise(1, 2) + drifts - sheet.between(0, 2.5)).clip(0, 1)
    blend(picture, _waste_colour(sheet, wood), cover * sheet.between(0.15, 0.9))
