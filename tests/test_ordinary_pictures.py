"""Pictures as phones, cameras, scanners and editors write them."""

import re
import struct

import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image, ImageCms, PngImagePlugin

from edge.errors import InputError
from edge.images import list_images, read_image, read_mask
from tests.test_images import BGR, by_pillow, encoded, read  # noqa: F401

# ruff: noqa: F811
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:PIL")

RGB = Image.fromarray(BGR[..., ::-1].copy())
SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB"))
Tag = ExifTags.Base


def display_p3():
    """sRGB's curve with wider primaries."""
    profile = bytearray(SRGB.tobytes())
    primaries = (0.5151, 0.2412, -0.0011), (0.292, 0.6922, 0.0419), (0.1571, 0.0666, 0.7841)
    for tag, xyz in zip((b"rXYZ", b"gXYZ", b"bXYZ"), primaries, strict=True):
        (start,) = struct.unpack_from(">I", profile, profile.index(tag) + 4)
        struct.pack_into(">3i", profile, start + 8, *np.rint(np.multiply(xyz, 65536)).astype(int))
    return ImageCms.ImageCmsProfile(ImageCms.core.profile_frombytes(bytes(profile)))


def exif(tags):
    (made := Image.Exif()).update(tags)
    return made


def tiff(samples, photometric, planar=False, bits=None, tags=None):
    """Uncompressed, from samples of planes, rows and columns."""
    planes, rows, columns = samples.shape
    strips = [plane.tobytes() for plane in samples] if planar else [np.moveaxis(samples, 0, 2).tobytes()]
    entries = {256: [columns], 257: [rows], 258: [bits or 8 * samples.itemsize] * planes, 259: [1], 262: [photometric]}
    entries |= {273: [8 + n * len(strips[0]) for n in range(len(strips))], 277: [planes], 278: [rows]}
    entries |= {279: list(map(len, strips)), 284: [1 + planar]} | (tags or {})
    body, directory = b"".join(strips), b""
    for tag, values in sorted(entries.items()):
        directory += struct.pack("<HHII", tag, 4, len(values), values[0] if len(values) == 1 else 8 + len(body))
        body += struct.pack(f"<{len(values)}I", *values)
    return b"II*\0" + struct.pack("<I", 8 + len(body)) + body + struct.pack("<H", len(entries)) + directory + bytes(4)


def png_with(chunk, data):
    (info := PngImagePlugin.PngInfo()).add(chunk, data)
    return by_pillow(RGB, "PNG", pnginfo=info)


def test_a_phones_folder_gives_a_picture_or_a_line_for_each_file(tmp_path, caplog):
    heic = b"\0\0\0\x18ftypheic\0\0\0\0mif1heic"
    files = {"a.jpg": encoded(".jpg"), "b.webp": by_pillow(RGB, "WEBP", lossless=True), "c.jfif": encoded(".jpg")}
    files |= {"d.HEIC": heic, "e.jpg": heic, "f.NEF": encoded(".tif"), "a.dng": b"", "a.MOV": b"", "frame7": b""}
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
    (tmp_path / "Monday").mkdir()
    a, b, c, *others = list_images([tmp_path])
    assert np.array_equal(read_image(a), read_image(c)) and np.array_equal(read_image(b), BGR)
    for path, name in zip(others, ("HEIC", "HEIC", "camera raw"), strict=True):
        with pytest.raises(InputError, match=f"{path.name}: {name} files are not read"):
            read_image(path)
    assert all(name in caplog.text for name in ("a.dng", "a.MOV", "frame7", "Monday"))


@pytest.mark.parametrize("form", ["PNG", "TIFF", "WEBP", "JPEG"])
def test_display_p3_gives_the_colours_of_srgb_also_when_turned(read, form):
    wood = Image.fromarray(np.uint8(cv2.GaussianBlur(BGR, (0, 0), 2) * (1.7, 1.2, 0.7)))
    wide = ImageCms.profileToProfile(wood, SRGB, display_p3()).rotate(90, expand=True)
    options = {"exif": exif({Tag.Orientation: 6})} | (
        {} if form == "TIFF" else {"lossless": True, "quality": 100, "subsampling": 0}
    )
    errors = [
        cv2.absdiff(read(by_pillow(wide, form, icc_profile=profile, **options)), np.array(wood)[..., ::-1]).mean()
        for profile in (display_p3().tobytes(), SRGB.tobytes())
    ]
    assert errors[0] < 1.5 and errors[1] > 5


