"""What a JPEG file needs before the strict decoder gets it, beyond what a camera's frame needs."""

import re

import numpy as np
from PIL import Image

from firmware_io.cameras.jpeg import decode_jpeg

# A scan's header, which ends with its first and last coefficients and their bits.
_SCAN = re.compile(rb"(\xff\xda\x00(?:\x08\x01..|\x0a\x02.{4}|\x0c\x03.{6}|\x0e\x04.{8}))(...)", re.DOTALL)
_WHOLE_SCAN = bytes((0, 63, 0))
_END_OF_IMAGE = b"\xff\xd9"
_FILLING = bytes(17)  # The decoder itself bears 16 bytes of padding.


def decode_jpeg_file(data: bytes, file: Image.Image) -> np.ndarray:
    """BGR pixels as they are stored. `file` is `data`, just opened."""
    scan_at = file.fp.tell()  # type: ignore[attr-defined]
    if file.info.get("progressive"):
        # Cut between two scans it is a valid picture, but a blurred one. A scan of all 64 is the thumbnail's.
        scans = [(head[4], *tail) for head, tail in _SCAN.findall(data) if tail != _WHOLE_SCAN]
        final = sum(bands * (last - first + 1) for bands, first, last, bits in scans if not bits & 15)
        if final < 64 * len(file.getbands()):
            raise EOFError("its last scans are missing")
    elif not any(data[scan_at - 3 : scan_at]):  # Some phones leave them zero. They mean nothing, but libjpeg objects.
        data = data[: scan_at - 3] + _WHOLE_SCAN + data[scan_at:]
    end = len(data) - 2 if data.endswith(_END_OF_IMAGE) else data.find(_END_OF_IMAGE, scan_at)
    if end < 0 or data.endswith(_FILLING, 0, end):
        # Recorders fill a frame up to a block with zeros, or leave its end marker out. The zeros must go, or they
        # could stand in for data that is missing. A zero after 0xFF belongs to the data.
        data = (data if end < 0 else data[:end]).rstrip(b"\0")
        data += b"\0" * data.endswith(b"\xff") + _END_OF_IMAGE
    return decode_jpeg(data)
