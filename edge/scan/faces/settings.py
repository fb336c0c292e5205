"""The sections `[camera.top]`, `[camera.bottom]`, `[camera.left]` and `[camera.right]` of a node's settings."""

import itertools
import os
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from edge.board import Face
from edge.errors import InputError
from edge.files.toml import check
from edge.scan.settings import CameraSettings


def read_cameras(tables: dict[str, Any], path: Path) -> dict[Face, CameraSettings]:
    """The keys of `[camera]` itself are the top's. No camera inherits a key."""
    if "camera" not in tables:
        return {}
    own = dict(check(tables["camera"], dict, path, "camera"))
    sections = {face: (own.pop(face), f"camera.{face}") for face in Face if face in own}
    if own and Face.TOP in sections:
        raise InputError(f"{path}: camera: {next(iter(own))!r} is not a face, and each camera has all of its own keys")
    if sections and not own and Face.TOP not in sections:
        raise InputError(f"{path}: needs [camera.top]")
    cameras = {}
    for face, (section, name) in ({Face.TOP: (own, "camera")} | sections).items():
        camera = check(section, CameraSettings, path, name)
        if camera.offset_mm and face is Face.TOP:
            raise InputError(f"{path}: {name}: offset_mm counts from the top camera, which has none")
        if camera.target_beside_mm is not None and not (face.is_edge and camera.calibration):
            raise InputError(f"{path}: {name}: target_beside_mm is for the camera of an edge, with a calibration")
        folder = path.absolute().parent
        source = camera.source if camera.is_csi else str(folder / camera.source)
        calibration = camera.calibration and str(folder / camera.calibration)
        cameras[face] = replace(camera, source=source, calibration=calibration)
    for (face, camera), (other_face, other) in itertools.combinations(cameras.items(), 2):
        same_calibration = camera.calibration and camera.calibration == other.calibration
        if not camera.is_recording and (same_calibration or _device_of(camera) == _device_of(other)):
            key = "calibration" if same_calibration else "source"
            raise InputError(f"{path}: camera.{other_face}: has the same {key} as the {face} camera; give it its own")
    return cameras


def _device_of(camera: CameraSettings) -> str:
    return "csi:0" if camera.source == "csi" else camera.source if camera.is_csi else os.path.realpath(camera.source)
