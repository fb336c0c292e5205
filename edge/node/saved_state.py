"""What a node keeps across a restart: its boot count, its recipe and shadow mode."""

import contextlib
import logging
import os
import secrets
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Literal

import msgspec
from msgspec.structs import replace

from edge.errors import InputError

if sys.platform != "win32":
    import fcntl

MAX_BOOT = 0xFFFF
_SECTOR_BYTES = 512
_SKIPPED_BOOTS = 1000

log = logging.getLogger(__name__)


class SavedState(msgspec.Struct, frozen=True):
    format: Literal[1] = 1
    boot: int = 0
    recipe: str = ""
    shadow: bool = False


class StateFile:
    def __init__(self, folder: Path) -> None:
        self.fault = ""
        self._path = folder / "node.json"
        saved = self._read()
        self.saved = replace(saved, boot=saved.boot % MAX_BOOT + 1)
        self._write()
        if self.fault:  # The next start will read the same count again, and two starts must not share a number.
            self.saved = replace(self.saved, boot=_any_boot())
        self._writer = ThreadPoolExecutor(1, "state file")

    def save(self, **changes: object) -> None:
        """Returns at once: a slow card must not hold up an answer."""
        if self.fault or replace(self.saved, **changes) != self.saved:
            self.saved = replace(self.saved, **changes)
            self._writer.submit(self._write)

    def close(self) -> None:
        self._writer.shutdown()

    def _read(self) -> SavedState:
        try:
            return msgspec.json.decode(self._path.read_bytes(), type=SavedState)
        except FileNotFoundError:
            return SavedState()
        except (OSError, msgspec.DecodeError, UnicodeDecodeError) as error:
            log.warning("%s: %s; starting in shadow mode, since that and the recipe are not known", self._path, error)
            return SavedState(boot=_any_boot(), shadow=True)

    def _write(self) -> None:
        data = msgspec.json.encode(self.saved).ljust(_SECTOR_BYTES)
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            # One sector, written in place: a card does that whole, and it needs no room on a full disk.
            with self._path.open("r+b" if self._path.exists() else "wb") as file:
                file.write(data)
                file.truncate()
                file.flush()
                os.fsync(file.fileno())
            self.fault = ""
        except OSError as error:
            self.fault = f"{self._path}: {error.strerror}"


def skip_boot_counts(folder: Path) -> None:
    """For a restored node. The one that it replaces has used the next counts, and a controller must see a new one."""
    with contextlib.closing(StateFile(folder)) as file:
        file.save(boot=(file.saved.boot + _SKIPPED_BOOTS - 2) % MAX_BOOT + 1)


@contextlib.contextmanager
def sole_use_of(folder: Path) -> Iterator[None]:
    """Keep other nodes out of a state folder. The lock is on no file, and ends with the process however that ends."""
    with contextlib.ExitStack() as stack:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            if sys.platform != "win32":  # Windows runs only the simulator, and cannot lock a folder.
                handle = os.open(folder, os.O_RDONLY)
                stack.callback(os.close, handle)
                fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"{folder}: another node is using this state folder; stop it, or choose another") from None
        except OSError:  # A failed disk is an alarm, and no reason to stop cutting.
            pass
        yield


def _any_boot() -> int:
    return secrets.randbelow(MAX_BOOT) + 1
