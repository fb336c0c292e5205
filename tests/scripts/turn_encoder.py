"""Makes /dev/input/encoder and /dev/input/photocell with uinput, as the Pi's overlays would, and runs the belt.

For the guest of check-kernel-devices.sh. The encoder gives 2,000 counts a second, and wraps as the real one does.
"""

import fcntl
import os
import struct
import time
from pathlib import Path

from firmware_io.pins import ENCODER_STEPS, EV_ABS, EV_KEY, EVENT

COUNTS_PER_S, KEY_CODE = 2000, 256
# From linux/uinput.h.
SET_EVBIT, SET_KEYBIT, SET_ABSBIT = 0x40045564, 0x40045565, 0x40045567
DEV_SETUP, ABS_SETUP, DEV_CREATE = 0x405C5503, 0x401C5504, 0x5501


def create(name, kind, set_code_bit, code):
    device, before = os.open("/dev/uinput", os.O_WRONLY), set(Path("/dev/input").glob("event*"))
    fcntl.ioctl(device, SET_EVBIT, kind)
    fcntl.ioctl(device, set_code_bit, code)
    if kind == EV_ABS:
        fcntl.ioctl(device, ABS_SETUP, struct.pack("H6i", code, 0, 0, ENCODER_STEPS, 0, 1, 0))
    fcntl.ioctl(device, DEV_SETUP, struct.pack("4H80sI", 0, 0, 0, 0, name.encode(), 0))
    fcntl.ioctl(device, DEV_CREATE)
    (event_file,) = set(Path("/dev/input").glob("event*")) - before
    Path("/dev/input", name).symlink_to(event_file)
    return lambda value: os.write(device, EVENT.pack(0, 0, kind, code, value) + EVENT.pack(0, 0, 0, 0, 0))


if __name__ == "__main__":
    encoder, photocell = create("encoder", EV_ABS, SET_ABSBIT, 0), create("photocell", EV_KEY, SET_KEYBIT, KEY_CODE)
    while True:
        encoder(int(time.monotonic() * COUNTS_PER_S) % ENCODER_STEPS)
        photocell(int(time.monotonic()) % 2)
        time.sleep(0.02)
