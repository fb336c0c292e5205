"""Writing the files that a command is asked for."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

from edge.errors import InputError


def check_target(path: Path, *suffixes: str) -> None:
    """Refuse before any work is done. The suffix guards against `--report *.jpg`, which would overwrite a picture."""
    if path.suffix.lower() not in suffixes:
        raise InputError(f"{path}: the name must end in {suffixes[0]}")
    if not path.parent.is_dir():
        raise InputError(f"{path}: there is no folder {path.parent}")


@contextlib.contextmanager
def replacing(path: Path, encoding: str = "utf-8") -> Iterator[TextIO]:
    """A file that takes the place of `path` only once it is complete, so that even a power cut leaves no half."""
    partial = path.with_name(path.name + ".partial")
    try:
        with partial.open("w", encoding=encoding, errors="replace", newline="") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
