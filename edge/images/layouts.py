"""Sound files that Pillow would misread without a word, or cannot open. Each is refused by its name."""

from typing import Any

import numpy as np
from PIL import ExifTags, Image, ImageSequence

from edge.images.listing import FORMATS

_Tag = ExifTags.Base
_WHITE_IS_ZERO, _RGB, _YCBCR, _LAB = 0, 2, 6, 8  # a TIFF's photometric interpretations
_MOST_PAGES = 20  # that are looked at; a picture has fewer previews than this
_SRGB_GAMMA = 1 / 2.2
_SRGB_CHROMATICITY = (0.3127, 0.329, 0.64, 0.33, 0.3, 0.6, 0.15, 0.06)
_SRGB_CODE_POINTS = b"\x01\x0d"
_PLAIN = "save it as a PNG or JPEG"


class Misread(Exception):
    """The message names the layout, and what to do."""


def _tiff_tags(file: Image.Image) -> Any:
    return getattr(file, "tag_v2", {})


def grey_bits(file: Image.Image) -> int:
    """Of a grey picture with more than 8."""
    return int(_tiff_tags(file).get(_Tag.BitsPerSample, (16,))[0])


def check_samples(file: Image.Image) -> None:
    """For pictures and masks alike."""
    if file.format == "TIFF":
        _check_tiff(file)
    elif file.format != "MPO" and getattr(file, "is_animated", False):  # A phone's further pictures are its own aids.
        raise Misread(f"an animated {file.format} holds several pictures; save each in a file of its own")


def _check_tiff(file: Image.Image) -> None:
    tags = _tiff_tags(file)
    bits, colours = max(tags.get(_Tag.BitsPerSample, (1,))), tags.get(_Tag.PhotometricInterpretation, _WHITE_IS_ZERO)
    uncompressed = file.info["compression"] == "raw"
    if tags.get(_Tag.NewSubfileType, 0) & 1 or _Tag.DNGVersion in tags:
        raise Misread(f"a camera raw file, or a TIFF that starts with a preview, is not read; {_PLAIN}")
    planar = tags.get(_Tag.PlanarConfiguration) == 2
    if planar and uncompressed and (bits != 8 or colours in (_WHITE_IS_ZERO, _YCBCR)):
        raise Misread(f"a planar {bits}-bit TIFF is not read; save it with interleaved samples, or as a PNG")
    if planar and (colours == _LAB or (colours != _RGB and tags.get(_Tag.ExtraSamples))):
        raise Misread("a planar TIFF in Lab, or in grey with transparency, is not read; save it as a PNG")
    if 1 in tags.get(_Tag.ExtraSamples, ()) and (colours != _RGB or (planar and uncompressed)):
        raise Misread("a grey or planar TIFF with premultiplied transparency is not read; save it as a PNG")
    if colours == _WHITE_IS_ZERO and bits > 8:
        raise Misread(f"a {bits}-bit TIFF in which white is zero is not read; {_PLAIN}")
    if colours == _YCBCR and uncompressed and tags.get(_Tag.YCbCrSubSampling, (2, 2)) != (1, 1):
        raise Misread(f"an uncompressed TIFF in subsampled YCbCr is not read; {_PLAIN}")
    if getattr(file, "is_animated", False):
        with Image.open(file.fp) as pages:  # type: ignore[attr-defined]
            for number, page in enumerate(ImageSequence.Iterator(pages)):
                preview = _tiff_tags(page).get(_Tag.NewSubfileType, 0) & 1 or 4 * page.width <= file.width
                if number > _MOST_PAGES or (number and not preview):
                    raise Misread("a TIFF of several pages; save each picture in a file of its own")


def check_colours(file: Image.Image, data: bytes) -> None:
    """For pictures of wood."""
    if file.mode == "F":
        raise Misread("its pixels are floating-point numbers; save it with 8 or 16 bits")
    if file.format == "TIFF" and (file.mode == "I" or 2 in _tiff_tags(file).get(_Tag.SampleFormat, ())):
        raise Misread("its pixels are signed or 32-bit numbers; save it with 8 or 16 bits, unsigned")
    if not file.info.get("icc_profile") and (space := _colour_space(file, data)):
        raise Misread(f"its colours are given by {space}, which is not read; save it in sRGB, or with an ICC profile")


def _colour_space(file: Image.Image, data: bytes) -> str | None:
    """What says, in a way that Pillow does not act on, that the picture is not in sRGB."""
    if file.format == "PNG":
        header = data[: data.find(b"IDAT")]
        if (code_points := header.partition(b"\0\0\0\4cICP")[2][:2]) not in (b"", _SRGB_CODE_POINTS):
            return "a PNG cICP tag"
        if not code_points and "srgb" not in file.info:
            if abs(file.info.get("gamma", _SRGB_GAMMA) - _SRGB_GAMMA) > 0.01:
                return f"a PNG gamma of {file.info['gamma']:g}"
            if "chromaticity" in file.info and not np.allclose(
                file.info["chromaticity"], _SRGB_CHROMATICITY, atol=0.01
            ):
                return "a PNG cHRM tag"
    if file.format == "BMP" and data[14] == 124 and data[70:74] in (b"DEBM", b"KNIL"):
        return "a BMP's profile"
    if b"R03\0" in file.info.get("exif", b"") and file.getexif().get_ifd(ExifTags.IFD.Interop).get(1) == "R03":
        return "a camera's tag for Adobe RGB"
    return None


def check_values(file: Image.Image, data: bytes) -> None:
    """For masks. Of 16 bits in several channels, Pillow keeps the top 8, so small values would all be 0."""
    bits = data[24] if file.format == "PNG" else max(_tiff_tags(file).get(_Tag.BitsPerSample, (8,)))
    if bits > 8 and len(file.getbands()) > 1:
        raise Misread("a mask with several channels of 16 bits is not read; save it with 8 bits, or in grey")


def why_unopened(data: bytes, format_by_name: str | None) -> str:
    """Phones and browsers also give these formats names that end in .jpg."""
    brand = data[8:12] if data[4:8] == b"ftyp" else b""
    if name := {b"heic": "HEIC", b"heix": "HEIC", b"mif1": "HEIC", b"avif": "AVIF"}.get(brand, format_by_name):
        return f"{name} files are not read; {_PLAIN}"
    if data[:4] in (b"II*\0", b"MM\0*"):
        return f"a TIFF that is damaged, or has samples that are not read, such as 12 or 32 bits a colour; {_PLAIN}"
    return f"empty, damaged, or not one of {', '.join(FORMATS)}"
