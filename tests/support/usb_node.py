"""Runs `sawline` with a fake USB camera and encoder, past which a belt carries real boards in real time.

    python -m tests.support.usb_node run FOLDER/node.toml

The boards are FOLDER/*.jpg. FOLDER/encoder is a pipe. FOLDER/arrivals.json gets their times at the camera.
"""

import fcntl
import itertools
import json
import sys
import threading
import time
from pathlib import Path

import cv2

from edge.cli import main
from edge.images import list_images, read_image
from edge.simulator.conveyor import Conveyor
from firmware_io.cameras.frame import half_exposure_ns
from firmware_io.pins import _EVIOCSCLOCKID, ENCODER_STEPS, EV_ABS, EVENT
from tests.support.fake_usb import UsbPort
from tests.support.line_error import SCALE

FRAMES_PER_S, ROWS_A_FRAME, SIZE_PX, EXPOSURE_US = 10, 200, (612, 1000), 300
SPEED_MM_S = FRAMES_PER_S * ROWS_A_FRAME * SCALE[1]
_LEAD_IN_S = 3


def run_belt(port, folder):
    pictures = [read_image(path) for path in list_images([folder])]
    while not port.reads:
        time.sleep(0.01)
    start_ns = time.monotonic_ns() // 1000 * 1000  # Input events are stamped in microseconds.
    conveyor = Conveyor(SCALE, SPEED_MM_S, FRAMES_PER_S, SIZE_PX[1] * SCALE[1], start_ns)
    spans = [conveyor.lay(bgr, 1000 if number else _LEAD_IN_S * SPEED_MM_S) for number, bgr in enumerate(pictures)]
    (folder / "partial").write_text(json.dumps([start_ns / 1e9 + span.lead_mm / SPEED_MM_S for span in spans]))
    (folder / "partial").rename(folder / "arrivals.json")
    with (folder / "encoder").open("r+b", buffering=0) as encoder:
        for number in itertools.count():
            now_ns = start_ns + number * conveyor.camera.period_ns
            time.sleep(max(now_ns - time.monotonic_ns(), 0) / 1e9)
            encoder.write(EVENT.pack(*divmod(now_ns // 1000, 10**6), EV_ABS, 0, number * ROWS_A_FRAME % ENCODER_STEPS))
            for frame in conveyor.poll(now_ns).frames:
                port.expose(frame.pixels, now_ns + half_exposure_ns(EXPOSURE_US))


if __name__ == "__main__":
    usb_port, real_ioctl = UsbPort(), fcntl.ioctl
    usb_port.modes["YUYV"].append((*SIZE_PX, FRAMES_PER_S))
    cv2.VideoCapture = usb_port.open
    fcntl.ioctl = lambda file, request, *more: request == _EVIOCSCLOCKID or real_ioctl(file, request, *more)
    threading.Thread(target=run_belt, args=(usb_port, Path(sys.argv[-1]).parent), daemon=True).start()
    sys.exit(main(sys.argv[1:]))
