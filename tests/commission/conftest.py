import pytest

from edge.commission.calibrate.camera import calibrate
from edge.scan.settings import CameraSettings
from tests.support.lens_rig import RenderedCamera


@pytest.fixture(scope="session")
def camera():
    return RenderedCamera()


@pytest.fixture(scope="session")
def shots(camera):
    return camera.shots()


@pytest.fixture(scope="session")
def calibration(shots):
    return calibrate(shots, CameraSettings())
