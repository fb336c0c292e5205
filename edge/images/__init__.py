"""Reading picture files as people have them, and refusing those that are damaged or would be misread.

Pillow reads formats, colour profiles and orientation. Only a JPEG's pixels come from the cameras' strict decoder,
because Pillow and OpenCV fill the missing part of a cut-off JPEG with grey and report success.
"""

import contextlib
import io
import struct
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from edge.errors import InputError
from edge.images import layouts
from edge.images.jpeg_file import decode_jpeg_file
from edge.images.listing import FORMATS, UNREAD_FORMATS, list_images
from edge.images.profiles import in_srgb, needs_converting

__all__ = ["list_images", "open_mask", "read_image", "read_mask"]

MAX_PIXELS = 150_000_000  # a 6 m board from a 2,800 px line camera is 112 million
MAX_FILE_BYTES = 1_000_000_000


def read_image(path: Path) -> np.ndarray:
    """The picture as a viewer shows it, in 8-bit BGR and sRGB. What is transparent comes out black, like a belt."""
    with _opened(path, _file_bytes(path)) as (file, data):
        layouts.check_colours(file, data)
        image, profile = file, file.info.get("icc_profile")
        if file.format in ("JPEG", "MPO"):
            bgr = decode_jpeg_file(data, file)
            if _orientation(file) == 1 and not needs_converting(profile, file.mode):
                return bgr
            if file.mode != "CMYK":  # Its profile needs the four inks, which Pillow now decodes.
                image = Image.frombytes("RGB", file.size, bgr.data, "raw", "BGR")
        elif file.mode.startswith("I"):
            image = Image.fromarray((np.asarray(file) >> layouts.grey_bits(file) - 8).astype(np.uint8))
        image.load()
        alpha = image.convert("RGBA").getchannel("A") if image.has_transparency_data else None
        image = in_srgb(image, profile)
        if alpha and alpha.getbbox():  # A fourth channel of nothing but zeros is a camera's padding.
            image = Image.composite(image, Image.new("RGB", image.size), alpha)
        return cv2.cvtColor(np.asarray(_upright(image, file)), cv2.COLOR_RGB2BGR)


def open_mask(path: Path, data: bytes | None = None) -> Image.Image:
    """A label picture, upright, with its own values. `data` is one that lies within the file at `path`."""
    with _opened(path, _file_bytes(path) if data is None else data) as (file, data):
        layouts.check_values(file, data)
        return _upright(file.copy(), file)  # The copy loads it, which turns a TIFF.


def read_mask(path: Path) -> np.ndarray:
    """The grey levels or palette indices of a label picture."""
    return np.asarray(open_mask(path))


def _file_bytes(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path}: larger than the limit of {MAX_FILE_BYTES // 10**6} MB")
        with path.open("rb") as file:
            return file.read(path.stat().st_size)  # A device has no size, and no end either.
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


@contextlib.contextmanager
def _opened(path: Path, data: bytes) -> Iterator[tuple[Image.Image, bytes]]:
    named = UNREAD_FORMATS.get(path.suffix.lower())
    try:
        with Image.open(io.BytesIO(data), formats=FORMATS) as file:
            if named and file.format == "TIFF":  # Most raw files are TIFFs, in which Pillow finds only the preview.
                raise UnidentifiedImageError
            if file.width * file.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            layouts.check_samples(file)
            yield file, data
    except layouts.Misread as layout:
        raise InputError(f"{path}: {layout}") from None
    except Image.DecompressionBombError:  # Pillow's own limit is a little above ours.
        raise InputError(f"{path}: the picture is over the limit of {MAX_PIXELS // 10**6} million pixels") from None
    except UnidentifiedImageError:
        raise InputError(f"{path}: {layouts.why_unopened(data, named)}") from None
    except (OSError, ValueError, SyntaxError, EOFError, TypeError, LookupError, struct.error) as error:
        raise InputError(f"{path}: the picture is cut off or damaged ({error})") from None


def _orientation(file: Image.Image) -> int:
    """What is still to be done. Pillow turns a TIFF as it loads it, and then drops the tag."""
    orientation = file.getexif().get(ExifTags.Base.Orientation, 1)
    return int(orientation) if orientation in range(2, 9) else 1


def _upright(image: Image.Image, file: Image.Image) -> Image.Image:
    if (orientation := _orientation(file)) != 1:
        image = image.copy()  # The reader of a file may still need the `info` that it made.
        # Pillow would write the other tags out again, and fails on those that some cameras get wrong.
        image.info = {key: value for key, value in image.info.items() if key == "transparency"}
        image.getexif()[ExifTags.Base.Orientation] = orientation
        ImageOps.exif_transpose(image, in_place=True)
    return image
