"""BGR to grey, bit for bit as `cv2.cvtColor` gives it, but in 16-bit lanes."""

import numpy as np
from numpy import uint16

from edge.compiled import kernel

_BLUE, _GREEN, _RED = 3735, 19235, 9798  # of 2**15


def to_grey(bgr: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
    out = np.empty(bgr.shape[:-1], np.uint8) if out is None else out
    if bgr.shape != (*out.shape, 3) or bgr.dtype != np.uint8 or not out.flags.c_contiguous:
        raise ValueError(f"cannot make grey of shape {out.shape} from {bgr.dtype} pixels of shape {bgr.shape}")
    _to_grey(bgr.ravel(), out.ravel())
    return out


@kernel
def _to_grey(bgr: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(out)):
        b, g, r = uint16(bgr[3 * i]), uint16(bgr[3 * i + 1]), uint16(bgr[3 * i + 2])
        # Each weight is split at bit 7, so that neither sum overflows.
        low = uint16(b * uint16(_BLUE & 127) + g * uint16(_GREEN & 127) + r * uint16(_RED & 127))
        high = uint16(b * uint16(_BLUE >> 7) + g * uint16(_GREEN >> 7) + r * uint16(_RED >> 7) + uint16(128))
        out[i] = uint16(high + uint16(low >> uint16(7))) >> uint16(8)
