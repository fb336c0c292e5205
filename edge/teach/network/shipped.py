"""Trains the shipped cell network on the public pictures that tables/README.md lists."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from tqdm import tqdm

from edge.images import list_images, read_image
from edge.labels.folders import read_labelled
from edge.labels.labelled import CLEAR, UNKNOWN, Labelled
from edge.synthetic.brush import wood_colour
from edge.teach.network.cells import Schedule, train_networks
from edge.vision.weights import load_weights

_SCHEDULE = Schedule(cell_steps=29_500, close_up_steps=10_000, paint=True, variety=0.85, seed=1)
_KINDS = ("sound_knot", "dead_knot", "knot_hole", "crack", "pith", "resin", "blue_stain")
_VSB_WOOD = np.array((122, 180, 213))  # the usual colour of clear wood in `train`
_VSB_FACE = np.s_[:, 100:500]
_SLAT_MM_PER_PX = (0.27, 0.27)
_SLAT_FACE = np.s_[16:-16, 12:-12]  # Some views have a dark border.
_SLAT_COPIES = 3  # There are few of them, beside the VSB frames.
_SLAT_STAIN = 0.62  # Some slats have a stain or a mark, which is darker than this share of their median.


def _vsb_frames(folder: Path, has_cast: bool) -> Iterator[Labelled]:
    for picture in tqdm(read_labelled(folder, "vsb"), desc=folder.name, unit="frame"):
        frame = picture.read()
        if has_cast:  # Training adds casts of its own, and two together give colours that no wood has.
            wood = wood_colour(frame.bgr[_VSB_FACE], frame.mask[_VSB_FACE] == CLEAR)
            frame = replace(frame, bgr=cv2.transform(frame.bgr, np.diag(np.clip(_VSB_WOOD / wood, 0.8, 1.4))))
        yield frame


def _clear_slats(folder: Path) -> Iterator[Labelled]:
    for path in list_images([folder]):
        bgr = read_image(path)[_SLAT_FACE]
        green = cv2.blur(bgr[..., 1], (9, 9))
        stained = cv2.dilate((green < _SLAT_STAIN * np.median(green)).view(np.uint8), np.ones((31, 31)))
        yield Labelled(bgr, stained * np.uint8(UNKNOWN), {}, patch=True).at_working_scale(_SLAT_MM_PER_PX)


def remake_network(data: Path, start: Path, out: Path) -> None:
    """Carry on from the network `start`, which keeps its cubes."""
    before = load_weights(start)
    examples = [
        *_vsb_frames(data / "vsb/train", has_cast=False),
        *_vsb_frames(data / "vsb/train-drift", has_cast=True),
        *_vsb_frames(data / "vsb/train-more", has_cast=True),
        *list(_clear_slats(data / "red-slats")) * _SLAT_COPIES,
    ]
    train_networks(examples, _KINDS, out, before, _SCHEDULE)
