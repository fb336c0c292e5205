import pytest
from msgspec.structs import replace

from edge.errors import InputError
from edge.files.shipped import TABLES
from edge.vision.detectors.sapwood.model import load_model, save_model

SHIPPED = TABLES / "hardwood.sap"


def test_a_model_comes_back_as_it_was_saved(tmp_path):
    save_model(load_model(SHIPPED), tmp_path / "copy.sap")
    assert load_model(tmp_path / "copy.sap") == load_model(SHIPPED)


@pytest.mark.parametrize(
    "spoil", [lambda d: b"", lambda d: d[:999], lambda d: d[:-1], lambda d: d[:999] + bytes([d[999] ^ 1]) + d[1000:]]
)
def test_a_damaged_file_is_refused_by_name(tmp_path, spoil):
    (tmp_path / "bad.sap").write_bytes(spoil(SHIPPED.read_bytes()))
    with pytest.raises(InputError, match=r"bad\.sap: damaged"):
        load_model(tmp_path / "bad.sap")


@pytest.mark.parametrize(("change", "cause"), [({"version": 2}, "format 2"), ({"mean": [0.0, 0.0]}, "damaged")])
def test_another_format_or_shape_is_refused(tmp_path, change, cause):
    save_model(replace(load_model(SHIPPED), **change), tmp_path / "odd.sap")
    with pytest.raises(InputError, match=cause):
        load_model(tmp_path / "odd.sap")
