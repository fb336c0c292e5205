"""Cut-outs, in one folder for each kind and one for clear wood."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from edge.labels.contents import Contents, Found
from edge.labels.labelled import Labelled
from edge.labels.legend import CLEAR_NAMES, Legend


def read(contents: Contents, legend: Legend) -> Iterator[Found]:
    inside = [path for path in contents.pictures if contents.place(path)]
    if any(legend.kind(path.parent.name) in CLEAR_NAMES for path in inside):
        for path in inside:
            yield Found(path, path.parent, partial(_patch, legend.value(path.parent.name, path.parent), legend))


def _patch(value: int, legend: Legend, bgr: np.ndarray) -> Labelled:
    return Labelled(bgr, np.full(bgr.shape[:2], value, np.uint8), legend.kinds, patch=True, all_kinds=True)
