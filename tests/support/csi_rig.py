"""The real picamera2 on a stub libcamera, with plain memory for the Pi's DMA buffers."""

import contextlib
import json
import os
import sys
import threading
import warnings
from importlib.util import find_spec
from types import SimpleNamespace
from unittest import mock

import pytest

from firmware_io.cameras import csi
from firmware_io.cameras.frame import GAMMA
from tests.support import stub_libcamera

# picamera2 imports these for displays, DNG files and ffmpeg. Capturing uses none of them.
_UNUSED_MODULES = ("kms", "prctl", "piexif", "pidng", "pidng.camdefs", "pidng.core")
_FOLDERS = {"bcm2835": "vc4", "pisp": "pisp"}
PI_4, PI_5 = _FOLDERS


def stock_tuning(target):
    """Made up, in the form of libcamera's files: an S-shaped curve, adaptive parts, and other numbers for each Pi."""
    more = 0.2 if target == PI_5 else 0.0
    shading = [{"ct": kelvin, "table": [kelvin / 2000] * 4} for kelvin in (3000, 5500)]
    matrices = [
        {"ct": kelvin, "ccm": [1 + mix, -mix, 0, 0, 1 + mix, -mix, 0, -mix, 1 + mix]}
        for kelvin, mix in ((3000, 0.5 + more), (7000, 0.9 + more))
    ]
    algorithms = {
        "rpi.black_level": {"black_level": 3840},
        "rpi.alsc": {"n_iter": 100, "luminance_strength": 0.5 + more, "calibrations_Cr": shading},
        "rpi.contrast": {"ce_enable": 1, "gamma_curve": [0, 0, 16384, 40000 - 9000 * more, 32768, 54000, 65535, 65535]},
        "rpi.ccm": {"ccms": matrices, "saturation": [0, 0.5, 100, 1.0]},
    }
    return {"version": 2.0, "target": target, "algorithms": [{name: each} for name, each in algorithms.items()]}


def light_of(bgr):
    return (bgr / 255) ** GAMMA


class Ribbon:
    """What is on the Pi's camera connector. `started` lists each start of the camera."""

    def __init__(self, tunings, target):
        self.sensor, self.tunings, self.target = stub_libcamera.GLOBAL_SHUTTER, tunings, target
        self.in_use = self.wedged = False
        self.started, self.hung, self.freed = [], threading.Event(), threading.Event()
        self.manager = lambda: None

    def expose(self, bgr, readout_ns):
        self.started[-1].expose(light_of(bgr), readout_ns)


class _MemoryHeap:
    def alloc(self, name, size):
        os.ftruncate(descriptor := os.memfd_create(name), size)
        return sys.modules["picamera2.dma_heap"].UniqueFD(descriptor)

    def close(self):
        pass


@contextlib.contextmanager
def raspberry_pi(home, target=PI_4):
    """Gives the `Ribbon`."""
    if sys.platform != "linux" or not ("picamera2" in sys.modules or find_spec("picamera2")):
        pytest.skip("needs Linux, and `pip install --no-deps picamera2`")
    folders = {each: home / f"libcamera/src/ipa/rpi/{name}/data" for each, name in _FOLDERS.items()}
    for each, folder in folders.items():  # The first place where picamera2 looks.
        folder.mkdir(parents=True)
        for sensor in (stub_libcamera.GLOBAL_SHUTTER, stub_libcamera.MODULE_3):
            (folder / f"{sensor.model}.json").write_text(json.dumps(stock_tuning(each)))
    with pytest.MonkeyPatch.context() as patch, warnings.catch_warnings():
        warnings.filterwarnings("ignore", category=DeprecationWarning, module="picamera2")
        patch.setattr(os, "environ", {"HOME": str(home)})
        patch.setitem(sys.modules, "libcamera", stub_libcamera)
        for name in _UNUSED_MODULES:
            patch.setitem(sys.modules, name, mock.MagicMock())
        import picamera2
        from picamera2.allocators import dmaallocator

        ribbon = stub_libcamera.ribbon = Ribbon(folders[target], target)
        patch.setattr(picamera2.Picamera2, "platform", picamera2.Platform[_FOLDERS[target].upper()])
        patch.setattr(picamera2.Picamera2, "_cm", picamera2.picamera2.CameraManager())
        patch.setattr(dmaallocator, "DmaHeap", _MemoryHeap)
        patch.setattr(dmaallocator, "fcntl", SimpleNamespace(ioctl=lambda *_: 0))
        patch.setattr(csi, "_PI_4_TUNINGS", str(folders[PI_4]))
        try:
            yield ribbon
        finally:
            ribbon.freed.set()
