"""Boxes in a CSV file, one on each row."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from edge.errors import InputError
from edge.files.spreadsheet import NoHeader, read_rows
from edge.labels.classes import is_class_list
from edge.labels.contents import Contents, Found
from edge.labels.labelled import CLEAR, UNKNOWN
from edge.labels.legend import Legend
from edge.labels.shapes import Drawing, Shape, Size, make_shape

_COLUMNS = ("image", "x0", "y0", "x1", "y1", "label")
_OTHER_HEADINGS = {
    "image": ("filename", "file_name", "file", "image_name", "picture"),
    "x0": ("xmin", "x_min"),
    "y0": ("ymin", "y_min"),
    "x1": ("xmax", "x_max"),
    "y1": ("ymax", "y_max"),
    "label": ("class", "kind", "class_name", "label_name"),
}
_DECIMAL_COMMA = re.compile(r"(?<=\d),(?!\d{3}$)")  # 1,234 could be either, and is left to be refused.


def read(contents: Contents, legend: Legend) -> Iterator[Found]:
    for path in contents.ending(".csv"):
        if path in contents.taken or is_class_list(path):
            continue
        try:
            header, rows = read_rows(path, _COLUMNS, other_headings=_OTHER_HEADINGS)
        except NoHeader as problem:
            contents.unread[path] = str(problem)
            continue
        contents.taken.add(path)
        yield from _read_table(path, header, rows, contents, legend)


def _read_table(
    path: Path, header: list[str], rows: Iterator[tuple[str, list[str]]], contents: Contents, legend: Legend
) -> Iterator[Found]:
    """Where a file has boxes of clear wood too, what it leaves out is unknown."""
    shapes: dict[Path | str, list[Shape]] = defaultdict(list)
    sizes: dict[Path | str, Size] = {}
    pictures: dict[str, Path | str] = {}
    for source, row in rows:
        cells = defaultdict(str, zip(header, row, strict=False))
        name, *numbers, label = (cells[column] for column in _COLUMNS)
        if not name:
            raise InputError(f"{source}: the row names no picture")
        if name not in pictures:
            pictures[name] = contents.picture_named(name, path) or name
        boxes = shapes[pictures[name]]
        if not any(numbers) and (not label or legend.value(label, source) == CLEAR):  # a picture with no defects
            continue
        numbers = [_DECIMAL_COMMA.sub(".", number) for number in numbers]
        boxes.append(make_shape(legend.value(label, source), "rectangle", numbers, source))
        if size := _picture_size(cells["width"], cells["height"], boxes[-1]):
            sizes[pictures[name]] = size
    rest = UNKNOWN if any(shape.value == CLEAR for some in shapes.values() for shape in some) else CLEAR
    for picture, some in shapes.items():
        yield Found(picture, path, Drawing(path, some, sizes.get(picture), rest).labeller(legend))


def _picture_size(width: str, height: str, box: Shape) -> Size | None:
    """Exports for TensorFlow have the picture's size in these columns. People also put the box's there."""
    if not re.fullmatch(r"\d{1,7} \d{1,7}", f"{width} {height}"):
        return None
    size = int(width), int(height)
    is_the_boxs = (abs(abs(box.points[1] - box.points[0]) - size) <= 1).all()
    return size if (box.points.max(0) <= size).all() and not is_the_boxs else None
