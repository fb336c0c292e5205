"""The cell network's file: 8-bit layers, the names of its outputs, and the cubes that it was trained with.

Tensor 0 is the features, two cells to a position; tensor n is the output of layer n - 1. Hidden values run from
0 to 127, which suits both ARM's signed dot product and x86's unsigned one. The last layer gives each cell a logit
per output, as `128 + LOGIT_STEPS * logit`.
"""

import functools
import io
import math
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np

from edge.board import KNOTS
from edge.errors import InputError

VERSION = 1
CUBE_BITS = 6
LOGIT_STEPS = 12
ANY_KNOT = "knot"  # The kinds of knot are rivals under this output, and mean nothing where it is low.
ANY_KNOT_AT = len(KNOTS)  # its place among the outputs, after the kinds of knot
_ARRAYS = ("weights", "scale", "bias", "skip_scale")


class LayerShape(msgspec.Struct, frozen=True):
    """A convolution of the tensor before it, with ReLU."""

    channels: int
    size: tuple[int, int] = (3, 3)  # along, across
    stride: int = 1
    up: bool = False  # doubles both sides: a 1x1 convolution to four times the channels, dealt out 2x2
    skip: int = -1  # a tensor to add before the ReLU


@dataclass(frozen=True)
class Layer:
    shape: LayerShape
    weights: np.ndarray  # int8: out, along, across, in
    scale: np.ndarray  # float32 per output channel, as are the rest
    bias: np.ndarray
    skip_scale: np.ndarray


@dataclass(frozen=True)
class Weights:
    outputs: tuple[str, ...]
    layers: tuple[Layer, ...]
    cubes: np.ndarray  # see `pack_cubes`
    close_up: tuple[Layer, ...] = ()  # the second network; without it, the first has the last word


class _Header(msgspec.Struct):
    version: int
    outputs: tuple[str, ...] = ()
    shapes: tuple[LayerShape, ...] = ()
    close_up: tuple[LayerShape, ...] = ()


def logit_of(chance: float) -> float:
    return math.log(chance / (1 - chance))


def level_of(logit: float) -> float:
    """The value that the last layer gives for a logit."""
    return 128 + LOGIT_STEPS * logit


def output_of(path: Path, kind: str, remedy: str) -> int:
    """The place of a kind among a network's outputs. `remedy` is for the user whose network lacks it."""
    outputs = load_weights(path).outputs
    if kind not in outputs:
        raise InputError(f"{path}: this network was not taught {kind!r}; {remedy}")
    return outputs.index(kind)


def save_weights(weights: Weights, path: Path) -> None:
    both = (weights.layers, weights.close_up)
    header = _Header(VERSION, weights.outputs, *(tuple(layer.shape for layer in layers) for layers in both))
    layers = weights.layers + weights.close_up
    arrays = {f"{name}_{n}": getattr(layer, name) for n, layer in enumerate(layers) for name in _ARRAYS}
    with path.open("wb") as file:
        np.savez_compressed(
            file, header=np.frombuffer(msgspec.json.encode(header), "u1"), cubes=weights.cubes, **arrays
        )


def load_weights(path: Path) -> Weights:
    try:
        return _parsed(path.read_bytes())
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError, TypeError, msgspec.DecodeError) as error:
        raise InputError(f"{path}: damaged, or not a network file") from error


@functools.lru_cache(maxsize=4)  # Every kind in a recipe asks for the same file.
def _parsed(content: bytes) -> Weights:
    with np.load(io.BytesIO(content)) as stored:
        header = msgspec.json.decode(stored["header"].tobytes(), type=_Header)
        if header.version != VERSION:
            raise InputError(f"network format {header.version}, and this sawline reads format {VERSION}")
        shapes, first = enumerate(header.shapes + header.close_up), len(header.shapes)
        layers = tuple(Layer(shape, *(stored[f"{name}_{n}"] for name in _ARRAYS)) for n, shape in shapes)
        weights = Weights(header.outputs, layers[:first], stored["cubes"], layers[first:])
    _check(weights.layers)
    _check(weights.close_up)
    if not weights.layers or (weights.cubes.dtype, weights.cubes.shape) != (np.uint32, (1 << 3 * CUBE_BITS,)):
        raise ValueError("no layers, or no cubes")
    return weights


def _check(layers: tuple[Layer, ...]) -> None:
    """The kernel works on bare addresses, so it is given only layers that fit together."""
    grids = [(layers[0].weights.shape[-1], 0)] if layers else []  # each tensor's channels, and times halved
    for n, layer in enumerate(layers):
        shape, (inputs, level) = layer.shape, grids[-1]
        grids.append((shape.channels, level + shape.stride - 1 - shape.up))
        count = shape.channels * (4 if shape.up else 1)
        # The first and last layers meet arrays with no zeros around them.
        simple = shape.up or n in (0, len(layers) - 1)
        if not (
            (layer.weights.dtype, layer.weights.shape) == (np.int8, (count, *shape.size, inputs))
            and (len(layer.scale), len(layer.bias), shape.channels % 32, inputs % 4) == (count, count, 0, 0)
            and (
                (shape.size, shape.stride) == ((1, 1), 1)
                if simple
                else {*shape.size} <= {1, 3} and shape.stride in (1, 2)
            )
            and (0 < shape.skip <= n and grids[shape.skip] == grids[-1] if shape.skip >= 0 else not shape.up)
            and 0 <= grids[-1][1] <= 3
        ):
            raise ValueError(f"layer {n} does not fit")
