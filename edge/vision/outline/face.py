"""The face network: for each cell, how sure it is that a board covers it.

It is a table apart from the networks that find defects. So every recipe has it, and teaching cannot harm it.
"""

import functools
import threading

import numpy as np
from numpy import uint8

from edge.files.shipped import TABLES
from edge.vision.evidence import CELL_MM
from edge.vision.network.runner import Network
from edge.vision.outline.blocks import BLOCK_COLUMNS, BLOCK_FEATURES, BLOCK_ROWS, describe_blocks
from edge.vision.weights import EVEN_LEVEL, Inputs, Layer, load_weights

TABLE_NAME = "outline.net"
BLOCK_INPUTS = Inputs(BLOCK_FEATURES, (BLOCK_COLUMNS * CELL_MM[0], BLOCK_ROWS * CELL_MM[1]))
OUTPUTS = tuple(f"face_{row}_{column}" for row in range(BLOCK_ROWS) for column in range(BLOCK_COLUMNS))
_LEAST_BLOCKS = 36  # A narrower picture is filled out to the width of those that the network was trained on.
ON_BOARD = EVEN_LEVEL  # A cell with this score or more is more likely board than not.


@functools.cache
def _shipped_layers() -> tuple[Layer, ...]:
    return load_weights(TABLES / TABLE_NAME, BLOCK_INPUTS).layers


class FaceNetwork:
    """Follows a picture's cell colours as their rows arrive. Its arrays are kept from picture to picture."""

    def __init__(self) -> None:
        self._network = Network(_shipped_layers())
        self._features = np.empty((0, 0, len(BLOCK_FEATURES)), uint8)
        self._block_rows = 0

    def restart(self) -> None:
        self._block_rows = 0
        self._network.restart()

    def advance(self, colour: np.ndarray, ended: bool) -> None:
        """`colour` holds all the picture's cells so far."""
        block_rows = -(-len(colour) // BLOCK_ROWS) if ended else len(colour) // BLOCK_ROWS
        self._make_room(block_rows, colour.shape[1])
        describe_blocks(colour[self._block_rows * BLOCK_ROWS :], self._features[self._block_rows : block_rows])
        self._block_rows = block_rows
        self._network.advance(block_rows, ended)

    @property
    def rows_done(self) -> int:
        """Of cells."""
        return self._network.rows_done * BLOCK_ROWS

    def scores(self, rows: int, columns: int) -> np.ndarray:
        """Of each cell in rows that are done: its logit, as `level_of` gives it."""
        # A block's outputs are its cells, row by row. One row's four scores are moved as one word.
        words = self._network.values[: self._block_rows].view(np.uint32)[:, :, :BLOCK_ROWS]
        scores = np.ascontiguousarray(words.swapaxes(1, 2)).view(uint8).reshape(self._block_rows * BLOCK_ROWS, -1)
        return np.ascontiguousarray(scores[:rows, :columns])

    def extent(self, rows: slice) -> tuple[int, int]:
        """The first cell and one past the last of the blocks that are all board, in rows of cells that are done."""
        scores = self._network.values[rows.start // BLOCK_ROWS : rows.stop // BLOCK_ROWS, :, : len(OUTPUTS)]
        blocks = (scores.min(axis=2).max(axis=0) >= ON_BOARD).nonzero()[0].tolist()
        return (blocks[0] * BLOCK_COLUMNS, (blocks[-1] + 1) * BLOCK_COLUMNS) if blocks else (0, 0)

    def _make_room(self, block_rows: int, cell_columns: int) -> None:
        blocks = max(-(-cell_columns // (2 * BLOCK_COLUMNS)) * 2, _LEAST_BLOCKS)  # The network reads them in pairs.
        if block_rows > len(self._features) or blocks != self._features.shape[1]:
            # Each row is read once, as soon as it is written, so the earlier ones need no copy.
            self._features = np.empty((2 * block_rows + 1, blocks, len(BLOCK_FEATURES)), uint8)
            self._network.attach(self._features)


class _PerThread(threading.local):
    @functools.cached_property
    def network(self) -> FaceNetwork:
        return FaceNetwork()


_per_thread = _PerThread()


def face_scores(colour: np.ndarray) -> np.ndarray:
    """The score of each cell of a whole picture."""
    network = _per_thread.network
    network.restart()
    network.advance(colour, ended=True)
    return network.scores(*colour.shape[:2])
