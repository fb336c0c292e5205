import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.errors import InputError
from edge.vision.ops.cube import MAGIC, load_cube, look_up, save_cube


def random_cube(bits):
    return np.random.default_rng(bits).integers(0, 256, (2**bits,) * 3, np.uint8)


@given(st.integers(1, 7), st.integers(0, 40), st.integers(0, 700))
def test_look_up_equals_plain_indexing(bits, rows, columns):
    cube, out = random_cube(bits), np.empty((rows, columns), np.uint8)
    bgr = np.random.default_rng(columns).integers(0, 256, (rows, columns, 3), np.uint8)
    look_up(bgr, cube, out)
    blue, green, red = np.moveaxis(bgr >> (8 - bits), 2, 0)
    assert np.array_equal(out, cube[red, green, blue])


@pytest.mark.parametrize("bits", [6, 8])
def test_look_up_equals_opencv(bits):
    cube, out = random_cube(bits), np.empty((50, 70), np.uint8)
    bgr = np.random.default_rng(0).integers(0, 256, (50, 70, 3), np.uint8)
    look_up(bgr, cube, out)
    histogram = cv2.Mat(cube.astype(np.float32), wrap_channels=False)
    assert np.array_equal(out, cv2.calcBackProject([bgr], [2, 1, 0], histogram, [0, 256] * 3, 1))


def test_wrong_shapes_are_refused():
    with pytest.raises(ValueError, match="cannot look up"):
        look_up(np.zeros((4, 4, 3), np.uint8), random_cube(2), np.empty((4, 5), np.uint8))
    with pytest.raises(ValueError, match="no cube"):
        look_up(np.zeros((4, 4, 3), np.uint8), np.zeros((5, 5, 5), np.uint8), np.empty((4, 4), np.uint8))


def test_a_saved_cube_loads_and_any_damage_is_refused_by_name(tmp_path):
    path = tmp_path / "stain.cube"
    save_cube(path, random_cube(2))
    assert np.array_equal(load_cube(path), random_cube(2))
    whole = path.read_bytes()
    flipped = [whole[:i] + bytes([whole[i] ^ 1]) + whole[i + 1 :] for i in range(len(whole))]
    for damaged in [*flipped, *(whole[:i] for i in range(len(whole))), whole + b"\n"]:
        path.write_bytes(damaged)
        with pytest.raises(InputError, match=r"stain\.cube"):
            load_cube(path)


def test_another_version_and_a_missing_file_say_so(tmp_path):
    (tmp_path / "new.cube").write_bytes(MAGIC + b"\x02\x06")
    with pytest.raises(InputError, match="format 2"):
        load_cube(tmp_path / "new.cube")
    with pytest.raises(InputError, match=r"gone\.cube: No such file"):
        load_cube(tmp_path / "gone.cube")
