"""A picture and its labels, whatever form they came in."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from edge.board import Scale, Travel
from edge.images import read_image
from edge.kinds import UNSURE_LABELS
from edge.turning import upright
from edge.vision.ops.resample import to_working

CLEAR = 0
UNKNOWN = 255  # Nobody said what is there, so it is neither taught nor scored.

_VSB_LABELS = "sound_knot dead_knot cracked_knot crack resin pith quartzity knot_hole blue_stain overgrown"
VSB_MASK_VALUES = {name: value for value, name in enumerate(_VSB_LABELS.split(), 1)}


@dataclass(frozen=True)
class Labelled:
    bgr: np.ndarray
    mask: np.ndarray  # uint8: CLEAR, UNKNOWN or a key of `legend`
    legend: Mapping[int, str]
    boxed: bool = False  # The labels are boxes, which hold some clear wood too.
    patch: bool = False  # A cut-out: all wood, no belt.
    gridded: bool = False  # The boxes are a grid's cells, so a defect may fill very little of one.
    all_kinds: bool = False  # Someone called its clear wood clear, so it is free even of kinds that no label names.

    @property
    def kinds(self) -> set[str]:
        present = cv2.calcHist([self.mask], [0], None, [256], [0, 256])
        return {name for value, name in self.legend.items() if present[value] and name not in UNSURE_LABELS}

    def where(self, *kinds: str) -> np.ndarray:
        return self._among([value for value, name in self.legend.items() if name in kinds])

    def unsure(self, kind: str) -> np.ndarray:
        """Where a report of `kind` is neither right nor wrong."""
        names = [name for name, label in UNSURE_LABELS.items() if kind in label.may_be]
        doubted = [value for value, name in self.legend.items() if name in names]
        return self._among([UNKNOWN, *doubted])

    def _among(self, values: list[int]) -> np.ndarray:
        return cv2.LUT(self.mask, np.isin(np.arange(256), values).view(np.uint8)).view(bool)

    def layers(self) -> dict[str, np.ndarray]:
        """The labels as `edge.labels.scoring` takes them."""
        return {name: self.where(name) for name in self.legend.values()} | {"ignore": self.mask == UNKNOWN}

    def at_working_scale(self, mm_per_px: Scale, travel: Travel = "down") -> "Labelled":
        bgr = to_working(upright(self.bgr, travel), mm_per_px)
        return replace(self, bgr=bgr, mask=resized(upright(self.mask, travel), bgr.shape))


Labeller = Callable[[np.ndarray], Labelled]  # from the picture's pixels


@dataclass(frozen=True)
class LabelledPicture:
    """Holds no pixels until it is read."""

    path: Path
    board: str  # Pictures of one board are held out together.
    label: Labeller
    mm_per_px: Scale | None = None  # A picture that comes with its scale travels down, whatever the options say.

    def read(self) -> Labelled:
        return self.label(read_image(self.path))


def resized(mask: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    return cv2.resize(mask, (shape[1], shape[0]), interpolation=cv2.INTER_NEAREST_EXACT)
