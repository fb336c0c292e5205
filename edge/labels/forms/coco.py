"""COCO: one JSON file for many pictures, with boxes, polygons or run-length masks."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import msgspec
import numpy as np

from edge.errors import InputError
from edge.files.toml import read_text
from edge.labels.contents import Contents, Found
from edge.labels.legend import Legend
from edge.labels.shapes import (
    MAX_JSON_BYTES,
    MAX_SHAPES_BYTES,
    Drawing,
    Region,
    Shape,
    Size,
    make_shape,
    other_size,
    turned,
)

_MOST_RUN_BITS = 35


class _Image(msgspec.Struct):
    id: int | str
    file_name: str
    width: int | None = None
    height: int | None = None


class _Category(msgspec.Struct):
    id: int | str
    name: str


class _Attributes(msgspec.Struct):
    rotation: float = 0.0  # CVAT's, in degrees


class _Annotation(msgspec.Struct):
    image_id: int | str
    category_id: int | str
    bbox: msgspec.Raw = msgspec.Raw(b"null")
    segmentation: msgspec.Raw = msgspec.Raw(b"null")
    attributes: _Attributes | list[msgspec.Raw] | None = None
    ignore: bool = False


class _Runs(msgspec.Struct):
    size: tuple[int, int]  # rows, columns
    counts: list[int] | str


class _File(msgspec.Struct):
    images: list[_Image]
    annotations: list[_Annotation]
    categories: list[_Category]


_BOX = msgspec.json.Decoder(list[float] | None, strict=False)
_OUTLINE = msgspec.json.Decoder(list[list[float] | float] | _Runs | None, strict=False)


def read(contents: Contents, legend: Legend) -> Iterator[Found]:
    for path in contents.ending(".json"):
        if path not in contents.taken and '"images"' in (text := read_text(path, MAX_JSON_BYTES)):
            if '"annotations"' not in text:
                continue
            contents.taken.add(path)
            try:
                drawings = _drawings(msgspec.json.decode(text, type=_File, strict=False), legend, path)
            except msgspec.DecodeError as error:
                raise InputError(f"{path}: not a COCO file: {error}") from None
            except RecursionError:
                raise InputError(f"{path}: nested too deeply") from None
            for name, drawing in drawings:
                yield Found(contents.picture_named(name, path) or name, path, drawing.labeller(legend))


def _drawings(file: _File, legend: Legend, path: Path) -> list[tuple[str, Drawing]]:
    names = {str(category.id): category.name for category in file.categories}
    shapes: dict[str, list[Shape | Region]] = {str(image.id): [] for image in file.images}
    if len(shapes) < len(file.images) or any(names[str(each.id)] != each.name for each in file.categories):
        raise InputError(f"{path}: two images or two categories have the same id")
    for number, note in enumerate(file.annotations, 1):
        source, image, category = f"{path}, annotation {number}", str(note.image_id), str(note.category_id)
        if image not in shapes:
            raise InputError(f"{source}: the file lists no image with the id {image}")
        if category not in names and category not in legend.said:
            raise InputError(f"{source}: the file lists no category with the id {category}")
        value = (
            legend.value("ignore", source) if note.ignore else legend.numbered(category, names.get(category), source)
        )
        shapes[image] += _shapes(note, value, source)
    return [
        (
            each.file_name,
            Drawing(path, shapes[str(each.id)], (each.width, each.height) if each.width and each.height else None),
        )
        for each in file.images
    ]


def _shapes(note: _Annotation, value: int, source: str) -> list[Shape | Region]:
    if len(note.segmentation) + len(note.bbox) > MAX_SHAPES_BYTES:
        raise InputError(f"{source}: over the limit of {MAX_SHAPES_BYTES // 10**6} MB for one shape")
    outline = _OUTLINE.decode(note.segmentation) or []
    if isinstance(outline, _Runs):
        counts = outline.counts if isinstance(outline.counts, list) else _unpacked(outline.counts)
        rows, columns = outline.size
        if not counts or min(counts) < 0 or not sum(counts) == rows * columns < 1 << _MOST_RUN_BITS:
            raise InputError(f"{source}: the runs of its mask do not fill {columns}x{rows} pixels")
        return [Region(value, partial(_run_pixels, np.array(counts), (columns, rows), source))]
    parts = outline if all(isinstance(part, list) for part in outline) else [outline]  # Some leave a level out.
    if polygons := [make_shape(value, "polygon", part, source) for part in parts if len(part) > 4]:
        return list(polygons)
    if len(box := _BOX.decode(note.bbox) or []) != 4:
        raise InputError(f"{source}: it needs a segmentation, or a bbox of x, y, width and height")
    x, y, width, height = box
    degrees = note.attributes.rotation if isinstance(note.attributes, _Attributes) else 0.0
    return [turned(make_shape(value, "rectangle", (x, y, x + width, y + height), source), degrees, source)]


def _unpacked(text: str) -> list[int]:
    """COCO packs each run in signed groups of five bits. From the fourth on, it is the change from two back."""
    counts: list[int] = []
    count = bits = 0
    for character in text:
        group = ord(character) - ord("0")
        if not 0 <= group < 64 or bits > _MOST_RUN_BITS:
            return []
        count, bits = count | (group & 31) << bits, bits + 5
        if not group & 32:
            counts.append(count - (1 << bits if group & 16 else 0) + (counts[-2] if len(counts) > 2 else 0))
            count = bits = 0
    return counts


def _run_pixels(counts: np.ndarray, drawn_on: Size, source: str, size: Size) -> tuple[np.ndarray, np.ndarray]:
    """Runs go down the columns, and every second one is the shape's."""
    if drawn_on != size:
        raise InputError(f"{source}: {other_size(drawn_on, size)}")
    lengths = counts[1::2]
    skipped = np.cumsum(counts[::2])[: len(lengths)]
    columns, rows = np.divmod(np.repeat(skipped, lengths) + np.arange(lengths.sum()), size[1])
    return rows, columns
