"""Labels that are drawn as shapes, and the mask that they make."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

import cv2
import numpy as np

from edge.errors import InputError
from edge.labels.labelled import CLEAR, UNKNOWN, Labelled, Labeller
from edge.labels.legend import Legend

MAX_JSON_BYTES = 200_000_000  # LabelMe keeps the picture in its file, and COCO a whole set.
MAX_SHAPES_BYTES = 10_000_000  # of text that is parsed at one time; as objects it takes twenty times that
IN_SHARES = (1, 1)  # the size that shapes are drawn on, if their coordinates are shares of the picture
_LINE_PX = 3
_POINT_REACH = 1 / 8  # of the picture's shorter side
_FAR_PX = 1e6
_SAME_PLACE = 0.8  # Two shapes that share this much of their joint area mark one thing.

Form = Literal["rectangle", "polygon", "circle", "line", "point"]
Size = tuple[int, int]  # width, height


class Shape(NamedTuple):
    value: int
    form: Form
    points: np.ndarray  # x, y


class Region(NamedTuple):
    """A shape that is stored pixel by pixel."""

    value: int
    pixels: Callable[[Size], tuple[np.ndarray, np.ndarray]]  # its rows and columns, in a picture of that size


class Drawing(NamedTuple):
    source: Path
    shapes: Sequence[Shape | Region]
    size_px: Size | None = None  # of the picture that it was drawn on
    rest: int = CLEAR

    def labeller(self, legend: Legend) -> Labeller:
        return partial(_paint, self, legend)


def make_shape(value: int, form: Form, numbers: Sequence, source: object) -> Shape:
    try:
        points = np.array(numbers, float).reshape(-1, 2)
    except ValueError:
        raise InputError(f"{source}: coordinates must be pairs of numbers, with a decimal point") from None
    if len(points) < {"polygon": 3, "point": 1}.get(form, 2) or not (np.abs(points) < _FAR_PX).all():
        raise InputError(f"{source}: these coordinates make no {form}")
    return Shape(value, form, points)


def turned(box: Shape, degrees: float, source: object) -> Shape:
    """A rectangle turned clockwise about its centre."""
    if not math.isfinite(degrees):
        raise InputError(f"{source}: a box's angle is not a number")
    if not degrees % 180:
        return box
    centre, size = box.points.mean(0), np.ptp(box.points, axis=0)
    return Shape(box.value, "polygon", cv2.boxPoints((centre.tolist(), size.tolist(), degrees)).astype(float))


def _fill(shape: Shape, stretch: np.ndarray, size: Size) -> tuple[np.ndarray, np.ndarray]:
    exact = shape.points * stretch
    points = np.rint(exact).astype(np.int32)
    reach = int(min(size) * _POINT_REACH) if shape.form == "point" else _LINE_PX
    if shape.form == "circle":
        reach = int(np.hypot(*(exact[1] - exact[0])) + 0.5)
    corner = np.clip(points.min(0) - reach, 0, size)
    width, height = np.maximum(np.clip(points.max(0) + reach + 1, 0, size) - corner, 0)
    if not width * height:
        return np.empty(0, np.intp), np.empty(0, np.intp)
    canvas, points = np.zeros((height, width), np.uint8), (points - corner).astype(np.int32)
    if shape.form == "rectangle":
        (x0, y0), (x1, y1) = points.min(0).clip(0), points.max(0).clip(0)
        canvas[y0 : max(y1, y0 + 1), x0 : max(x1, x0 + 1)] = 1
    elif shape.form in ("circle", "point"):
        cv2.circle(canvas, points[0].tolist(), reach, 1, cv2.FILLED)
    elif shape.form == "line":
        cv2.polylines(canvas, [points], False, 1, _LINE_PX)
    else:
        cv2.fillPoly(canvas, [points], 1)
    rows, columns = np.nonzero(canvas)
    return rows + corner[1], columns + corner[0]


def other_size(drawn_on: Size, size: Size) -> str:
    """For a message about labels that do not fit their picture."""
    hint = "; if the picture has an EXIF rotation, label it as a viewer shows it" if drawn_on == size[::-1] else ""
    return f"drawn on {drawn_on[0]}x{drawn_on[1]} pixels, not on {size[0]}x{size[1]}{hint}"


def _paint(drawing: Drawing, legend: Legend, bgr: np.ndarray) -> Labelled:
    width, height = size = bgr.shape[1], bgr.shape[0]
    drawn_on = drawing.size_px or size
    if drawn_on not in (IN_SHARES, size):
        raise InputError(f"{drawing.source}: {other_size(drawn_on, size)}")
    outlines = [shape for shape in drawing.shapes if isinstance(shape, Shape)]
    if drawn_on != IN_SHARES and outlines and all(shape.points.max() <= 1 for shape in outlines):
        raise InputError(f"{drawing.source}: no coordinate is above 1; give them in pixels, not in shares")

    def pixels_of(shape: Shape | Region) -> np.ndarray:
        """Made twice and not kept, since many large shapes would not fit in memory together."""
        rows, columns = (
            _fill(shape, np.divide(size, drawn_on), size) if isinstance(shape, Shape) else shape.pixels(size)
        )
        return rows * width + columns

    mask, owners = np.full(height * width, drawing.rest, np.uint8), np.zeros(height * width, np.int32)
    areas = [(len(pixels_of(shape)), shape) for shape in drawing.shapes]
    # A crack in a knot lies on top, and the doubt round a point lies under all that is known.
    areas.sort(key=lambda pair: (getattr(pair[1], "form", "") != "point", -pair[0]))
    for number, (area, shape) in enumerate(areas, 1):
        name, pixels = legend.kinds.get(shape.value, "clear"), pixels_of(shape)
        if not area:
            if isinstance(shape, Region):  # Its author has rubbed it out.
                continue
            raise InputError(f"{drawing.source}: a {name} label lies outside its picture of {width}x{height}")
        covered = np.bincount(owners[pixels])
        if owner := int(covered.argmax()):
            area_under, other = areas[owner - 1]
            differ = other.value != shape.value and UNKNOWN not in (other.value, shape.value)
            if differ and covered[owner] >= _SAME_PLACE * (area_under + area - covered[owner]):
                raise InputError(
                    f"{drawing.source}: the place at x {pixels[0] % width}, y {pixels[0] // width} is labelled both "
                    f"{legend.kinds.get(other.value, 'clear')} and {name}; keep one"
                )
        mask[pixels], owners[pixels] = shape.value, number
    boxed = any(shape.form == "rectangle" and shape.value in legend.kinds for shape in outlines)
    gridded, all_kinds = drawing.rest == UNKNOWN, any(shape.value == CLEAR for shape in drawing.shapes)
    return Labelled(bgr, mask.reshape(height, width), legend.kinds, boxed, gridded=gridded, all_kinds=all_kinds)
