"""The separate defects in a mask."""

from collections.abc import Iterator

import cv2
import numpy as np

Window = tuple[slice, slice]


def regions_of(mask: np.ndarray) -> Iterator[tuple[Window, np.ndarray]]:
    """Each connected patch of true pixels: its rows and columns, and which pixels of those are its own."""
    # Most rows of a long board have no label.
    runs = np.flatnonzero(np.diff(mask.any(axis=1), prepend=False, append=False)).reshape(-1, 2)
    for top, bottom in runs.tolist():
        _, numbers, stats, _ = cv2.connectedComponentsWithStats(mask[top:bottom].view(np.uint8))
        for number, (x, y, width, height, _) in enumerate(stats[1:].tolist(), 1):
            columns = slice(x, x + width)
            yield (slice(top + y, top + y + height), columns), numbers[y : y + height, columns] == number
