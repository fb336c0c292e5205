import numpy as np
import pytest

from edge.errors import InputError
from edge.node.settings import load_settings
from edge.scan.settings import CameraSettings
from edge.turning import upright

HEAD = 'format = 1\nstage = "final"\ncontroller.port = "x"\nbelt.source = "speed"\n'
BOTTOM = '[camera.bottom]\nsource = "csi:1"\n'


@pytest.fixture
def load(tmp_path):
    def load(text):
        (tmp_path / "node.toml").write_text(HEAD + text)
        return load_settings(tmp_path / "node.toml")

    return load


def test_the_keys_of_camera_itself_are_the_tops_and_no_camera_inherits_them(load, tmp_path):
    keys = 'gain = 4\ncalibration = "top.json"\n'
    assert load(f"[camera]\n{keys}") == load(f"[camera.top]\n{keys}")
    both = load(f'[camera]\n{keys}{BOTTOM}calibration = "bottom.json"\noffset_mm = 700')
    assert both == load(f'{BOTTOM}calibration = "bottom.json"\noffset_mm = 700\n[camera.top]\n{keys}')
    assert [(face, c.gain, c.offset_mm, c.calibration) for face, c in both.cameras.items()] == [
        ("top", 4, 0, str(tmp_path / "top.json")),
        ("bottom", 1, 700, str(tmp_path / "bottom.json")),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (BOTTOM, r"needs \[camera.top\]"),
        ("[camera.top]\n[camera.under]", "'under' is not a face"),
        ("[camera]\ngain = 2\n[camera.under]", "unknown key `under`"),
        ("[camera]\ngain = 2\n[camera.top]", "'gain' is not a face"),
        ("[camera.top]\n[camera.left]\nsorce = 1", "camera.left: unknown key `sorce`"),
        ('[camera.top]\n[camera.left]\nsource = "csi:0"', "same source as the top"),
        (f'[camera.top]\ncalibration = "a"\n{BOTTOM}calibration = "a"', "same calibration"),
        ("[camera.top]\noffset_mm = 5", "counts from the top camera"),
        (f'[camera.top]\n{BOTTOM}mode = "trigger"', "need mode"),
        (f"[camera.top]\n{BOTTOM}offset_mm = 1300", "deadline_mm must be 1600"),
        (f'belt.photocell = "x"\n[camera.top]\n{BOTTOM}offset_mm = -400', "photocell must come before"),
        (f"[camera.top]\n{BOTTOM}target_beside_mm = 5", "camera of an edge"),
        (f"[camera.top]\n{BOTTOM}ignore_rows_px = [270, 270]", "leaves nothing"),
        ("[camera.top]\n[other_cameras.left]", "unknown key"),
    ],
)
def test_mistakes_are_named(load, text, message):
    with pytest.raises(InputError, match=message):
        load(text)


@pytest.mark.parametrize("travel", ["down", "up", "left", "right"])
def test_ignored_rows_count_from_the_top_of_an_upright_frame(travel):
    camera = CameraSettings(size_px=(60, 50), ignore_rows_px=(7, 12), travel=travel)
    frame = np.random.default_rng(0).integers(0, 256, (50, 60, 3), np.uint8)
    assert camera.view_of(frame).shape[1::-1] == camera.view_px
    assert (upright(camera.view_of(frame), travel) == upright(frame, travel)[7:-12]).all()
