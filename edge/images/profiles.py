"""From a picture's colour profile to sRGB, in which all tables are taught."""

import functools
import io
import itertools
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from edge.images.layouts import Misread

if TYPE_CHECKING:
    from PIL.ImageCms import ImageCmsTransform

# The pictures that a profile of each colour space can describe. Editors leave a stale one on others; viewers ignore it.
_MODES = {"RGB": ("RGB", "RGBA", "P", "PA", "L", "LA"), "GRAY": ("L", "LA"), "CMYK": ("CMYK",)}


def needs_converting(profile: bytes | None, mode: str) -> bool:
    return bool(profile and _transform(profile, mode))


def in_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    """In the mode RGB."""
    transform = _transform(profile, image.mode) if profile else None
    mode = transform.input_mode if transform else "RGB"
    if image.mode != mode:
        image = (image.convert("RGBA") if image.has_transparency_data else image).convert(mode)
    return transform.apply(image) if transform else image


@functools.lru_cache(maxsize=8)
def _transform(profile: bytes, mode: str) -> "ImageCmsTransform | None":
    """None if it would change nothing, as with the many profiles that are sRGB by another name."""
    from PIL import ImageCms  # Most pictures never need it.

    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        space = source.profile.xcolor_space.strip()
        if mode not in _MODES.get(space, ()):
            return None
        transform = ImageCms.buildTransform(source, ImageCms.createProfile("sRGB"), space.replace("GRAY", "L"), "RGB")
    except (OSError, ImageCms.PyCMSError):
        raise Misread("its colour profile is damaged; save it again in sRGB") from None
    colours = np.array([list(itertools.product(range(15, 256, 16), repeat=3))], np.uint8)
    probe = Image.fromarray(colours).convert(transform.input_mode)
    change = np.asarray(transform.apply(probe), int) - np.asarray(probe.convert("RGB"))
    return transform if np.abs(change).max() > 1 else None
