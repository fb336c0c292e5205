"""Where an add-on joins a network, and how it is written as ordinary layers.

A layer reads only the tensor before it. So to read an earlier one, a layer with no weights first copies it by its skip.
The add-on stands before the network's last two layers, and the last of these adds its result to the taught outputs.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from msgspec import structs

from edge.errors import InputError
from edge.vision.network.convolve import TILE_CHANNELS
from edge.vision.network.runner import Network
from edge.vision.weights import EVEN_LEVEL, LOGIT_STEPS, SIDES, Layer, LayerShape, Weights, level_of

WIDTH = TILE_CHANNELS  # of each hidden layer
NEW_LOGIT = -6.0  # of an output that the network did not have
_NO_CHANGE, _CHANGE_STEP = 48, 1 / 3  # A change of logit is stored from 0 to 127, which gives -16 to 26.
_UNCLIPPED = 4  # The last layer is read in steps this much coarser, since a change is added before it clips.
_TOP = 127
_POINT = (1, 1)


class Taps(NamedTuple):
    """The numbers of the tensors that an add-on reads."""

    context: int  # the last on the grid that is halved twice
    early: int  # on the grid that is halved once, before colour has been thrown away
    late: int  # the last on that grid
    fine: int  # on the full grid; only its shape is used


class Dense(NamedTuple):
    weight: np.ndarray  # out, in
    bias: np.ndarray
    top: np.ndarray  # the highest value of each output channel


class AddOn(NamedTuple):
    """In floating point. It reads the taps as the bytes that they are."""

    outputs: tuple[str, ...]
    context: Dense  # 3x3
    spread: Dense  # doubles the grid
    early: Dense  # adds `spread`
    late: Dense  # adds `early`
    fine: Dense  # doubles the grid
    change: np.ndarray  # output, channel of `fine`; the two cells of a position change alike


def taps_of(layers: Sequence[Layer]) -> Taps:
    shapes = [layer.shape for layer in layers]
    halvings = np.cumsum([shape.stride - 1 - shape.up for shape in shapes])
    rises = [n for n, shape in enumerate(shapes) if shape.up and halvings[n] == 1]
    if rises and shapes[-2].up:
        taps = Taps(rises[0], shapes[rises[0]].skip, len(shapes) - 2, shapes[-2].skip)
        if all(shapes[tensor - 1].channels == WIDTH for tensor in taps[1:]):
            return taps
    raise InputError("the network to start from has another shape than the shipped one")


def add_ons_in(weights: Weights) -> int:
    return len(_change_layers(weights.layers))


class Reader:
    """Gives an add-on's inputs exactly as a node will have them."""

    def __init__(self, weights: Weights) -> None:
        layers, head = weights.layers, weights.layers[-1]
        self._outputs = weights.outputs
        self._taps = [Network([*layers[:n], _same(layers[n - 1].shape.channels)]) for n in taps_of(layers)[:3]]
        bias = (head.bias - EVEN_LEVEL) / _UNCLIPPED + EVEN_LEVEL
        coarse = replace(head, scale=head.scale / _UNCLIPPED, bias=bias, skip_scale=head.skip_scale / _UNCLIPPED)
        self._whole = Network([*layers[:-1], coarse])

    def taps(self, features: np.ndarray) -> list[np.ndarray]:
        """Context, early and late: rows by positions by channels."""
        found = [_answer(network, features) for network in self._taps]
        return [values.reshape(len(values), values.shape[1] // 2, -1) for values in found]

    def logits(self, features: np.ndarray, outputs: Sequence[str]) -> np.ndarray:
        places = [self._outputs.index(name) if name in self._outputs else 0 for name in outputs]
        levels = _answer(self._whole, features)[..., places].astype(np.float32)
        logits = (levels - EVEN_LEVEL) * (_UNCLIPPED / LOGIT_STEPS)
        logits[..., [name not in self._outputs for name in outputs]] = NEW_LOGIT
        return logits


def _answer(network: Network, features: np.ndarray) -> np.ndarray:
    network.attach(features)
    network.restart()
    network.advance(len(features), ended=True)
    return network.values


def with_add_on(weights: Weights, add_on: AddOn, outputs: Sequence[str]) -> Weights:
    """`weights`, with these of the add-on's `outputs` changed. Every other output gives the same bytes as before."""
    weights = _with_outputs(weights, [name for name in outputs if name not in weights.outputs])
    *layers, last, head = weights.layers
    taps, slots = taps_of(weights.layers), head.shape.channels // 2

    def copy(tensor: int, stride: int = 1) -> None:
        channels = layers[tensor - 1].shape.channels
        nothing, ones = np.zeros((channels, layers[-1].shape.channels)), np.ones(channels)
        layers.append(_layer(LayerShape(channels, _POINT, stride, skip=tensor), nothing, 0 * ones, ones))

    def dense(shape: LayerShape, each: Dense, read: np.ndarray | float, added: np.ndarray | float = 0.0) -> np.ndarray:
        """`read` and `added` are the values of one step of the input and the skip. Returns that of the output."""
        step = np.maximum(each.top, 1e-3) / _TOP
        steps = np.resize(step, len(each.bias))
        layers.append(_layer(shape, each.weight * read / steps[:, None], each.bias / steps, added / step))
        return step

    copy(taps.context, stride=2)
    step = dense(LayerShape(WIDTH), add_on.context, 1.0)
    step = dense(LayerShape(WIDTH, _POINT, up=True, skip=taps.early), add_on.spread, step)
    for tap, each in ((taps.early, add_on.early), (taps.late, add_on.late)):
        copy(tap)
        step = dense(LayerShape(WIDTH, _POINT, skip=len(layers) - 1), each, 1.0, step)
    step = dense(LayerShape(WIDTH, _POINT, up=True, skip=taps.fine), add_on.fine, step)

    change, taught = np.zeros((2, slots, WIDTH)), np.zeros((2, slots), bool)
    for name in outputs:
        change[:, weights.outputs.index(name)] = add_on.change[add_on.outputs.index(name)] * step / _CHANGE_STEP
        taught[:, weights.outputs.index(name)] = True
    ones, earlier = np.ones(2 * slots), head.shape.skip  # The change of an earlier add-on is carried on.
    shape = LayerShape(2 * slots, _POINT, skip=earlier)
    layers.append(_layer(shape, change.reshape(-1, WIDTH), ones * _NO_CHANGE * (earlier < 0), ones))
    before = head.skip_scale * (earlier >= 0)
    skip_scale = np.where(taught.ravel(), LOGIT_STEPS * _CHANGE_STEP, before).astype(np.float32)
    bias = (head.bias - (skip_scale - before) * _NO_CHANGE).astype(np.float32)
    head = Layer(structs.replace(head.shape, skip=len(layers)), head.weights, head.scale, bias, skip_scale)
    copy(taps.late, stride=2)
    return replace(weights, layers=(*layers, last, head))


def _layer(shape: LayerShape, weight: np.ndarray, bias: np.ndarray, skip_scale: np.ndarray) -> Layer:
    scale = np.maximum(np.abs(weight).max(axis=1), 1e-12) / _TOP
    whole = np.rint(weight / scale[:, None]).astype(np.int8).reshape(len(weight), *shape.size, -1)
    return Layer(shape, whole, *(each.astype(np.float32) for each in (scale, bias, skip_scale)))


def _same(channels: int) -> Layer:
    ones = np.ones(channels, np.float32)
    return Layer(LayerShape(channels, _POINT), np.eye(channels, dtype=np.int8)[:, None, None], ones, 0 * ones, 0 * ones)


def _change_layers(layers: Sequence[Layer]) -> list[int]:
    """The last layer of each add-on."""
    found = [len(layers) - 1]
    while layers[found[-1]].shape.skip >= 0:
        found.append(layers[found[-1]].shape.skip - 1)
    return found[1:]


def _with_outputs(weights: Weights, new: Sequence[str]) -> Weights:
    known, count = len(weights.outputs), len(weights.outputs) + len(new)
    layers, close_up = list(weights.layers), list(weights.close_up)
    if not new:
        return weights
    for n in _change_layers(layers):
        carries_on = layers[n].shape.skip >= 0
        layers[n] = _widened(layers[n], known, count, bias=0 if carries_on else _NO_CHANGE, skip_scale=1)
        copy = layers[n + 1]
        layers[n + 1] = replace(copy, weights=np.zeros((WIDTH, *_POINT, layers[n].shape.channels), np.int8))
    layers[-1] = _widened(layers[-1], known, count, level_of(NEW_LOGIT))
    close_up[-1:] = [_widened(last, len(SIDES) + known, len(SIDES) + count, EVEN_LEVEL) for last in close_up[-1:]]
    return replace(weights, outputs=(*weights.outputs, *new), layers=tuple(layers), close_up=tuple(close_up))


def _widened(layer: Layer, known: int, count: int, bias: float, skip_scale: float = 0) -> Layer:
    """A layer of outputs for two cells, with room for `count`. Those after the `known` ones are constant."""
    slots = max(-(-2 * count // TILE_CHANNELS) * TILE_CHANNELS, layer.shape.channels) // 2

    def padded(values: np.ndarray, fill: float) -> np.ndarray:
        wide = np.full((2, slots, *values.shape[1:]), fill, values.dtype)
        wide[:, :known] = values.reshape(2, -1, *values.shape[1:])[:, :known]
        return wide.reshape(-1, *values.shape[1:])

    arrays = (layer.weights, 0), (layer.scale, 1), (layer.bias, bias), (layer.skip_scale, skip_scale)
    return Layer(structs.replace(layer.shape, channels=2 * slots), *(padded(*each) for each in arrays))
