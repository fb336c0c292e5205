"""Pascal VOC: one XML file for each picture, as labelImg, CVAT and Roboflow write it."""

import io
import math
import re
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from edge.errors import InputError
from edge.files.toml import read_text
from edge.labels.contents import Contents, Found
from edge.labels.legend import Legend
from edge.labels.shapes import MAX_SHAPES_BYTES, Drawing, Shape, make_shape, turned

_MAX_DEPTH = 20


def read(contents: Contents, legend: Legend) -> Iterator[Found]:
    for path in contents.ending(".xml"):
        if not re.search(r"<annotation[\s>/]", text := read_text(path, MAX_SHAPES_BYTES)):
            continue
        if "<!ENTITY" in text:  # A few of these can expand without limit.
            raise InputError(f"{path}: it defines XML entities, which no Pascal VOC file needs")
        try:
            root = _parse(text.strip(), path)
        except ElementTree.ParseError as error:
            raise InputError(f"{path}: not a Pascal VOC file: {error}") from None
        if root.tag != "annotation":
            continue
        contents.taken.add(path)
        shapes = [_shape(thing, legend, path) for thing in root.iter("object") if thing.findtext("deleted") != "1"]
        width, height = (round(_number(root, f"size/{side}", path, 0)) for side in ("width", "height"))
        drawing = Drawing(path, shapes, (width, height) if width and height else None)
        # The name inside the file goes stale when people rename both files.
        picture = contents.picture_for(path) or contents.picture_named(root.findtext("filename", ""), path)
        yield Found(picture or path.stem, path, drawing.labeller(legend))


def _parse(text: str, path: Path) -> Element:
    depth = 0
    for event, element in ElementTree.iterparse(io.StringIO(text), ("start", "end")):  # noqa: B007
        depth += 1 if event == "start" else -1
        if depth > _MAX_DEPTH:
            raise InputError(f"{path}: nested too deeply")
    return element


def _number(parent: Element, tag: str, path: Path, default: float = math.nan) -> float:
    text = parent.findtext(tag, "").strip()
    try:
        number = float(text) if text else default
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise InputError(f"{path}: <{tag}> needs a number with a decimal point, not {text!r}")
    return number


def _shape(thing: Element, legend: Legend, path: Path) -> Shape:
    difficult = thing.findtext("difficult", "").strip().lower() in ("1", "true")  # VOC counts these neither way.
    value = legend.value("ignore" if difficult else thing.findtext("name", "").strip(), path)
    if (polygon := thing.find("polygon")) is not None:
        numbers = [part.text or "" for part in polygon.iter() if re.fullmatch(r"[xy]\d*", part.tag)]
        return make_shape(value, "polygon", numbers, path)
    if (box := thing.find("robndbox")) is not None:  # roLabelImg's
        x, y, width, height, radians = (_number(box, tag, path) for tag in ("cx", "cy", "w", "h", "angle"))
        corners, degrees = (x - width / 2, y - height / 2, x + width / 2, y + height / 2), math.degrees(radians)
    else:
        x0, y0, x1, y1 = (_number(thing, f"bndbox/{tag}", path) for tag in ("xmin", "ymin", "xmax", "ymax"))
        corners = (x0 - 1, y0 - 1, x1, y1)  # VOC counts from 1, and includes the last pixel.
        degrees = _number(thing, "attributes/attribute[name='rotation']/value", path, 0)  # CVAT's
    return turned(make_shape(value, "rectangle", corners, path), degrees, path)
