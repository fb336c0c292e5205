"""A network's file: what it reads, its 8-bit layers, the names of its outputs, and the cubes that it was trained with.

Tensor 0 is the input, two cells to a position; tensor n is the output of layer n - 1. Hidden values run from
0 to 127, which suits both ARM's signed dot product and x86's unsigned one. The last layer gives each cell a logit
per output, as `EVEN_LEVEL + LOGIT_STEPS * logit`.

The file is a numpy archive. Its `header` is JSON, with the fields of `_Header`. Format 1 named no inputs or groups:
it always read `CELL_INPUTS`, and its first outputs were the three kinds of knot and then `knot`.
"""

import functools
import io
import math
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import msgspec
import numpy as np

from edge.board import Scale
from edge.errors import InputError
from edge.files.versions import check_version
from edge.vision.evidence import CELL_MM
from edge.vision.network.convolve import TILE_CHANNELS
from edge.vision.network.features import CUBE_BITS, FEATURES

VERSION = 2
EVEN_LEVEL = 128  # the last layer's value for a chance of one half
LOGIT_STEPS = 12
MAX_HALVINGS = 5  # of the grid, by strides
# The close-up network: rows by cells by bytes of its input, and the outputs that come before the cell network's.
PATCH_SHAPE = (16, 80, 8)
SIDES = ("left", "right")
_ARRAYS = ("weights", "scale", "bias", "skip_scale")
_FORMAT_1_GROUPS: dict[str, tuple[str, ...]] = {"knot": ("sound_knot", "dead_knot", "knot_hole")}


class Inputs(msgspec.Struct, frozen=True):
    """What a network reads: a name for each byte of a cell, and the size of a cell on the wood."""

    names: tuple[str, ...]
    cell_mm: Scale


CELL_INPUTS = Inputs(FEATURES, CELL_MM)


class LayerShape(msgspec.Struct, frozen=True):
    """A convolution of the tensor before it, with ReLU."""

    channels: int
    size: tuple[int, int] = (3, 3)  # along, across
    stride: int = 1
    up: bool = False  # doubles both sides: a 1x1 convolution to four times the channels, dealt out 2x2
    skip: int = -1  # a tensor to add before the ReLU

    @property
    def suits_winograd(self) -> bool:
        return self.size[0] == 3 and self.stride == 1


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
    cubes: np.ndarray = field(default_factory=lambda: np.empty(0, np.uint32))  # for `CELL_INPUTS`: see `pack_cubes`
    close_up: tuple[Layer, ...] = ()  # the second network; without it, the first decides alone
    # A group's output says that one of its kinds is there. Theirs say only which, and mean nothing where it is low.
    groups: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # the mildest kind first
    inputs: Inputs = CELL_INPUTS

    def group_of(self, kind: str) -> str:
        """Empty if the kind is in no group."""
        return next((group for group, kinds in self.groups.items() if kind in kinds), "")


class _Version(msgspec.Struct):
    version: int


class _Header(_Version):
    outputs: tuple[str, ...]
    shapes: tuple[LayerShape, ...]
    close_up: tuple[LayerShape, ...] = ()
    groups: dict[str, tuple[str, ...]] = msgspec.field(default_factory=_FORMAT_1_GROUPS.copy)
    inputs: Inputs = CELL_INPUTS


def logit_of(chance: float) -> float:
    return math.log(chance / (1 - chance))


def chance_of(logit: float) -> float:
    return 1 / (1 + math.exp(-logit))


def level_of(logit: float) -> float:
    """The value that the last layer gives for a logit."""
    return EVEN_LEVEL + LOGIT_STEPS * logit


def output_of(path: Path, kind: str, remedy: str) -> int:
    """The place of a kind among a network's outputs. `remedy` is for the user whose network lacks it."""
    outputs = load_weights(path).outputs
    if kind not in outputs:
        raise InputError(f"{path}: this network was not taught {kind!r}; {remedy}")
    return outputs.index(kind)


def save_weights(weights: Weights, path: Path) -> None:
    shapes, close_up = (tuple(layer.shape for layer in layers) for layers in (weights.layers, weights.close_up))
    header = _Header(VERSION, weights.outputs, shapes, close_up, dict(weights.groups), weights.inputs)
    layers = weights.layers + weights.close_up
    arrays = {f"{name}_{n}": getattr(layer, name) for n, layer in enumerate(layers) for name in _ARRAYS}
    with path.open("wb") as file:
        np.savez_compressed(
            file, header=np.frombuffer(msgspec.json.encode(header), "u1"), cubes=weights.cubes, **arrays
        )


