"""The tuning that libcamera renders a CSI camera's frames with: a plain curve, and nothing that adapts to the scene.

Only what describes the sensor is kept from libcamera's own file, such as its black level, noise and lens shading.
"""

import copy
from typing import Any

import numpy as np

from firmware_io.cameras.frame import GAMMA

Tuning = dict[str, Any]  # a file of libcamera's format 2

_FULL_SCALE = 65535
# The light levels at which a Pi 4 samples the curve. A Pi 5 samples at these and between them, so both get the same.
_CURVE_INPUTS = (*range(0, 16384, 1024), *range(16384, 32768, 2048), *range(32768, 65536, 4096), _FULL_SCALE)
_LAMP_K = 5000  # white LEDs
_SHADING_STRENGTH = 0.8  # how much of the lens's dark corners libcamera removes; the flat field does the rest


def tone_curve() -> list[tuple[int, int]]:
    """Pairs of light and level, out of 65535."""
    return [(light, round(_FULL_SCALE * (light / _FULL_SCALE) ** (1 / GAMMA))) for light in _CURVE_INPUTS]


def colour_matrix(tuning: Tuning) -> list[float]:
    """The nine numbers of the sensor's matrix under white LEDs."""
    entries = _algorithms(tuning)["rpi.ccm"]["ccms"]
    kelvins, matrices = [entry["ct"] for entry in entries], [entry["ccm"] for entry in entries]
    return [float(np.interp(_LAMP_K, kelvins, values)) for values in zip(*matrices, strict=True)]


def plain_tuning(stock: Tuning, matrix: list[float]) -> Tuning:
    """With one matrix and one shading table, `colour_gains` cannot choose others through their colour temperature."""
    tuning = copy.deepcopy(stock)
    algorithms = _algorithms(tuning)
    curve = [value for point in tone_curve() for value in point]
    for name, settings in (
        ("rpi.contrast", {"ce_enable": 0, "gamma_curve": curve}),
        ("rpi.ccm", {"ccms": [{"ct": _LAMP_K, "ccm": matrix}]}),
    ):
        algorithms[name].clear()
        algorithms[name].update(settings)
    if shading := algorithms.get("rpi.alsc"):
        shading.update(n_iter=0, luminance_strength=_SHADING_STRENGTH)
        for name in shading.keys() & {"calibrations_Cr", "calibrations_Cb"}:
            shading[name] = sorted(shading[name], key=lambda table: abs(table["ct"] - _LAMP_K))[:1]
    return tuning


def _algorithms(tuning: Tuning) -> dict[str, dict[str, Any]]:
    return {name: settings for entry in tuning["algorithms"] for name, settings in entry.items()}
