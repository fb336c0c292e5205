import gc

import msgspec
import pytest

from edge.errors import InputError
from edge.scan.optics.correction import load_optics
from edge.scan.settings import CameraSettings


@pytest.mark.parametrize(("given", "scale"), [(1, (1, 1)), (0.4, (0.4, 0.4)), ([0.3, 0.7], (0.3, 0.7))])
def test_a_scale_is_one_number_or_two(given, scale):
    assert load_optics(msgspec.convert({"mm_per_px": given}, CameraSettings)).mm_per_px == scale
    gc.collect()  # where msgspec crashes on the plainer way to write this union


@pytest.mark.parametrize("given", [0, float("nan"), [0.3], [0.3, 0.3, 0.3], [0.3, -1], "0,4"])
def test_impossible_scales(given):
    with pytest.raises(msgspec.ValidationError):
        msgspec.convert({"mm_per_px": given}, CameraSettings)


def test_a_camera_needs_a_scale():
    with pytest.raises(InputError, match="calibration"):
        load_optics(CameraSettings())