@pytest.mark.parametrize("form", ["PNG", "JPEG"])
def test_a_profile_that_is_srgb_changes_no_pixel(read, form):
    assert np.array_equal(read(by_pillow(RGB, form, icc_profile=SRGB.tobytes())), read(by_pillow(RGB, form)))


def test_a_webcams_padding_gives_one_result_and_hides_no_cut(read):
    plain = encoded(".jpg", BGR, cv2.IMWRITE_JPEG_RST_INTERVAL, 4)
    scan, table = plain.index(b"\xff\xda"), plain.index(b"\xff\xdb")
    padded = plain[:scan] + re.sub(rb"\xff[\xd0-\xd7]", lambda marker: bytes(9) + marker[0], plain[scan:])
    for data in plain, padded, plain[:table] + b"\0" + plain[table:]:
        for ending in b"\xff\xd9", b"", bytes(4096), bytes(4096) + b"\xff\xd9":
            assert np.array_equal(read(data[:-2] + ending), read(plain))
            # Among padded markers, the decoder cannot always see a loss within the last interval.
            for lost in (1000,) if data is padded else (12, 100, 1000):
                with pytest.raises(InputError, match="cut off"):
                    read(data[:-lost] + ending)


PLANES = np.moveaxis(np.asarray(RGB), 2, 0)
SAME_PIXELS = {
    "planar": tiff(PLANES, 2, planar=True),
    "16 bits": tiff(PLANES.astype("<u2") * 257, 2),
    "an empty fourth channel": encoded(".png", np.dstack([BGR, np.zeros_like(BGR[..., 0])])),
    "a preview after it": by_pillow(RGB, "TIFF", save_all=True, append_images=[RGB.reduce(8)]),
    "the gamma of sRGB": png_with(b"gAMA", struct.pack(">I", 45455)),
    "a turned WebP": by_pillow(RGB.rotate(180), "WEBP", lossless=True, exif=exif({Tag.Orientation: 3})),
}


@pytest.mark.parametrize("name", SAME_PIXELS)
def test_each_layout_gives_the_same_pixels(read, name):
    assert np.array_equal(read(SAME_PIXELS[name]), BGR)


def test_twelve_bits_are_not_dark(read):
    two_pixels_a_row = np.uint8([[[0xFF, 0xF8, 0x00]] * 2])
    assert read(tiff(two_pixels_a_row, 1, bits=12, tags={256: [2]}))[0, :, 0].tolist() == [255, 128]


MISREAD = {
    "planar 16-bit TIFF": tiff(PLANES.astype("<u2") * 257, 2, planar=True),
    "white is zero": tiff(PLANES[:1].astype("<u2"), 0),
    "signed or 32-bit": tiff(PLANES[:1].astype("<u4"), 1),
    "subsampled YCbCr": tiff(PLANES, 6),
    "camera raw": tiff(PLANES, 2, tags={Tag.NewSubfileType: [1]}),
    "several pages": by_pillow(RGB, "TIFF", save_all=True, append_images=[RGB]),
    "animated PNG": by_pillow(RGB, "PNG", save_all=True, append_images=[RGB.rotate(180)]),
    "gamma of 1": png_with(b"gAMA", struct.pack(">I", 100_000)),
    "cHRM": png_with(b"cHRM", struct.pack(">8I", 31270, 32900, 68000, 32000, 26500, 69000, 15000, 6000)),
    "cICP": png_with(b"cICP", bytes((12, 13, 0, 1))),
    "Adobe RGB": by_pillow(RGB, "JPEG", exif=exif({ExifTags.IFD.Exif: {ExifTags.IFD.Interop: {1: "R03"}}})),
    "profile is damaged": by_pillow(RGB, "JPEG", icc_profile=display_p3().tobytes()[:200]),
}


@pytest.mark.parametrize("name", MISREAD)
def test_what_pillow_would_misread_is_refused_by_name(read, name):
    with pytest.raises(InputError, match=rf"board\.jpg: .*{name}"):
        read(MISREAD[name])


@pytest.mark.parametrize("form", ["PNG", "TIFF"])
@pytest.mark.parametrize(("orientation", "degrees"), [(3, 180), (6, 90), (8, 270)])
def test_a_turned_mask_is_turned_back_once(tmp_path, form, orientation, degrees):
    mask = np.arange(24, dtype=np.uint8).reshape(4, 6)
    turned = Image.fromarray(mask).rotate(degrees, expand=True)
    (tmp_path / "mask").write_bytes(by_pillow(turned, form, exif=exif({Tag.Orientation: orientation})))
    assert np.array_equal(read_mask(tmp_path / "mask"), mask)
