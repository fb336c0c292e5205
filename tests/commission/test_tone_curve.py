"""Flat field, lamp alarm and accuracy under the tuning's tone curve, and calibrations that were made before it."""

import numpy as np
import pytest
from msgspec.structs import replace

from edge import Inspector
from edge.commission.calibrate.camera import NamedPicture, flat_field
from edge.commission.doctor.camera_checks import check_picture
from edge.scan.optics.calibration import OLD_TONE_CURVE
from edge.scan.optics.correction import load_optics
from edge.scan.optics.drift import MAX_TAG_LEVEL, DriftWatch, measure_tag
from edge.scan.settings import CameraSettings
from tests.commission.test_drift import warnings_after
from tests.support.calibration_error import VSB_SCALE, f1_under_tone_curve
from tests.support.tone_curve import SOURCE_GAMMA, level_of, through_curve


@pytest.mark.parametrize("white", [150, 200, 230, MAX_TAG_LEVEL])
@pytest.mark.parametrize(("lamp", "expected"), [(0.85, {"lamp"}), (0.9, set()), (1.1, set()), (1.15, {"lamp"})])
def test_a_lamp_15_percent_dimmer_or_brighter_raises_the_alarm(camera, calibration, white, lamp, expected):
    exposure = (white / max(calibration.tag.white)) ** SOURCE_GAMMA
    tag = measure_tag(through_curve(camera.see_tag(), exposure), calibration.tag_px)
    watch = DriftWatch(replace(calibration, tag=tag), CameraSettings())
    assert warnings_after(watch, through_curve(camera.see_tag(), exposure * lamp), 6) == expected


@pytest.mark.parametrize("wood", [80, 150, 210])
def test_the_flat_field_that_white_paper_gives_is_right_for_darker_wood(wood):
    light = np.broadcast_to(np.linspace(1, 0.55, 320)[:, None], (320, 320, 3))
    white, seen = (np.rint(level_of(light * (level / 255) ** SOURCE_GAMMA)).astype(np.uint8) for level in (230, wood))
    gains = np.reshape(flat_field([NamedPicture("white", white)], CameraSettings(), 0, 0), (32, 32, 3))
    assert np.abs(seen[5::10, 5::10] * gains - wood).max() < 2


@pytest.mark.slow
def test_real_frames_through_the_curve_keep_their_mean_f1(shared):
    f1 = f1_under_tone_curve(shared / "data/vsb/val", Inspector(VSB_SCALE))
    assert f1["through the curve"] == pytest.approx(f1["clean"], abs=0.01)


@pytest.mark.parametrize(("source", "noticed"), [("csi", True), ("/dev/video0", False), ("film.avi", False)])
def test_a_released_calibration_of_a_csi_camera_is_noticed(shared, caplog, source, noticed):
    camera = CameraSettings(source=source, calibration=str(shared / "released/9818110/calibration.json"))
    optics, frame = load_optics(camera), np.full((544, 728, 3), 100, np.uint8)
    watch = DriftWatch(optics.calibration, camera)
    assert (OLD_TONE_CURVE in caplog.text) == noticed
    assert (warnings_after(watch, frame, 6) == {"calibration"}) == noticed
    assert (OLD_TONE_CURVE in [finding.seen for finding in check_picture(frame, optics, camera)]) == noticed
