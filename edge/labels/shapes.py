"""Labels drawn as shapes: LabelMe, YOLO, and a CSV of boxes."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import msgspec
import numpy as np
import yaml

from edge.errors import InputError
from edge.files.spreadsheet import read_table
from edge.files.toml import read_text
from edge.labels.labelled import CLEAR, UNKNOWN, Labelled, Legend

BOX_COLUMNS = ("image", "x0", "y0", "x1", "y1", "label")
MAX_LABEL_BYTES = 200_000_000  # LabelMe keeps the picture in its file.
_LINE_PX = 3
_FAR_PX = 1e6
_SAME_PLACE = 0.8  # Two shapes that share this much of their joint area mark one thing.


class Shape(NamedTuple):
    value: int
    form: str  # rectangle, polygon, circle or line
    points: np.ndarray  # x, y


class Drawing(NamedTuple):
    source: Path
    shapes: Sequence[Shape]
    size_px: tuple[int, int] | None = None  # of the picture that it was drawn on; (1, 1) when in shares of it
    rest: int = CLEAR


def _shape(value: int, form: str, numbers: Sequence, source: object) -> Shape:
    try:
        points = np.array(numbers, float).reshape(-1, 2)
    except ValueError:
        raise InputError(f"{source}: coordinates must be pairs of numbers, with a decimal point") from None
    if len(points) < (3 if form == "polygon" else 2) or not (np.abs(points) < _FAR_PX).all():
        raise InputError(f"{source}: these coordinates make no {form}")
    return Shape(value, form, points)


class _LabelMeShape(msgspec.Struct):
    label: str
    points: list[tuple[float, float]]
    shape_type: str | None = None


class _LabelMe(msgspec.Struct, rename="camel"):
    shapes: list[_LabelMeShape]
    image_width: int = 0
    image_height: int = 0


def read_labelme(path: Path, legend: Legend) -> Drawing:
    try:
        file = msgspec.json.decode(read_text(path, MAX_LABEL_BYTES), type=_LabelMe)
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"{path}: not a LabelMe file: {error}") from None
    shapes = []
    for shape in file.shapes:
        form = {None: "polygon", "linestrip": "line"}.get(shape.shape_type, shape.shape_type)
        if form not in ("rectangle", "polygon", "circle", "line"):
            raise InputError(f"{path}: redraw the {form!r} on {shape.label!r} as a polygon, rectangle, circle or line")
        shapes.append(_shape(legend.value(shape.label, path), form, shape.points, path))
    return Drawing(path, shapes, (file.image_width, file.image_height) if file.image_width else None)


def read_classes(path: Path) -> list[str]:
    """The labels' names in the order of their numbers: one a line, or `names` in YOLO's data.yaml."""
    if path.suffix.lower() not in (".yaml", ".yml"):
        return [name for line in read_text(path).splitlines() if (name := line.strip()) not in ("", "__ignore__")]
    try:
        names = yaml.load(read_text(path), yaml.BaseLoader)["names"]
        return msgspec.convert(
            [names[str(n)] for n in range(len(names))] if isinstance(names, dict) else names, list[str]
        )
    except (yaml.YAMLError, msgspec.ValidationError, KeyError, TypeError, RecursionError):
        raise InputError(f"{path}: it needs `names:`, a list of the classes from 0 on") from None


def read_yolo(path: Path, classes: Sequence[str], legend: Legend) -> Drawing:
    shapes, numbered = [], {str(number): name for number, name in enumerate(classes)}
    for number, line in enumerate(read_text(path).splitlines(), 1):
        if not line.strip():
            continue
        source = f"{path}, line {number}"
        label, *numbers = line.split()
        if label not in (numbered or legend.meanings):
            raise InputError(f"{source}: class {label!r} has no name in classes.txt, data.yaml or --names")
        label = numbered.get(label, label)
        shape = _shape(legend.value(label, source), "rectangle" if len(numbers) == 4 else "polygon", numbers, source)
        if np.abs(shape.points - 0.5).max() > 0.6:
            raise InputError(f"{source}: YOLO coordinates are shares of the picture, from 0 to 1")
        if shape.form == "rectangle":
            centre, size = shape.points
            shape = shape._replace(points=np.array([centre - size / 2, centre + size / 2]))
        shapes.append(shape)
    return Drawing(path, shapes, (1, 1))


def read_boxes(path: Path, legend: Legend) -> dict[str, Drawing]:
    """Drawings by their picture's name. Where a file labels clear wood too, what it leaves out is unknown."""
    shapes = defaultdict(list)
    for source, (image, *numbers, label) in read_table(path, BOX_COLUMNS):
        shapes[image].append(_shape(legend.value(label, source), "rectangle", numbers, source))
    rest = UNKNOWN if any(shape.value == CLEAR for some in shapes.values() for shape in some) else CLEAR
    return {image: Drawing(path, some, rest=rest) for image, some in shapes.items()}


