"""A camera on the Raspberry Pi's ribbon connector, through picamera2."""

import atexit
import contextlib
import json
import math
import os
import tempfile
import threading
from pathlib import Path
from typing import Any

import numpy as np

from firmware_io.cameras.frame import CameraError, CameraNote, CaptureSettings, DamagedFrame, Frame, half_exposure_ns
from firmware_io.cameras.tuning import Tuning, colour_matrix, plain_tuning

_WAIT_S = 0.1
_MANUAL = _OFF = 0
_TOLERANCE = 0.03
_GAIN_TOLERANCE = 0.07  # The coarsest sensor sets its gain in sixteenths.
_MATRIX_TOLERANCE = 0.02
_EXPOSURE_STEP_US = 40  # Sensors count exposure in rows.
_IDLE_LIMIT_MS = 86_400_000
_UNCROPPED_SHARE = 0.9  # of the sensor's width
_PI_MODEL = Path("/proc/device-tree/compatible")
_PI_4_TUNINGS = "/usr/share/libcamera/ipa/rpi/vc4"
# libcamera reads one tuning for all cameras as it starts. It must not be started for one while another is being probed.
_OPENING = threading.Lock()


class CsiCamera:
    def __init__(self, settings: CaptureSettings) -> None:
        self.notes: list[CameraNote] = []
        self._settings = settings
        self._job: object = None
        picamera2, libcamera = import_picamera2(settings)
        number = int(settings.source.partition(":")[2] or 0)
        with _OPENING:
            tuning = _tuning_for(_free_camera_model(libcamera, number), picamera2.Picamera2)
            self._camera = picamera2.Picamera2(number, tuning=tuning)
        self._matrix = colour_matrix(tuning)
        atexit.unregister(self._camera.close)  # It can hang for ever on a stalled camera.
        self._gain = max(settings.gain, self._camera.camera_controls["AnalogueGain"][0])  # Not every sensor reaches 1.
        with contextlib.ExitStack() as on_failure:
            on_failure.callback(self.close)
            self._configure(libcamera.ColorSpace.Sycc())
            self._camera.start()
            on_failure.pop_all()

    def _configure(self, colour_space: object) -> None:
        settings, camera = self._settings, self._camera
        period_us = round(settings.period_ns / 1000)
        controls = {
            "ExposureTime": settings.exposure_us,
            "AnalogueGain": self._gain,
            "ColourGains": settings.colour_gains,
            "FrameDurationLimits": (period_us, period_us),
        }
        optional = {
            "NoiseReductionMode": _OFF,
            "Sharpness": 0.0,
            "AfMode": _MANUAL,
            "LensPosition": 1000 / settings.focus_mm,
        }
        controls |= {name: value for name, value in optional.items() if name in camera.camera_controls}
        wanted = {"format": "RGB888", "size": settings.size_px}  # That name gives the bytes B, G, R.
        sensor = {"output_size": settings.sensor_px} if settings.sensor_px else {}
        camera.configure(
            camera.create_video_configuration(dict(wanted), colour_space=colour_space, controls=controls, sensor=sensor)
        )
        given = {name: camera.camera_configuration()["main"][name] for name in wanted}
        if given != wanted:
            raise CameraError(f"the camera gives {given['format']} at {list(given['size'])}; set size_px to that")
        share = camera.camera_properties["ScalerCropMaximum"][2] / camera.camera_properties["PixelArraySize"][0]
        if share < _UNCROPPED_SHARE and not settings.sensor_px:
            advice = "Set sensor_px to one of the modes that `rpicam-hello --list-cameras` shows."
            self.notes.append(CameraNote(f"its mode uses only {share:.0%} of the sensor's width", advice))

    def read(self) -> Frame | None:
        # A job that timed out stays queued and takes a buffer later, so the same one is waited for again.
        self._job = self._job or self._camera.capture_request(wait=False)
        try:
            request = self._camera.wait(self._job, timeout=_WAIT_S)
        except TimeoutError:
            return None
        self._job = None
        try:
            metadata = request.get_metadata()
            self._check(metadata)
            # The stamp is that of the readout, which follows the exposure.
            time_ns = metadata["SensorTimestamp"] - half_exposure_ns(metadata["ExposureTime"])
            return Frame(request.make_array("main"), time_ns - self._settings.latency_ns)
        finally:
            request.release()

    def _check(self, metadata: dict[str, Any]) -> None:
        settings = self._settings
        _check_kept("gain", self._gain, metadata["AnalogueGain"], _GAIN_TOLERANCE)
        for wanted, given in zip(settings.colour_gains, metadata["ColourGains"], strict=True):
            _check_kept("colour_gains", wanted, given)
        if not settings.external_trigger:  # Then the pulses set both.
            _check_kept("exposure_us", settings.exposure_us, metadata["ExposureTime"], step=_EXPOSURE_STEP_US)
            _check_kept("frames_per_s", settings.frames_per_s, 1e6 / metadata["FrameDuration"])
        # libcamera does not say which tuning it uses, but each frame names its colour matrix.
        if np.abs(np.ravel(metadata["ColourCorrectionMatrix"]) - self._matrix).max() > _MATRIX_TOLERANCE:
            raise DamagedFrame(
                "libcamera does not use sawline's tuning; restart the node, or fit two cameras of one model"
            )

    def close(self) -> None:
        self._camera.cancel_all_and_flush()  # Otherwise `stop` waits behind the job for ever.
        self._camera.stop()
        self._camera.close()


