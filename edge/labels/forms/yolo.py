"""YOLO: one text file for each picture, with a box or a polygon on each line."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from edge.errors import InputError
from edge.files.toml import read_text
from edge.labels.classes import Classes, ClassLists, is_class_list
from edge.labels.contents import Contents, Found
from edge.labels.legend import Legend, plain
from edge.labels.shapes import IN_SHARES, Drawing, Shape, make_shape

_WHOLE = re.compile(r"[0-9]{1,7}(\.0*)?|[0-9]\.[0-9]+e\+0[0-9]")  # numpy writes a class as 1.000e+00
_FIRST_LINE = re.compile(rb"\W*\d+\s+[\d.]+\s+[\d.]")


def read(contents: Contents, legend: Legend) -> Iterator[Found]:
    paths = [path for path in contents.ending(".txt") if not is_class_list(path)]
    pictures = {path: contents.picture_for(path) for path in paths}
    lists = ClassLists(contents, [path for path in paths if pictures[path]])
    for path, picture in pictures.items():
        if picture:
            _, classes = lists.of(path, picture) or (None, {})
            lines = enumerate(map(str.split, read_text(path).splitlines()), 1)
            shapes = [_shape(words, classes, legend, f"{path}, line {number}") for number, words in lines if words]
            yield Found(picture, path, Drawing(path, shapes, IN_SHARES).labeller(legend))
        elif _looks_like_labels(path):
            yield Found(path.stem, path, Drawing(path, ()).labeller(legend))


def _looks_like_labels(path: Path) -> bool:
    with path.open("rb") as file:
        return bool(_FIRST_LINE.match(file.read(100)))


def _shape(words: list[str], classes: Classes, legend: Legend, source: str) -> Shape:
    label, *numbers = words
    label = str(round(float(label))) if _WHOLE.fullmatch(label) else plain(label)
    if label not in classes and label not in legend.said:
        note = " (vsb names the values of masks, and each YOLO copy of that set has its own order)" * legend.vsb
        raise InputError(f"{source}: class {label!r} has no name in classes.txt, data.yaml or --names{note}")
    if label == "0" and label not in legend.said and plain(classes[label]) == "background":
        raise InputError(
            f"{source}: class 0 is background, so the list of classes seems to be one for masks; "
            "remove that name from it, or give --names 0=clear"
        )
    if extra := _extra_columns(numbers):
        raise InputError(
            f"{source}: after the coordinates there seems to be {extra}, as in a detector's output; "
            "remove such extra columns"
        )
    value = legend.numbered(label, classes.get(label), source)
    shape = make_shape(value, "rectangle" if len(numbers) == 4 else "polygon", numbers, source)
    if np.abs(shape.points - 0.5).max() > 0.6:
        raise InputError(f"{source}: YOLO coordinates are shares of the picture, from 0 to 1")
    if shape.form == "rectangle":
        centre, size = shape.points
        return shape._replace(points=np.array([centre - size / 2, centre + size / 2]))
    return shape


def _extra_columns(numbers: list[str]) -> str | None:
    """They are refused, since programs differ on whether a confidence comes first or last, or an angle does."""
    if len(numbers) > 4 and len(numbers) % 2:
        return "a confidence, a track id or an angle"
    # A polygon may well end on the picture's edge, at 1. One with only three corners hardly ever does.
    if len(numbers) > 4 and _WHOLE.fullmatch(numbers[-1]) and "." in numbers[0]:
        last = float(numbers[-1])
        if (last > 1 and numbers[0].startswith("0.")) or (len(numbers) == 6 and numbers[-1].isdecimal()):
            return "a confidence and a track id"
    return None
