"""Reading picture files as people have them, and refusing damaged ones.

OpenCV fills the missing part of a cut-off JPEG with grey and reports success, so it reads no files here.
"""

import contextlib
import io
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from edge.errors import InputError
from firmware_io.cameras.jpeg import decode_jpeg

FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "PPM")
SUFFIXES = {".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".ppm", ".pgm", ".pnm"}
MAX_PIXELS = 150_000_000  # a 6 m board from a 2,800 px line camera is 112 million
MAX_FILE_BYTES = 1_000_000_000

# A JPEG scan's header, which ends with its first and last coefficients and their bits.
_SCAN = re.compile(rb"(\xff\xda\x00(?:\x08\x01..|\x0a\x02.{4}|\x0c\x03.{6}|\x0e\x04.{8}))(...)", re.DOTALL)
_WHOLE_SCAN = bytes((0, 63, 0))
# EXIF orientation: whether to transpose, and then the code for `cv2.flip`.
_TURNS = {2: (False, 1), 3: (False, -1), 4: (False, 0), 5: (True, None), 6: (True, 1), 7: (True, -1), 8: (True, 0)}


def list_images(paths: Iterable[Path]) -> list[Path]:
    """`paths`, with each folder replaced by the pictures in it, 2 before 10."""
    found = []
    for path in paths:
        if not path.is_dir():
            found.append(path)
            continue
        inside = [p for p in path.iterdir() if p.suffix.lower() in SUFFIXES and p.name[0] != "." and not p.is_dir()]
        if not inside:
            raise InputError(f"{path}: no {', '.join(FORMATS)} pictures directly in this folder")
        found += sorted(inside, key=lambda p: (re.sub(r"\d+", lambda n: n[0].zfill(20), p.name.lower()), p.name))
    return found


def read_image(path: Path) -> np.ndarray:
    """The picture as a viewer shows it, in 8-bit BGR. What is transparent comes out black, like a belt."""
    with _opened(path) as (image, data):
        if image.format in ("JPEG", "MPO"):
            return _upright(_decode_jpeg(data, image), image)
        if image.mode == "F":
            raise InputError(f"{path}: its pixels are floating-point numbers; save it with 8 or 16 bits")
        image.load()
        if image.mode.startswith("I"):
            return _upright(cv2.cvtColor((np.asarray(image) >> 8).astype(np.uint8), cv2.COLOR_GRAY2BGR), image)
        flat = image.convert("RGBA").convert("RGBa") if image.has_transparency_data else image.convert("RGB")
        return _upright(cv2.cvtColor(np.asarray(flat), cv2.COLOR_RGB2BGR), image)


def read_mask(path: Path) -> np.ndarray:
    """A label picture's own values: a palette's indices, grey levels, or RGB in a third axis."""
    with _opened(path) as (image, _):
        return np.asarray(image.convert("RGB") if len(image.getbands()) > 1 else image)


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[tuple[Image.Image, bytes]]:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path}: larger than the limit of {MAX_FILE_BYTES // 10**6} MB")
        with path.open("rb") as file:
            data = file.read(path.stat().st_size)  # A device has no size, and no end either.
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    try:
        with Image.open(io.BytesIO(data), formats=FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            yield image, data
    except InputError:
        raise
    except Image.DecompressionBombError:  # Pillow's own limit is a little above ours.
        raise InputError(f"{path}: the picture is over the limit of {MAX_PIXELS // 10**6} million pixels") from None
    except UnidentifiedImageError:
        raise InputError(f"{path}: empty, damaged, or not one of {', '.join(FORMATS)}") from None
    except (OSError, ValueError, SyntaxError, EOFError) as error:
        raise InputError(f"{path}: the picture is cut off or damaged ({error})") from None


def _decode_jpeg(data: bytes, image: Image.Image) -> np.ndarray:
    """Strictly, so that data which stops early at an end marker is refused. Pillow lets that pass."""
    if image.info.get("progressive"):
        # Cut between two scans it is a valid picture, but a blurred one. A scan of all 64 is the thumbnail's.
        scans = [(head[4], *tail) for head, tail in _SCAN.findall(data) if tail != _WHOLE_SCAN]
        final = sum(bands * (last - first + 1) for bands, first, last, bits in scans if not bits & 15)
        if final < 64 * len(image.getbands()):
            raise EOFError("its last scans are missing")
    else:  # Some phones leave these three bytes zero. They mean nothing here, but libjpeg would object.
        data = _SCAN.sub(lambda scan: scan[1] + _WHOLE_SCAN if not any(scan[2]) else scan[0], data)
    return decode_jpeg(data)


def _upright(bgr: np.ndarray, image: Image.Image) -> np.ndarray:
    transpose, flip = _TURNS.get(image.getexif().get(ExifTags.Base.Orientation, 1), (False, None))
    bgr = cv2.transpose(bgr) if transpose else bgr
    return bgr if flip is None else cv2.flip(bgr, flip)
