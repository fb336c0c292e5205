"""BGR to grey, bit for bit as `cv2.cvtColor` gives it, but in 16-bit lanes."""

import numpy as np

from edge.compiled import kernel
from edge.vision.ops.vector_code import I8, I16, Array, Code, vector_code

_BLUE, _GREEN, _RED = 3735, 19235, 9798  # of 2**15
_LANES = 32


def to_grey(bgr: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
    out = np.empty(bgr.shape[:-1], np.uint8) if out is None else out
    if bgr.shape != (*out.shape, 3) or bgr.dtype != np.uint8 or not out.flags.c_contiguous:
        raise ValueError(f"cannot make grey of shape {out.shape} from {bgr.dtype} pixels of shape {bgr.shape}")
    _to_grey(bgr.ravel(), out.ravel())
    return out


@vector_code
def _weigh(code: Code, bgr: Array, out: Array) -> None:
    for x, lanes in code.each_part(out.shape[0], _LANES):
        pixels = code.lanes(I8, 3 * lanes, bgr.address, (x, 3))
        b, g, r = (pixels[channel::3].to(I16) for channel in range(3))
        # Each weight is split at bit 7, so that neither sum overflows.
        low = b * (_BLUE & 127) + g * (_GREEN & 127) + r * (_RED & 127)
        high = b * (_BLUE >> 7) + g * (_GREEN >> 7) + r * (_RED >> 7) + 128
        (high + (low >> 7) >> 8).to(I8).write(out.address, x)


@kernel
def _to_grey(bgr: np.ndarray, out: np.ndarray) -> None:
    if len(out):
        _weigh((bgr, out))