def _check_kept(name: str, wanted: float, given: float, tolerance: float = _TOLERANCE, step: float = 0) -> None:
    if not math.isclose(wanted, given, rel_tol=tolerance, abs_tol=step):
        raise DamagedFrame(f"{name} is {given:.4g} and not {wanted:g}; set a value that the camera can keep")


def _free_camera_model(libcamera: Any, number: int) -> str:
    """The sensor's name, if the camera is there, free and in colour.

    picamera2 is not asked, for two reasons. Each time that it fails to open a camera, it leaks a file descriptor.
    And it keeps libcamera's camera manager alive, which reads a tuning only as it starts.
    """
    os.environ.pop("LIBCAMERA_RPI_TUNING_FILE", None)  # picamera2 leaves it naming a file that it has deleted.
    cameras = [camera for camera in libcamera.CameraManager.singleton().cameras if "/usb" not in camera.id]
    if number >= len(cameras):
        raise CameraError(f"there is no camera csi:{number}; power off, and reseat the ribbon")
    camera = sorted(cameras, key=lambda camera: camera.id, reverse=True)[number]  # as picamera2 numbers them
    if "ColourGains" not in (control.name for control in camera.controls):
        raise CameraError("the camera is monochrome; stain and resin need a colour camera")
    try:
        camera.acquire()
    except RuntimeError:
        raise CameraError(f"camera csi:{number} is in use; stop the other program") from None
    camera.release()
    return next(str(value) for key, value in camera.properties.items() if key.name == "Model")


def _tuning_for(model: str, picamera2_class: Any) -> Tuning:
    try:
        stock = picamera2_class.load_tuning_file(f"{model}.json")
    except RuntimeError:
        raise CameraError(f"libcamera has no tuning file {model}.json; install the one for this camera") from None
    for_colour = stock
    with contextlib.suppress(RuntimeError):  # The two Pis' files have different matrices for one sensor.
        for_colour = picamera2_class.load_tuning_file(f"{model}.json", dir=_PI_4_TUNINGS)
    return plain_tuning(stock, colour_matrix(for_colour))


def import_picamera2(settings: CaptureSettings) -> tuple[Any, Any]:
    """picamera2 and libcamera. The first import holds up every thread, so a node makes it before it is ready."""
    os.environ.setdefault("LIBCAMERA_LOG_LEVELS", "*:WARN")  # or it logs its version at each try to open a camera
    if settings.external_trigger:
        _allow_idling()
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
    target = "pisp" if _PI_MODEL.exists() and b"bcm2712" in _PI_MODEL.read_bytes() else "bcm2835"
    with tempfile.NamedTemporaryFile("w", prefix="sawline-", suffix=".yaml", delete=False) as file:
        json.dump(
            {"version": 1.0, "target": target, "pipeline_handler": {"camera_timeout_value_ms": _IDLE_LIMIT_MS}}, file
        )
    atexit.register(Path(file.name).unlink, missing_ok=True)
    os.environ["LIBCAMERA_RPI_CONFIG_FILE"] = file.name