def load_weights(path: Path, inputs: Inputs = CELL_INPUTS) -> Weights:
    """The network in a file, provided that it was trained on the `inputs` that the caller will give it."""
    try:
        weights = _parsed(path.read_bytes(), path)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError, TypeError, msgspec.DecodeError) as error:
        raise InputError(f"{path}: damaged, or not a network file") from error
    if weights.inputs.names != inputs.names:
        raise InputError(f"{path}: this network reads other inputs than it would be given here; teach it again")
    if not np.allclose(weights.inputs.cell_mm, inputs.cell_mm, rtol=1e-3):
        taught, given = ("{:.3g}x{:.3g}".format(*each.cell_mm) for each in (weights.inputs, inputs))
        raise InputError(f"{path}: this network was taught on cells of {taught} mm, not {given}; teach it again")
    return weights


@functools.lru_cache(maxsize=4)  # Every kind in a recipe asks for the same file.
def _parsed(content: bytes, path: Path) -> Weights:
    with np.load(io.BytesIO(content)) as stored:
        text = stored["header"].tobytes()
        check_version(path, "network", msgspec.json.decode(text, type=_Version).version, VERSION)
        header = msgspec.json.decode(text, type=_Header)
        shapes, count = enumerate(header.shapes + header.close_up), len(header.shapes)
        layers = tuple(Layer(shape, *(stored[f"{name}_{n}"] for name in _ARRAYS)) for n, shape in shapes)
        weights = Weights(header.outputs, layers[:count], stored["cubes"], layers[count:], header.groups, header.inputs)
    _check_names(weights)
    halvings = _check_layers(weights.layers, len(weights.inputs.names), len(weights.outputs))
    if weights.close_up:
        _check_layers(weights.close_up, PATCH_SHAPE[2], len(SIDES) + len(weights.outputs))
    has_cubes = (weights.cubes.dtype, weights.cubes.shape) == (np.uint32, (1 << 3 * CUBE_BITS,))
    if weights.inputs.names == FEATURES and (halvings or not has_cubes):
        raise ValueError("a cell network has cubes, and an answer for every cell")
    return weights


def _check_names(weights: Weights) -> None:
    grouped = [name for group, kinds in weights.groups.items() for name in (group, *kinds)]
    if any(len(set(names)) < len(names) for names in (weights.outputs, grouped)):
        raise ValueError("an output is named twice")
    if not set(grouped) <= set(weights.outputs) or not all(weights.groups.values()):
        raise ValueError("a group is empty, or names what is no output")


def _check_layers(layers: tuple[Layer, ...], cell_bytes: int, outputs: int) -> int:
    """How many times the last layer's grid is halved. The kernel works on bare addresses, so all must fit exactly."""
    if not layers or layers[-1].shape.up or layers[-1].shape.channels < 2 * outputs:
        raise ValueError("the last layer does not give the outputs")
    tensors = [(2 * cell_bytes, 0)]  # the channels of each, and how many times its grid is halved
    for n, layer in enumerate(layers):
        shape, (inputs, halvings) = layer.shape, tensors[-1]
        tensors.append((shape.channels, halvings + shape.stride - 1 - shape.up))
        count = shape.channels * (4 if shape.up else 1)
        factors = (layer.scale, layer.bias, layer.skip_scale)
        arrays_fit = (
            (layer.weights.dtype, layer.weights.shape) == (np.int8, (count, *shape.size, inputs))
            and [each.shape for each in factors] == [(count,), (count,), (shape.channels,)]
            and all(np.isfinite(each).all() for each in factors)
        )
        tiles_fit = shape.channels > 0 and shape.channels % TILE_CHANNELS == 0 and inputs % 8 == 0
        if shape.up or n in (0, len(layers) - 1):  # The first and last layers meet arrays with no zeros around them.
            mask_fits = (shape.size, shape.stride) == ((1, 1), 1)
        else:
            mask_fits = {*shape.size} <= {1, 3} and shape.stride in (1, 2)
        skip_fits = 0 < shape.skip <= n and tensors[shape.skip] == tensors[-1] if shape.skip >= 0 else not shape.up
        if not (arrays_fit and tiles_fit and mask_fits and skip_fits and 0 <= tensors[-1][1] <= MAX_HALVINGS):
            raise ValueError(f"layer {n} does not fit")
    return tensors[-1][1]
