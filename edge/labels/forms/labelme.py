"""LabelMe's files, one for each picture. AnyLabeling and others write them too.

A file from `sawline export` has the flag `checked`. Until someone sets it, only what a person has said counts.
"""

import logging
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

import msgspec
import numpy as np

from edge.errors import InputError
from edge.files.toml import read_text
from edge.images import open_mask
from edge.kinds import KINDS
from edge.labels.contents import Contents, Found
from edge.labels.forms.masks import marked
from edge.labels.labelled import CLEAR, UNKNOWN, Labelled, Labeller
from edge.labels.legend import Legend
from edge.labels.shapes import MAX_JSON_BYTES, MAX_SHAPES_BYTES, Drawing, Form, Region, Shape, Size, make_shape

CHECKED, SCALE_KEY = "checked", "mmPerPx"

_FORMS: dict[str | None, Form] = {"rectangle": "rectangle", "mask": "rectangle", "circle": "circle"}
_FORMS |= {"line": "line", "linestrip": "line", "point": "point", "points": "point"}
_FORMS |= dict.fromkeys((None, "polygon", "oriented_rectangle", "rotation", "quadrilateral"), "polygon")

log = logging.getLogger(__name__)


class _Shape(msgspec.Struct):
    label: str
    points: list[tuple[float, float]]
    shape_type: str | None = None
    mask: bytes | None = None  # a PNG, which lies at the first point
    description: str | None = None


class _File(msgspec.Struct, rename="camel"):
    shapes: msgspec.Raw
    flags: dict[str, bool] | None = None
    image_path: str | None = None
    image_width: int | None = None
    image_height: int | None = None
    mm_per_px: Annotated[float, msgspec.Meta(ge=0.01, le=10)] | None = None


def scanners_word(label: str) -> str:
    """The description of a shape that nobody has confirmed. With another label, the shape is a person's."""
    return f"scanner: {label}"


def read(contents: Contents, legend: Legend) -> Iterator[Found]:
    with_points, unchecked = [], []
    for path in contents.ending(".json"):
        if '"shapes"' not in (text := read_text(path, MAX_JSON_BYTES)):
            continue
        contents.taken.add(path)
        try:
            file = msgspec.json.decode(text, type=_File, strict=False)
            if len(file.shapes) > MAX_SHAPES_BYTES:
                raise InputError(f"{path}: its shapes are over the limit of {MAX_SHAPES_BYTES // 10**6} MB")
            drawn = msgspec.json.decode(file.shapes, type=list[_Shape])
        except msgspec.DecodeError as error:
            raise InputError(f"{path}: not a LabelMe file: {error}") from None
        except RecursionError:
            raise InputError(f"{path}: nested too deeply") from None
        if not drawn and (
            flags := [flag for flag, on in (file.flags or {}).items() if on and legend.kind(flag) in KINDS]
        ):
            raise InputError(f"{path}: the flag {flags[0]!r} does not say where the defect is; draw round it")
        if any(_FORMS.get(shape.shape_type) == "point" for shape in drawn):
            with_points.append(path)
        checked = (file.flags or {}).get(CHECKED, False) if file.mm_per_px else None  # None if it is no export
        if checked is False:
            unchecked.append(path)
            drawn = [_without_scanners_word(shape) for shape in drawn]
        shapes = [each for shape in drawn for each in _shapes(shape, legend, path)]
        size = (file.image_width, file.image_height) if file.image_width and file.image_height else None
        picture = contents.picture_for(path) or contents.picture_named(file.image_path or "", path)
        if checked is None:
            yield Found(picture or path.stem, path, Drawing(path, shapes, size).labeller(legend))
        elif checked or any(shape.value != UNKNOWN for shape in shapes):
            label = Drawing(path, shapes, size, CLEAR if checked else UNKNOWN).labeller(legend)
            yield Found(picture or path.stem, path, partial(_exported, label), file.mm_per_px)
        else:
            contents.taken.remove(path)
            contents.unread[path] = f"{path}: nobody has worked on this export; correct it, or set its flag `{CHECKED}`"
    if unchecked:
        log.warning(
            "%d exported pictures lack the flag `%s`, such as %s; there only the shapes that a person made count",
            *(len(unchecked), CHECKED, unchecked[0]),
        )
    if with_points:
        log.warning(
            "a point gives a defect no size, so the wood round it is ignored; %d files have one, such as %s",
            *(len(with_points), with_points[0]),
        )


def _without_scanners_word(shape: _Shape) -> _Shape:
    return msgspec.structs.replace(shape, label="ignore") if shape.description == scanners_word(shape.label) else shape


def _exported(label: Labeller, bgr: np.ndarray) -> Labelled:
    return replace(label(bgr), gridded=False, all_kinds=True)


def _shapes(drawn: _Shape, legend: Legend, path: Path) -> Iterator[Shape | Region]:
    if not (form := _FORMS.get(drawn.shape_type)):
        raise InputError(f"{path}: redraw the {drawn.shape_type!r} on {drawn.label!r} as a polygon or rectangle")
    if form == "point":
        yield from (make_shape(UNKNOWN, form, point, path) for point in drawn.points)
        return
    shape = make_shape(legend.value(drawn.label, path), form, drawn.points, path)
    yield Region(shape.value, partial(_mask_pixels, drawn.mask, shape.points, path)) if drawn.mask else shape


def _mask_pixels(png: bytes, box: np.ndarray, path: Path, size: Size) -> tuple[np.ndarray, np.ndarray]:
    left, top = box.min(0).astype(int)
    mask = open_mask(path, png)
    if mask.width > 2 * size[0] or mask.height > 2 * size[1]:
        raise InputError(f"{path}: the mask of a shape is far larger than its picture")
    rows, columns = np.nonzero(marked(mask))
    rows, columns = rows + top, columns + left
    inside = (rows >= 0) & (rows < size[1]) & (columns >= 0) & (columns < size[0])
    return rows[inside], columns[inside]
