"""Which files in a folder are pictures."""

import logging
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from edge.errors import InputError

FORMATS = ("JPEG", "PNG", "BMP", "PPM", "GIF", "TIFF", "WEBP")
JPEG_SUFFIXES = {".jpg", ".jpeg", ".jpe", ".jfif", ".jif", ".mpo"}
READ_SUFFIXES = JPEG_SUFFIXES | {".png", ".bmp", ".dib", ".tif", ".tiff", ".webp", ".gif"}
READ_SUFFIXES |= {".ppm", ".pgm", ".pbm", ".pnm"}
# These are listed with the rest, so that each is refused by name.
UNREAD_FORMATS = {
    **dict.fromkeys((".heic", ".heif", ".hif"), "HEIC"),
    **dict.fromkeys((".jp2", ".j2k"), "JPEG 2000"),
    **dict.fromkeys((".dng", ".cr2", ".cr3", ".nef", ".arw", ".orf", ".rw2", ".raf", ".pef", ".raw"), "camera raw"),
    **{".avif": "AVIF", ".jxl": "JPEG XL", ".psd": "Photoshop", ".xcf": "GIMP", ".tga": "TGA", ".exr": "OpenEXR"},
}
SUFFIXES = READ_SUFFIXES | UNREAD_FORMATS.keys()
_NO_PICTURES = {".txt", ".md", ".csv", ".json", ".xml", ".yaml", ".yml", ".names", ".toml", ".html", ".log"}
_NO_PICTURES |= {".db", ".ini", ".xmp", ".aae", ".cache"}  # what systems and programs leave beside pictures

log = logging.getLogger(__name__)


def list_images(paths: Iterable[Path]) -> list[Path]:
    """`paths`, with each folder replaced by the pictures in it, 2 before 10."""
    found = []
    for path in paths:
        if not path.is_dir():
            found.append(path)
            continue
        inside = [p for p in path.iterdir() if p.name[0] != "."]
        inside.sort(key=lambda p: (re.sub(r"\d+", lambda n: n[0].zfill(20), p.name.lower()), p.name))
        folders = dict.fromkeys(p for p in inside if p.is_dir())
        pictures = pictures_among([p for p in inside if p not in folders])
        if not pictures:
            hint = f"; name a folder within it, such as {next(iter(folders))}" if folders else ""
            raise InputError(f"{path}: no {', '.join(FORMATS)} pictures directly in this folder{hint}")
        if folders:
            log.warning("%s: did not look into the folders %s", path, some_names(list(folders)))
        found += pictures
    return found


def pictures_among(files: Sequence[Path]) -> list[Path]:
    """Those named as pictures are. Any other that could be one is mentioned."""
    pictures = [path for path in files if path.suffix.lower() in SUFFIXES]
    if unread := [path for path in pictures if path.suffix.lower() in UNREAD_FORMATS]:
        readable = {path.with_suffix("") for path in pictures if path.suffix.lower() in READ_SUFFIXES}
        if twins := {path for path in unread if path.with_suffix("") in readable}:
            log.warning("passed over %s, for a picture of the same name", some_names(sorted(twins)))
            pictures = [path for path in pictures if path not in twins]
    known = SUFFIXES | _NO_PICTURES
    if others := [path for path in files if path.suffix.lower() not in known]:
        log.warning("passed over %s: a picture's name ends in .jpg, .png or the like", some_names(others))
    return pictures


def some_names(paths: Sequence[Path], most: int = 3) -> str:
    more = f" and {len(paths) - most} more" if len(paths) > most else ""
    return ", ".join(path.name for path in paths[:most]) + more
