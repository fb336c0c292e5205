"""Colour cubes (Jabo 3.5): uint8 votes indexed by red, green and blue, with 2 to 256 levels a side.

A file is `MAGIC`, a byte of format version, a byte of bits a channel, and the votes as one zlib stream,
which carries its own checksum.
"""

import zlib
from pathlib import Path

import numpy as np
from numpy import uint8, uint32, uint64

from edge.compiled import kernel
from edge.errors import InputError
from edge.files.versions import check_version

MAGIC = b"sawline cube"
VERSION = 1
MAX_FILE_BYTES = 17 << 20  # 256 levels a side, even if they do not compress

_BLOCK = 128
# Per number of bits: a mask, and what puts each channel in its place. Shifts by a variable would get 64-bit lanes.
_FACTORS = [np.array([0xFF00 >> bits, 8**bits, 4**bits, 2**bits], uint32) for bits in range(9)]


def save_cube(path: Path, cube: np.ndarray) -> None:
    path.write_bytes(MAGIC + bytes([VERSION, _bits(cube)]) + zlib.compress(cube.tobytes(), 9))


def load_cube(path: Path) -> np.ndarray:
    try:
        with path.open("rb") as file:
            magic, header, packed = file.read(len(MAGIC)), file.read(2), file.read(MAX_FILE_BYTES)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    if magic != MAGIC or len(header) < 2:
        raise InputError(f"{path}: not a cube file")
    version, bits = header
    check_version(path, "cube", version, VERSION)
    damaged = InputError(f"{path}: the cube is damaged or cut off; copy or teach it again")
    if not 1 <= bits <= 8:
        raise damaged
    stream = zlib.decompressobj()
    try:
        votes = stream.decompress(packed, 8**bits + 1)
    except zlib.error as error:
        raise damaged from error
    if len(votes) != 8**bits or not stream.eof or stream.unused_data:
        raise damaged
    return np.frombuffer(bytearray(votes), np.uint8).reshape((2**bits,) * 3)


def look_up(bgr: np.ndarray, cube: np.ndarray, out: np.ndarray) -> None:
    """Write each pixel's vote to `out`, which is contiguous. All three are uint8."""
    if bgr.shape != (*out.shape, 3) or bgr.dtype != np.uint8 or not out.flags.c_contiguous:
        raise ValueError(f"cannot look up {bgr.dtype} pixels of shape {bgr.shape} into {out.shape}")
    _look_up(bgr.ravel(), cube.ravel(), _FACTORS[_bits(cube)], out.ravel())


def _bits(cube: np.ndarray) -> int:
    bits = len(cube).bit_length() - 1
    if not 1 <= bits <= 8 or cube.shape != (2**bits,) * 3 or cube.dtype != np.uint8:
        raise ValueError(f"{cube.dtype} of shape {cube.shape} is no cube")
    return bits


@kernel
def _index(bgr: np.ndarray, pixel: int, factors: tuple[uint32, ...]) -> uint32:
    kept, by_red, by_green, by_blue = factors
    at = uint64(3 * pixel)
    blue, green, red = bgr[at], uint8(bgr[at + uint64(1)] & kept), uint8(bgr[at + uint64(2)] & kept)
    return uint32(uint32(uint32(red * by_red) + uint32(green * by_green) + uint32(blue * by_blue)) >> uint32(8))


@kernel
def _look_up(bgr: np.ndarray, cube: np.ndarray, table: np.ndarray, out: np.ndarray) -> None:
    """Indices vectorise and look-ups do not, so each block gets a loop for each."""
    indices, factors = np.empty(_BLOCK, uint32), (table[0], table[1], table[2], table[3])
    for block in range(len(out) // _BLOCK):
        for i in range(_BLOCK):
            indices[i] = _index(bgr, block * _BLOCK + i, factors)
        for i in range(_BLOCK):
            out[uint64(block * _BLOCK + i)] = cube[indices[i]]
    for i in range(len(out) - len(out) % _BLOCK, len(out)):
        out[i] = cube[_index(bgr, i, factors)]
