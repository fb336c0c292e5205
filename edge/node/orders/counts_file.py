"""How many pieces each order has had, kept across a crash or a power cut.

The file is JSON lines, each padded to one sector and overwritten in place. A card writes a sector whole, and only
a new line needs room on the disk.
"""

import logging
import os
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from edge.cutting.products import OrderKey
from edge.files.saving import replacing
from edge.orders.book import Pieces

FILE_NAME = "order-counts.jsonl"
MOST_UNLISTED = 5000  # Counts of rows that have left the list are kept too, in case the rows come back.
_SECTOR_BYTES = 512

CutPiece = tuple[int, int, int]  # at a pusher: its board's boot and id, and how many pieces of that board are then cut

log = logging.getLogger(__name__)


class _Header(msgspec.Struct):
    format: Literal[1]


class _Count(msgspec.Struct, omit_defaults=True):
    order: str
    grade: str
    length_mm: int
    width_mm: float
    thickness_mm: float
    made: Annotated[int, msgspec.Meta(ge=0, lt=2**31)]
    last_cut: CutPiece | None = None  # It shares a sector with the count, so the two cannot disagree.

    @property
    def key(self) -> OrderKey:
        return OrderKey(self.order, self.grade, self.length_mm, self.width_mm, self.thickness_mm)


def read_lines(folder: Path) -> list[_Count]:
    """Raises OSError, or ValueError if the file is damaged."""
    try:
        data = (folder / FILE_NAME).read_bytes()
    except FileNotFoundError:
        return []
    # A power cut can leave zeros where a new line was about to go. Anywhere else they have taken the place of a count.
    header, *lines = [line for line in data.rstrip(b"\0").splitlines() if line.strip()] or [b""]
    try:
        msgspec.json.decode(header, type=_Header)
        return [msgspec.json.decode(line, type=_Count) for line in lines]
    except msgspec.DecodeError as error:
        raise ValueError(error) from None


class CountsFile:
    def __init__(self, folder: Path, listed: Collection[OrderKey]) -> None:
        self.made: dict[OrderKey, int] = {}  # in the order of the file's lines
        self.last_cut: dict[OrderKey, CutPiece] = {}  # It is written with the next count of its order.
        self.fault = ""  # while it cannot be written
        self.damage = ""  # if it could not be read. It is then left as it is.
        self._path, self._is_laid_out = folder / FILE_NAME, False
        self._unsaved: set[OrderKey] = set()
        self._syncer = ThreadPoolExecutor(1, "order counts")
        try:
            lines = read_lines(folder)
        except (OSError, ValueError) as error:
            self.damage = f"{self._path} cannot be read ({error}), so no order is cut; mend or delete it, and restart"
            log.error("%s", self.damage)
            return
        forgotten = set([line.key for line in lines if line.key not in listed][:-MOST_UNLISTED])
        self.made = {line.key: line.made for line in lines if line.key not in forgotten}
        self.last_cut = {line.key: line.last_cut for line in lines if line.last_cut}
        self.save({})

    def save(self, made: Pieces) -> None:
        """Once this returns, the end of the process cannot lose the counts. They reach the card a moment later."""
        self.made |= made
        self._unsaved |= made.keys()
        try:
            if self._is_laid_out:
                self._overwrite()
            else:
                self._lay_out()
            self._unsaved.clear()
            self.fault = ""
        except OSError as error:
            self.fault = f"{self._path}: {error.strerror}"

    def retry(self) -> None:
        """The count that could not be written may have been an order's last."""
        if self.fault:
            self._is_laid_out = False
            self.save({})

    def close(self) -> None:
        self.retry()
        self._syncer.shutdown()

    def _lay_out(self) -> None:
        """A file that is as it should be is not written again, since the disk may be full."""
        data = b"".join([_sector(_Header(1)), *map(self._sector_of, self.made)])
        if not self._path.exists() or self._path.read_bytes() != data:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with replacing(self._path) as file:
                file.write(data.decode())
        self._is_laid_out = True

    def _overwrite(self) -> None:
        self._is_laid_out = False  # if this fails half way, or somebody has deleted the file
        with self._path.open("r+b") as file:
            for line, key in enumerate(self.made, 1):
                if key in self._unsaved:
                    file.seek(line * _SECTOR_BYTES)
                    file.write(self._sector_of(key))
        self._is_laid_out = True
        self._syncer.submit(self._sync)

    def _sector_of(self, key: OrderKey) -> bytes:
        return _sector(_Count(*key, self.made[key], self.last_cut.get(key)))

    def _sync(self) -> None:
        try:
            with self._path.open("r+b") as file:
                os.fsync(file.fileno())
        except OSError as error:
            self.fault = f"{self._path}: {error.strerror}"


def _sector(line: _Header | _Count) -> bytes:
    return msgspec.json.encode(line).ljust(_SECTOR_BYTES - 1) + b"\n"
