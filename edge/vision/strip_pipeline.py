"""A board's working picture and its evidence, filled in strip by strip. The arrays are kept from board to board."""

import math
import mmap
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np
from numpy import uint8

from edge.board import Scale
from edge.compiled import brief_kernel
from edge.vision.board_columns import BoardColumns
from edge.vision.evidence import CELL_PX, Evidence
from edge.vision.memo import Memo
from edge.vision.network.convolve import MAX_ROWS
from edge.vision.network.features import CUBE_BITS, FEATURES, describe_cells, scratch_for
from edge.vision.network.output import NetworkOutput
from edge.vision.network.runner import MIN_CELLS
from edge.vision.ops.grey import to_grey
from edge.vision.ops.resample import Resampler
from edge.vision.ops.susan import edges_of
from edge.vision.outline.face import FaceNetwork
from edge.vision.outline.trace import Outline, find_outline
from edge.vision.weights import Weights

# Working rows in one round of all the passes: few enough to stay in the cache between them.
_ROUND_PX = (MAX_ROWS - 4) * CELL_PX
_LONG_BOARD_ROWS = 2500  # of cells: 6.8 m


class StripPipeline:
    def __init__(self, mm_per_px: Scale, weights: Mapping[str, Weights], threads: int = 1) -> None:
        """With more than one thread, the networks run on one round while the next is described."""
        self._mm_per_px = mm_per_px
        self._network_thread = ThreadPoolExecutor(1, "network") if threads > 1 else None
        self._running: list[Future[None]] = []
        self.outputs = {name: NetworkOutput(each) for name, each in weights.items()}
        self._networks = [each.network for each in self.outputs.values()]
        self._face_network = FaceNetwork()
        self._cubes = next((each.cubes for each in weights.values()), np.zeros(1 << 3 * CUBE_BITS, np.uint32))
        self.resampler = Resampler(mm_per_px, 1)
        self._lay_out(MIN_CELLS)
        self._source_round = max(int(_ROUND_PX * self.resampler.step[1]), 1)
        self._restart()

    def begin(self, source_width_px: int) -> None:
        self._wait()
        if source_width_px != self.resampler.source_width_px:
            self.resampler = Resampler(self._mm_per_px, source_width_px)
            cells = max(-(-self.resampler.width_px // (2 * CELL_PX)) * 2, MIN_CELLS)
            if cells != self.colour.shape[1]:
                self._lay_out(cells)
        self._restart()

    def _restart(self) -> None:
        self.resampler.restart()
        self._grey_rows = self.cell_rows = self._rows_done = 0
        self.memo, self._columns, self._ended = Memo(), BoardColumns(self.face.shape[1]), False
        self._face_network.restart()
        for network in self._networks:
            network.restart()

    def _lay_out(self, cells: int) -> None:
        self._scratch = scratch_for(cells * CELL_PX)
        self.pixels = np.empty((0, cells * CELL_PX, 3), uint8)
        self.grey = np.empty((0, cells * CELL_PX), uint8)
        self.colour, self.face = np.empty((0, cells, 3), uint8), np.empty((0, cells), uint8)
        self.features = np.empty((0, cells, len(FEATURES)), uint8)

    def add(self, bgr: np.ndarray, ended: bool) -> None:
        """Take the picture's next rows. Ending it with its last rows saves a round, and changes nothing else."""
        self._reserve(self.resampler.rows_from(self.resampler.source_rows + len(bgr)) // CELL_PX + 1)
        for start in range(0, len(bgr), self._source_round):
            if start:
                self._describe(self.resampler.rows, ended=False)
            self.resampler.feed(bgr[start : start + self._source_round], self.pixels)
        if ended:
            self.resampler.finish(self.pixels)
        self._describe(self.resampler.rows, ended)
        if ended:
            self._rows_done, self._ended = self.cell_rows, True

    def settle(self) -> None:
        """Before a picture has ended, let `outline` and `evidence` take the rows that every network has finished."""
        self._wait()
        self._rows_done = min([self._face_network.rows_done, *(network.rows_done for network in self._networks)])
        self.memo.settled_px = self._rows_done * CELL_PX

    def outline(self) -> Outline | None:
        rows = self._rows_done
        if not rows:
            return None
        scores = self._face_network.scores(rows, self.face.shape[1])
        return find_outline(
            self.pixels[: min(self.resampler.rows, rows * CELL_PX)], scores, self.face[:rows], self.memo
        )

    def evidence(self) -> Evidence:
        """Once the outline is found."""
        rows_px, face = self._rows_done * CELL_PX, self.face[: self._rows_done]
        pixels, colour = self.pixels[:rows_px], self.colour[: self._rows_done]
        if self._ended and len(self._columns.windows) > 1 and (missed := self._columns.rows_missed(face)):
            self.memo = Memo()
            for network in self._networks:
                network.redo(missed)
        for output in self.outputs.values():
            output.index_cells(pixels, face, self.memo)
        return Evidence(pixels, self.grey[:rows_px], colour, face, self.outputs, self.memo)

    def take_pixels(self) -> np.ndarray:
        """The picture that has ended, to keep. A copy would delay the board's cuts, so the next gets a new array."""
        taken, self.pixels = self.pixels, _room(self.pixels.shape)
        return taken[: self.resampler.rows, : self.resampler.width_px]

    def _reserve(self, cell_rows: int) -> None:
        if cell_rows <= len(self.colour):
            return
        self._wait()
        # A picture that grows at all is a board. Room that is never written costs no memory, but each copy does.
        rows = max(cell_rows, 2 * len(self.colour), _LONG_BOARD_ROWS if len(self.colour) else 0)
        self.pixels, self.grey = (_grown(a, rows * CELL_PX) for a in (self.pixels, self.grey))
        self.colour, self.face, self.features = (_grown(a, rows) for a in (self.colour, self.face, self.features))
        for output in self.outputs.values():
            output.attach(self.features)

    def _describe(self, rows_px: int, ended: bool) -> None:
        width_px, fresh = self.resampler.width_px, self._grey_rows
        if ended and rows_px % CELL_PX:  # The last row and column fill out the last cells.
            self.pixels[rows_px : rows_px + CELL_PX - rows_px % CELL_PX] = self.pixels[rows_px - 1]
            rows_px += CELL_PX - rows_px % CELL_PX
        if rows_px > fresh:
            _fill_out_rows(self.pixels[fresh:rows_px], width_px)
            to_grey(self.pixels[fresh:rows_px], self.grey[fresh:rows_px])
        self._grey_rows = rows_px
        # SUSAN needs the row below, so the last whole cell waits for one more.
        start, stop = self.cell_rows, max(rows_px - (not ended), 0) // CELL_PX
        if stop > start:
            span = slice(start * CELL_PX, stop * CELL_PX)
            planes = self.pixels[span], self.grey[span], edges_of(self.grey[:rows_px], span.start, span.stop)
            describe_cells(*planes, self._cubes, self._scratch, self.colour[start:stop], self.features[start:stop])
            self.cell_rows = stop
        self._face_network.advance(self.colour[:stop], ended)
        self._columns.follow(self._face_network, stop)
        if self._network_thread and not ended:
            self._running.append(self._network_thread.submit(self.run_networks, stop, ended))
        else:
            self._wait()
            self.run_networks(stop, ended)

    def run_networks(self, cell_rows: int, ended: bool) -> None:
        for network in self._networks:
            network.advance(cell_rows, ended, self._columns.windows)

    def _wait(self) -> None:
        while self._running:
            self._running.pop().result()


def _room(shape: tuple[int, ...]) -> np.ndarray:
    """It costs memory only where it is written, and only while it is held. malloc would keep such blocks for reuse."""
    return np.ndarray(shape, uint8, mmap.mmap(-1, max(math.prod(shape), 1), access=mmap.ACCESS_COPY))


def _grown(array: np.ndarray, rows: int) -> np.ndarray:
    larger = _room((rows, *array.shape[1:]))
    larger[: len(array)] = array
    return larger


@brief_kernel
def _fill_out_rows(pixels: np.ndarray, width_px: int) -> None:
    for y in range(len(pixels)):
        for x in range(width_px, pixels.shape[1]):
            for channel in range(3):
                pixels[y, x, channel] = pixels[y, width_px - 1, channel]
