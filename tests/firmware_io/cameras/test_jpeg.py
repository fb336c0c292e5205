import random
import re

import cv2
import numpy as np
import pytest

from edge.images import read_image
from firmware_io.cameras.jpeg import decode_jpeg
from tests.support.scan_rig import plank

RESTART = re.compile(rb"\xff[\xd0-\xd7]")
FLAGS = [cv2.IMWRITE_JPEG_RST_INTERVAL, 20, cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_422]
CLEAN = cv2.imencode(".jpg", plank(220, width_px=320), FLAGS)[1].tobytes()
SCAN_AT, TABLE_AT = CLEAN.index(b"\xff\xda"), CLEAN.index(b"\xff\xdb")
USB_PACKET_BYTES = 1024


def padded(padding):
    return CLEAN[:SCAN_AT] + RESTART.sub(lambda marker: padding + marker[0], CLEAN[SCAN_AT:])


def with_stray_byte(data):
    return data[:TABLE_AT] + b"\0" + data[TABLE_AT:]


QUIRKS = {
    **{f"{count} zeros before restarts": padded(bytes(count)) for count in (1, 4, 9, 16)},
    "other bytes before restarts": padded(b"\x12\x34\x56" * 3),
    "a stray byte in the header": with_stray_byte(CLEAN),
    "padding at the end": CLEAN[:-2] + bytes(12) + CLEAN[-2:] + bytes(50),
    "all at once": with_stray_byte(padded(bytes(9)))[:-2] + bytes(3) + CLEAN[-2:],
}


@pytest.mark.parametrize("quirk", QUIRKS)
def test_a_webcams_padding_changes_no_pixel_of_a_frame_or_a_file(quirk, tmp_path):
    assert np.array_equal(decode_jpeg(QUIRKS[quirk]), decode_jpeg(CLEAN))
    (tmp_path / "frame.jpg").write_bytes(QUIRKS[quirk])
    assert np.array_equal(read_image(tmp_path / "frame.jpg"), decode_jpeg(CLEAN))


@pytest.mark.parametrize("quirk", ["9 zeros before restarts", "a stray byte in the header", "all at once"])
def test_padding_hides_no_missing_part(quirk):
    data, rng = QUIRKS[quirk], random.Random(1)
    markers = [marker.start() for marker in RESTART.finditer(data, SCAN_AT)]
    cuts = [*markers, *(at + 2 for at in markers), *range(SCAN_AT, len(data) - USB_PACKET_BYTES, 499)]
    damaged = [data[:at] + ending for at in cuts for ending in (b"", b"\xff\xd9")]
    damaged += [data[: markers[2]] + data[markers[2 + lost] :] for lost in (1, 8, 16)]
    for _ in range(200):
        size = USB_PACKET_BYTES * rng.choice((1, 2, 3))
        at = rng.randrange(markers[1], markers[-1] - size)
        damaged.append(data[:at] + data[at + size :])
    for frame in damaged:
        with pytest.raises(ValueError, match=r"."):
            decode_jpeg(frame)
