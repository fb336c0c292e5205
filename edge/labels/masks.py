"""Labels painted as pictures: one mask of values or colours, or a black and white mask for each kind."""

import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from edge.errors import InputError
from edge.images import read_mask
from edge.labels.labelled import CLEAR, UNKNOWN, Labelled, Legend, resized

_WHITE = 0xFFFFFF


def _raw_values(path: Path, shape: tuple[int, ...]) -> np.ndarray:
    """Each pixel's grey value, or its colour as 0xRRGGBB."""
    mask = read_mask(path)
    if abs(mask.shape[0] * shape[1] / (mask.shape[1] * shape[0]) - 1) > 0.01:
        raise InputError(f"{path}: the mask is {mask.shape[1]}x{mask.shape[0]}, its picture {shape[1]}x{shape[0]}")
    if mask.ndim == 2:
        return mask.astype(np.int32)
    red, green, blue = np.moveaxis(mask.astype(np.int32), 2, 0)
    return blue if np.array_equal(blue, green) and np.array_equal(green, red) else red << 16 | green << 8 | blue


def mask_values(legend: Legend, classes: list[str], folder: Path) -> dict[int, int]:
    """From what a mask file holds to the legend's values."""
    said = dict(enumerate(classes))
    if classes and legend.value(classes[0], folder) != CLEAR:
        raise InputError(f"{folder}: the list of classes names the masks' values from 0, so start it with background")
    for label in legend.meanings:
        if re.fullmatch(r"\d+|#[0-9a-f]{6}", label):
            said[int(label[1:], 16) if label[0] == "#" else int(label)] = label
    if not said:
        raise InputError(
            f"{folder}: say what the masks' values mean, as in --names 1=rot,2=crack, or --names vsb for the VSB set's"
        )
    return {0: CLEAR, 255: UNKNOWN, _WHITE: UNKNOWN} | {raw: legend.value(name, folder) for raw, name in said.items()}


def from_mask(path: Path, values: Mapping[int, int], legend: Legend, bgr: np.ndarray) -> Labelled:
    if path.suffix.lower() in (".jpg", ".jpeg"):
        raise InputError(f"{path}: JPEG smears a mask's values; save it as PNG")
    raw = _raw_values(path, bgr.shape)
    mask = np.zeros(raw.shape, np.uint8)
    for value in sorted({int(raw.min()), *np.unique(raw[raw != 0]).tolist()}):
        if value not in values:
            shown = f"#{value:06x}" if value > 255 else value
            raise InputError(f"{path}: the value {shown} has no name; add {shown}=KIND or {shown}=ignore to --names")
        mask[raw == value] = values[value]
    return Labelled(bgr, resized(mask, bgr.shape), legend.kinds)


def from_kind_masks(paths: Mapping[Path, int], legend: Legend, bgr: np.ndarray) -> Labelled:
    layers = []
    for path, value in paths.items():
        raw = _raw_values(path, bgr.shape)
        # Masks hold 0 and 1, or 0 and 255 with soft or JPEG edges.
        layers.append((resized((raw > raw.max() // 2).astype(np.uint8), bgr.shape) > 0, value))
    mask = np.zeros(bgr.shape[:2], np.uint8)
    for layer, value in sorted(layers, key=lambda pair: -int(pair[0].sum())):  # A crack in a stain lies on top.
        mask[layer] = value
    return Labelled(bgr, mask, legend.kinds)
