"""A camera on the Raspberry Pi's ribbon connector, through picamera2."""

import atexit
import contextlib
import json
import math
import os
import tempfile
from pathlib import Path
from typing import Any

from firmware_io.cameras.frame import CameraError, CaptureSettings, DamagedFrame, Frame, half_exposure_ns

_WAIT_S = 0.1
_MANUAL = _OFF = 0
_EXPOSURE_STEP_US = 40  # Sensors count exposure in rows.
_IDLE_LIMIT_MS = 86_400_000
_BOARD = Path("/proc/device-tree/compatible")


class CsiCamera:
    def __init__(self, settings: CaptureSettings) -> None:
        self._settings = settings
        self._job: object = None
        if settings.external_trigger:
            _allow_idling()
        picamera2, libcamera = _import_stack()
        try:
            self._camera = picamera2.Picamera2(int(settings.source.partition(":")[2] or 0))
        except (IndexError, RuntimeError) as error:
            raise CameraError(
                f"no free camera {settings.source} ({error}); stop other programs that use it, "
                "or power off and reseat the ribbon"
            ) from None
        atexit.unregister(self._camera.close)  # It can hang for ever on a stalled camera.
        with contextlib.ExitStack() as on_failure:
            on_failure.callback(self.close)
            self._start(libcamera.ColorSpace.Sycc())
            on_failure.pop_all()

    def _start(self, colour_space: object) -> None:
        settings, camera = self._settings, self._camera
        if "ColourGains" not in camera.camera_controls:
            raise CameraError("the camera is monochrome; stain and resin need a colour camera")
        period_us = round(settings.period_ns / 1000)
        controls = {
            "ExposureTime": settings.exposure_us,
            "AnalogueGain": settings.gain,
            "ColourGains": settings.colour_gains,
            "FrameDurationLimits": (period_us, period_us),
        }
        optional = {"NoiseReductionMode": _OFF, "AfMode": _MANUAL, "LensPosition": 1000 / settings.focus_mm}
        controls |= {name: value for name, value in optional.items() if name in camera.camera_controls}
        wanted = {"format": "RGB888", "size": settings.size_px}  # That name gives the bytes B, G, R.
        camera.configure(camera.create_video_configuration(dict(wanted), colour_space=colour_space, controls=controls))
        given = {name: camera.camera_configuration()["main"][name] for name in wanted}
        if given != wanted:
            raise CameraError(f"the camera gives {given['format']} at {list(given['size'])}; set size_px to that")
        camera.start()

    def read(self) -> Frame | None:
        # A job that timed out stays queued and takes a buffer later, so the same one is waited for again.
        self._job = self._job or self._camera.capture_request(wait=False)
        try:
            request = self._camera.wait(self._job, timeout=_WAIT_S)
        except TimeoutError:
            return None
        self._job = None
        try:
            taken = request.get_metadata()
            self._check(taken)
            # The stamp is that of the readout, which follows the exposure.
            return Frame(request.make_array("main"), taken["SensorTimestamp"] - half_exposure_ns(taken["ExposureTime"]))
        finally:
            request.release()

    def _check(self, taken: dict[str, Any]) -> None:
        settings = self._settings
        pairs = [("gain", settings.gain, taken["AnalogueGain"], 0)]
        pairs += [("colour_gains", *pair, 0) for pair in zip(settings.colour_gains, taken["ColourGains"], strict=True)]
        if not settings.external_trigger:  # Then the pulses set both.
            pairs.append(("exposure_us", settings.exposure_us, taken["ExposureTime"], _EXPOSURE_STEP_US))
            pairs.append(("frames_per_s", settings.frames_per_s, 1e6 / taken["FrameDuration"], 0))
        for name, wanted, given, step in pairs:
            if not math.isclose(wanted, given, rel_tol=0.03, abs_tol=step):
                raise DamagedFrame(f"{name} is {given:.4g} and not {wanted:g}; set a value that the camera can keep")

    def close(self) -> None:
        self._camera.cancel_all_and_flush()  # Otherwise `stop` waits behind the job for ever.
        self._camera.stop()
        self._camera.close()


def _import_stack() -> tuple[Any, Any]:
    try:
        import libcamera
        import picamera2
    except Exception as error:  # A module built for another numpy raises ValueError or ImportError, among others.
        if "numpy" in str(error):
            raise CameraError(
                f"picamera2 does not load with this numpy ({error}); install the version of numpy that the "
                "system's Python has, as the installer does"
            ) from None
        raise CameraError(
            f"picamera2 does not load ({error}); install python3-picamera2 with apt, and make the virtual "
            "environment with --system-site-packages"
        ) from None
    return picamera2, libcamera


def _allow_idling() -> None:
    """libcamera declares a sensor dead after a second without a pulse, unless its own settings say otherwise."""
    if "LIBCAMERA_RPI_CONFIG_FILE" in os.environ:
        return
    target = "pisp" if _BOARD.exists() and b"bcm2712" in _BOARD.read_bytes() else "bcm2835"
    with tempfile.NamedTemporaryFile("w", prefix="sawline-", suffix=".yaml", delete=False) as file:
        json.dump(
            {"version": 1.0, "target": target, "pipeline_handler": {"camera_timeout_value_ms": _IDLE_LIMIT_MS}}, file
        )
    atexit.register(Path(file.name).unlink, missing_ok=True)
    os.environ["LIBCAMERA_RPI_CONFIG_FILE"] = file.name
