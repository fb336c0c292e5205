"""Labels painted as pictures: one mask of values or colours, or a black and white mask for each kind."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from edge.errors import InputError
from edge.images import open_mask
from edge.images.listing import JPEG_SUFFIXES
from edge.labels.classes import Classes, ClassLists
from edge.labels.contents import LABEL_FOLDER, Contents, Found
from edge.labels.labelled import CLEAR, UNKNOWN, VSB_MASK_VALUES, Labelled, resized
from edge.labels.legend import CLEAR_NAMES, MASK_VALUE, Legend
from edge.labels.shapes import other_size

# A pixel's code is its number or grey level, or else its colour with the bit `_COLOUR` set.
_COLOUR, _TRANSPARENT, _WHITE = 1 << 24, -1, 255
Values = Mapping[int, int]  # the legend's, by code
# As the VSB set is published, in the order of `VSB_MASK_VALUES`.
_VSB_COLOURS = "#00ff00 #ff0000 #ffaf00 #ff0064 #ff00ff #0000ff #640064 #ff6400 #10ffff #004000"
_VSB = {str(value): name for name, value in VSB_MASK_VALUES.items()}
_VSB |= dict(zip(_VSB_COLOURS.split(), VSB_MASK_VALUES, strict=True))


def read(contents: Contents, legend: Legend) -> Iterator[Found]:
    lists = ClassLists(contents, contents.masks)
    layers: dict[Path, dict[Path, int]] = defaultdict(dict)
    by_list: dict[Path | None, Values] = {}
    painted: dict[Path, Values] = {}
    for mask in contents.masks:
        in_kind_folder = contents.place(mask) and not LABEL_FOLDER.fullmatch(mask.parent.name.lower())
        if in_kind_folder and not contents.in_place(mask) and (picture := contents.in_place(mask, folders_up=1)):
            layers[picture][mask] = legend.value(mask.parent.name, mask.parent)
        elif picture := contents.picture_for(mask):
            source, classes = lists.of(mask, picture) or (None, {})
            if source not in by_list:
                by_list[source] = _values(legend, classes, source or contents.root)
            painted[mask] = by_list[source]
            yield Found(picture, mask, partial(_from_mask, mask, painted[mask], legend))
        else:
            yield Found(contents.masks[mask], mask, partial(_from_mask, mask, {}, legend))
    if not legend.said.keys() & {"255", "#ffffff"}:
        _check_white_is_no_defect(painted, contents.root)
    for picture, paths in layers.items():
        yield Found(picture, next(iter(paths)), partial(_from_kind_masks, paths, legend))


def _code(label: str) -> int:
    if label[0] != "#":
        return int(label)
    return int(label[1:3], 16) if label[1:3] * 3 == label[1:] else _COLOUR | int(label[1:], 16)


def _values(legend: Legend, classes: Classes, source: Path) -> Values:
    said = [label for label in legend.said if MASK_VALUE.fullmatch(label)]
    if "0" in classes and legend.kind(classes["0"]) not in CLEAR_NAMES:  # It is a list for boxes, which count from 0.
        if not said and not legend.vsb:
            raise InputError(f"{source}: a list of classes names the masks' values from 0, so start it with background")
        classes = {}
    classes = {label: name for label, name in classes.items() if MASK_VALUE.fullmatch(label)}
    if legend.vsb and not classes:
        classes = _VSB
    if not classes and not said:
        raise InputError(
            f"{source}: say what the masks' values mean, as in --names 1=rot,2=crack, or --names vsb for the VSB set's"
        )
    labels = [*classes, *said]  # The user's come last, and so prevail.
    values = {0: CLEAR, _TRANSPARENT: CLEAR}
    values |= {_code(label): legend.numbered(label, classes.get(label), source) for label in labels}
    return {_WHITE: UNKNOWN} | values if values[0] == CLEAR else values  # Black defects may lie on white wood.


def _check_white_is_no_defect(painted: Mapping[Path, Values], folder: Path) -> None:
    """Black and white masks would leave nothing labelled. This reads only as far as the first label."""
    white = None
    for path, values in painted.items():
        if values.get(_WHITE) != UNKNOWN:
            return
        try:
            mask = _read_values(path, values)
        except InputError:  # It is told when its picture is read.
            return
        if ((mask != CLEAR) & (mask != UNKNOWN)).any():
            return
        white = white or (path if mask.any() else None)
    if white:
        raise InputError(
            f"{folder}: no mask labels a defect, since 255 or white means ignore, as in {white.name}; "
            "add 255=KIND to --names if it marks a defect, or else 255=ignore"
        )


def _shown(image: Image.Image) -> tuple[np.ndarray, np.ndarray | None]:
    """Grey levels or RGB, and where the picture is transparent."""
    if image.mode.startswith(("I", "F")) or (image.mode == "L" and not image.has_transparency_data):
        return np.asarray(image), None
    if not image.has_transparency_data:
        return np.asarray(image.convert("RGB")), None
    rgba = np.asarray(image.convert("RGBA"))
    rgb, alpha = rgba[..., :3], rgba[..., 3]
    padding = not alpha.any() and (rgb != rgb[0, 0]).any()
    return rgb, None if padding or alpha.min() > alpha.max() // 2 else alpha <= alpha.max() // 2


def _codes(image: Image.Image, path: Path) -> np.ndarray:
    pixels, transparent = _shown(image)
    if image.mode == "F" and not ((np.abs(pixels) < _COLOUR) & (pixels == np.rint(pixels))).all():
        raise InputError(f"{path}: a mask's values must be whole numbers")
    codes = pixels.astype(np.int32)
    if codes.ndim == 3:
        red, green, blue = np.moveaxis(codes, 2, 0)
        codes = np.where((red == green) & (green == blue), blue, _COLOUR | red << 16 | green << 8 | blue)
    elif codes.min() < 0:
        raise InputError(f"{path}: a mask's values cannot be negative; use 255 for what is to be ignored")
    return codes if transparent is None else np.where(transparent, _TRANSPARENT, codes)


def _read_values(path: Path, values: Values) -> np.ndarray:
    if path.suffix.lower() in JPEG_SUFFIXES:
        raise InputError(f"{path}: JPEG smears a mask's values; save it as PNG")
    image = open_mask(path)
    readings = [_codes(image, path)]
    if image.mode in ("P", "1"):  # Its labels may be its colours or its indices. The names tell which.
        by_colour = any(code > _COLOUR for code in values) and not values.keys() & range(1, _WHITE)
        readings.insert(by_colour, (np.asarray(image) != 0 if image.mode == "1" else np.asarray(image)).astype(int))
    masks, problems = [], []
    for codes in readings:
        present = sorted({int(codes.min()), int(codes.max()), *np.unique(codes[codes != 0]).tolist()})
        present += [0] if 0 not in present and not codes.all() else []
        if unnamed := [code for code in present if code not in values]:
            shown = f"#{unnamed[0] ^ _COLOUR:06x}" if unnamed[0] > _COLOUR else unnamed[0]
            problems.append(f"the value {shown} has no name; add {shown}=KIND or {shown}=ignore to --names")
        elif present == [_TRANSPARENT, 0] and values[0] == CLEAR:
            problems.append("it is only black and transparent; if black marks a defect, add 0=KIND to --names")
        else:
            masks.append(np.zeros(codes.shape, np.uint8))
            for code in filter(values.get, present):
                masks[-1][codes == code] = values[code]
    if not masks:
        raise InputError(f"{path}: {problems[0]}")
    if len(masks) > 1:
        masks = [mask for mask in masks if ((mask != CLEAR) & (mask != UNKNOWN)).any()] or masks[:1]
        if not np.array_equal(masks[0], masks[-1]):
            raise InputError(f"{path}: its palette's indices and its colours both have names, and they disagree")
    return masks[0]


def _fitted(mask: np.ndarray, path: Path, bgr: np.ndarray) -> np.ndarray:
    (height, width), (rows, columns) = bgr.shape[:2], mask.shape
    if abs(rows * width / (columns * height) - 1) > 0.01:
        raise InputError(f"{path}: {other_size((columns, rows), (width, height))}")
    return resized(mask, bgr.shape)


def _from_mask(path: Path, values: Values, legend: Legend, bgr: np.ndarray) -> Labelled:
    return Labelled(bgr, _fitted(_read_values(path, values), path, bgr), legend.kinds)


def marked(image: Image.Image) -> np.ndarray:
    """Where a mask for one kind is painted: in any colour on black, or on nothing."""
    pixels, transparent = _shown(image)
    level = pixels.max(2) if pixels.ndim == 3 else pixels
    if transparent is not None:
        level = np.where(transparent, 0, level)
        if not level.any():
            return ~transparent
    if image.mode == "P" and level.all():  # Its palette is only for show.
        level = np.asarray(image)
    # Small whole numbers count the defects. Bright paint has soft or JPEG edges.
    return level > (level.max() / 2 if level.max() >= 128 or image.mode == "F" else 0)


def _from_kind_masks(paths: Mapping[Path, int], legend: Legend, bgr: np.ndarray) -> Labelled:
    layers = [(_fitted(marked(open_mask(path)).view(np.uint8), path, bgr) > 0, value) for path, value in paths.items()]
    mask = np.zeros(bgr.shape[:2], np.uint8)
    for layer, value in sorted(layers, key=lambda pair: -int(pair[0].sum())):  # A crack in a stain lies on top.
        mask[layer] = value
    return Labelled(bgr, mask, legend.kinds)