def _fill(shape: Shape, size: tuple[int, ...]) -> np.ndarray:
    """The indices of the shape's pixels in the flattened picture."""
    points = np.rint(shape.points).astype(np.int32)
    reach = int(np.hypot(*(shape.points[1] - shape.points[0])) + 0.5) if shape.form == "circle" else _LINE_PX
    corner = np.clip(points.min(0) - reach, 0, size[::-1])
    width, height = np.maximum(np.clip(points.max(0) + reach + 1, 0, size[::-1]) - corner, 0)
    if not width * height:
        return np.empty(0, np.intp)
    canvas, points = np.zeros((height, width), np.uint8), (points - corner).astype(np.int32)
    if shape.form == "rectangle":
        (x0, y0), (x1, y1) = points.min(0).clip(0), points.max(0).clip(0)
        canvas[y0 : max(y1, y0 + 1), x0 : max(x1, x0 + 1)] = 1
    elif shape.form == "circle":
        cv2.circle(canvas, points[0].tolist(), reach, 1, cv2.FILLED)
    elif shape.form == "line":
        cv2.polylines(canvas, [points], False, 1, _LINE_PX)
    else:
        cv2.fillPoly(canvas, [points], 1)
    rows, columns = np.nonzero(canvas)
    return (rows + corner[1]) * size[1] + columns + corner[0]


def from_drawing(drawing: Drawing, legend: Legend, bgr: np.ndarray) -> Labelled:
    height, width = size = bgr.shape[:2]
    drawn_on = drawing.size_px or (width, height)
    if drawn_on not in ((1, 1), (width, height)):
        raise InputError(f"{drawing.source}: drawn on {drawn_on[0]}x{drawn_on[1]} pixels, not on {width}x{height}")
    stretch = np.divide((width, height), drawn_on)
    filled = [(_fill(shape._replace(points=shape.points * stretch), size), shape) for shape in drawing.shapes]
    mask = np.full(height * width, drawing.rest, np.uint8)
    owners = np.zeros(height * width, np.int32)
    filled.sort(key=lambda pair: -len(pair[0]))  # A crack in a knot lies on top.
    for number, (pixels, shape) in enumerate(filled, 1):
        name = legend.kinds.get(shape.value, "clear")
        if not len(pixels):
            raise InputError(f"{drawing.source}: a {name} label lies outside its picture of {width}x{height}")
        covered = np.bincount(owners[pixels])
        if owner := int(covered.argmax()):
            under, other = filled[owner - 1]
            differ = other.value != shape.value and UNKNOWN not in (other.value, shape.value)
            if differ and covered[owner] >= _SAME_PLACE * (len(under) + len(pixels) - covered[owner]):
                raise InputError(
                    f"{drawing.source}: the place at x {pixels[0] % width}, y {pixels[0] // width} is labelled both "
                    f"{legend.kinds.get(other.value, 'clear')} and {name}; keep one"
                )
        mask[pixels], owners[pixels] = shape.value, number
    boxed = any(shape.form == "rectangle" and shape.value in legend.kinds for shape in drawing.shapes)
    return Labelled(bgr, mask.reshape(size), legend.kinds, boxed, gridded=drawing.rest == UNKNOWN)
