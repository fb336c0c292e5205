"""Decodes a JPEG only if all of its pixels are there.

libjpeg fills a missing part with grey and only warns, so every warning is taken as an error. The exception is the
padding that many sound webcams put before their markers.
"""

import re

import numpy as np
import simplejpeg

_START_OF_SCAN, _END_OF_IMAGE = b"\xff\xda", b"\xff\xd9"
_FIRST_RESTART, _RESTART_CODES = 0xD0, 8
_MAX_PADDING_BYTES = 16  # for each marker
_MARKER = re.compile(rb"\xff[^\x00\xff]")
_RESTART = re.compile(rb"\xff[\xd0-\xd7]")
_PADDING_WARNING = re.compile(r"(\d+) extraneous bytes")
_FILLER = b"\x5a" * 32  # decodes to something other than grey


def decode_jpeg(data: bytes) -> np.ndarray:
    """BGR pixels. Raises ValueError if the picture is cut off or damaged."""
    try:
        return _decode(data, strict=True)
    except ValueError as warning:
        if not _PADDING_WARNING.search(str(warning)):
            raise
    header, scan = _split(data)
    try:  # libjpeg reports only its first warning, which may have been about the header.
        return _decode(header + scan, strict=True)
    except ValueError as warning:
        padding = _PADDING_WARNING.search(str(warning))
        if not padding or int(padding[1]) > _MAX_PADDING_BYTES * (1 + len(_RESTART.findall(scan))):
            raise
        if _START_OF_SCAN in scan and not str(warning).endswith("0xd9"):  # Only the last scan is checked below.
            raise
    pixels = _decode(header + scan, strict=False)
    if not _is_complete(header, scan, pixels):
        raise ValueError("a part of the picture is missing")
    return pixels


def _decode(data: bytes, strict: bool) -> np.ndarray:
    return np.asarray(simplejpeg.decode_jpeg(data, "BGR", strict=strict))


def _split(data: bytes) -> tuple[bytes, bytes]:
    """The header without any bytes between its segments, and all that follows it."""
    segments, end = [data[:2]], 2
    while marker := _MARKER.search(data, end):
        end = marker.end() + int.from_bytes(data[marker.end() : marker.end() + 2])
        segments.append(data[marker.start() : end])
        if marker[0] == _START_OF_SCAN:
            break
    return b"".join(segments), data[end:]


def _is_complete(header: bytes, scan: bytes, pixels: np.ndarray) -> bool:
    """Whether a scan with padded markers lacks nothing.

    Filler is put at the end of each interval, and as one more interval. It changes the picture only if the decoder
    runs out of real data and reads on into it. A small loss inside one interval can still pass, if the decoder
    happens to end early there: the bytes that it leaves cannot be told from padding.
    """
    scan, ended, _ = scan.partition(_END_OF_IMAGE)
    earlier_scans, start, scan = scan.rpartition(_START_OF_SCAN)  # Only a progressive JPEG has several.
    header += earlier_scans + start
    intervals = _RESTART.split(scan)
    markers = [bytes((0xFF, _FIRST_RESTART + number % _RESTART_CODES)) for number in range(len(intervals))]
    if not ended or _MARKER.findall(scan) != markers[:-1]:
        return False
    filled = b"".join(interval + _FILLER + marker for interval, marker in zip(intervals, markers, strict=True))
    return np.array_equal(pixels, _decode(header + filled + _FILLER + _END_OF_IMAGE, strict=False))
