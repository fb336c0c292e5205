import io
import struct
import zlib

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image, ImageOps

from edge.errors import InputError
from edge.images import list_images, read_image, read_mask

# edge.images does the same, but pytest resets the filters.
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:PIL")

BGR = cv2.GaussianBlur(np.random.default_rng(0).integers(0, 256, (96, 64, 3), np.uint8), (3, 3), 0)


def encoded(suffix, pixels=BGR, *flags):
    return cv2.imencode(suffix, pixels, flags)[1].tobytes()


def by_pillow(image, form, **options):
    image.save(file := io.BytesIO(), form, **options)
    return file.getvalue()


def lossless_forms(bgr):
    """The same picture in each form that must read the same, by file name."""
    rgb, bgra = Image.fromarray(bgr[..., ::-1].copy()), cv2.cvtColor(bgr, cv2.COLOR_BGR2BGRA)
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    forms = {f"plain{suffix}": encoded(suffix, bgr) for suffix in (".png", ".bmp", ".tif", ".ppm")}
    forms |= {f"deep{suffix}": encoded(suffix, bgr.astype(np.uint16) * 257) for suffix in (".png", ".tiff", ".ppm")}
    forms |= {f"alpha{suffix}": encoded(suffix, bgra) for suffix in (".png", ".bmp")}
    forms |= {f"turned.{form}": by_pillow(rgb.rotate(90, expand=True), form, exif=exif) for form in ("png", "tiff")}
    return forms | {"alpha.tif": by_pillow(rgb.convert("RGBA"), "TIFF"), "Bräda nr 1 ž.PNG": forms["plain.png"]}


@pytest.fixture
def read(tmp_path):
    def read(data, reader=read_image):
        (tmp_path / "board.jpg").write_bytes(data)  # The contents decide the format, not the name.
        return reader(tmp_path / "board.jpg")

    return read


@pytest.mark.parametrize("name", lossless_forms(BGR))
def test_every_lossless_form_gives_the_same_pixels(read, name):
    bgr = read(lossless_forms(BGR)[name])
    assert np.array_equal(bgr, BGR) and bgr.flags.c_contiguous and bgr.flags.writeable


@pytest.mark.parametrize("suffix", [".png", ".tif", ".pgm"])
def test_grey_of_either_depth(read, suffix):
    grey = BGR[..., 0].copy()
    for pixels in grey, grey.astype(np.uint16) * 257:
        assert np.array_equal(read(encoded(suffix, pixels)), np.dstack([grey] * 3))


def test_what_is_transparent_is_belt(read):
    bgra = cv2.cvtColor(BGR, cv2.COLOR_BGR2BGRA)
    bgra[:10, :, 3] = 0
    bgr = read(encoded(".png", bgra))
    assert not bgr[:10].any() and np.array_equal(bgr[10:], BGR[10:])


@pytest.mark.parametrize("orientation", range(10))
@pytest.mark.parametrize("mode", ["RGB", "L", "CMYK"])
def test_a_jpeg_reads_as_a_viewer_shows_it(read, mode, orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    data = by_pillow(Image.fromarray(BGR).convert(mode), "JPEG", exif=exif)
    shown = np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(data))).convert("RGB"))
    assert cv2.absdiff(read(data + b"a phone's trailer"), shown[..., ::-1].copy()).max() <= 1


@pytest.mark.parametrize("ending", [b"", b"\xff\xd9", bytes(20_000)], ids=["bare", "end marker", "zeros"])
@pytest.mark.parametrize("flags", [(), (cv2.IMWRITE_JPEG_PROGRESSIVE, 1), (cv2.IMWRITE_JPEG_RST_INTERVAL, 2)])
def test_a_cut_off_jpeg_is_refused_wherever_the_cut(read, flags, ending):
    data = encoded(".jpg", BGR, *flags)
    assert np.array_equal(read(data), cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR))
    markers = [at for at in range(len(data) - 3) if data[at] == 0xFF and data[at + 1]]
    for size in [*range(0, len(data) - 4, 37), *markers]:
        with pytest.raises(InputError, match=r"board\.jpg: .*damaged"):
            read(data[:size] + ending)


def test_the_harmless_quirks_of_phones_and_webcams_are_borne(read):
    data = encoded(".jpg")
    last = data.index(b"\xff\xda") + 12
    phone = data[:last] + b"\0" + data[last + 1 :]
    for quirky in phone, *(data[:-2] + bytes(padding) + data[-2:] for padding in range(1, 9)):
        assert np.array_equal(read(quirky), read(data))
    with pytest.raises(InputError, match="cut off"):
        read(phone[:2000] + b"\xff\xd9")


@pytest.mark.parametrize("name", lossless_forms(BGR))
def test_other_cut_off_files_are_refused_quietly(read, name, capfd):
    data = lossless_forms(BGR)[name]
    for share in (0.001, 0.1, 0.5, 0.95):
        with pytest.raises(InputError, match=r"board\.jpg: .*damaged"):
            read(data[: int(len(data) * share)])
    assert capfd.readouterr() == ("", "")


@given(
    st.sampled_from([".jpg", ".png", ".bmp", ".tif", ".ppm"]),
    st.dictionaries(st.integers(-200, 200), st.integers(0, 255)),
)
def test_a_damaged_header_never_crashes(tmp_path_factory, suffix, changes):
    data, path = bytearray(encoded(suffix)), tmp_path_factory.getbasetemp() / "damaged"
    for at, value in changes.items():
        data[at] = value
    path.write_bytes(data)
    try:
        assert read_image(path).shape[2] == 3
    except InputError as error:
        assert str(path) in str(error)


def test_a_huge_picture_is_refused_by_its_header(read):
    data = encoded(".png")
    header = b"IHDR" + struct.pack(">II", 50_000, 50_000) + data[24:29]
    with pytest.raises(InputError, match="over the limit of 150 million pixels"):
        read(data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:])


def test_floating_point_pixels_are_refused_by_name(read):
    with pytest.raises(InputError, match="8 or 16 bits"):
        read(encoded(".tif", BGR[..., 0].astype(np.float32) / 255))


def test_a_mask_keeps_its_palettes_indices(read):
    mask = Image.fromarray(BGR[..., 0] % 4)
    mask.putpalette([0, 0, 0, 200, 0, 0, 0, 200, 0, 0, 0, 200])
    assert np.array_equal(read(by_pillow(mask, "PNG"), read_mask), BGR[..., 0] % 4)


def test_a_folder_gives_its_pictures_in_order_and_none_of_its_litter(tmp_path):
    for name in ("b10.JPG", "B2.png", "._b10.JPG", "Thumbs.db", "notes.txt", ".DS_Store"):
        (tmp_path / name).touch()
    (tmp_path / "old.png").mkdir()
    assert [path.name for path in list_images([tmp_path, tmp_path / "gone.jpg"])] == ["B2.png", "b10.JPG", "gone.jpg"]
    with pytest.raises(InputError, match=r"gone\.jpg: No such file"):
        read_image(tmp_path / "gone.jpg")
    with pytest.raises(InputError, match=r"old\.png: no JPEG"):
        list_images([tmp_path / "old.png"])
