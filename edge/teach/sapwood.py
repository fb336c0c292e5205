"""Teaches the `sapwood` detector: an MLP by backpropagation, or LVQ, in numpy."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal

import cv2
import numpy as np
from numpy.random import Generator

from edge.errors import InputError
from edge.labels.labelled import Labelled
from edge.recipe.detectors import SapwoodSettings
from edge.teach.evidence import evidence_of
from edge.vision.detectors.sapwood.features import TILE_CELLS, Topology, describe
from edge.vision.detectors.sapwood.model import VERSION, Lvq, Mlp, SapwoodModel, save_model, squared_distances
from edge.vision.evidence import CELL_PX

Learner = Literal["mlp", "lvq"]

_MIN_TILES = 20  # of each class
_TILES_A_PICTURE = 4000  # of each class
# Samples are varied by so much, or one board's exact shade would be learnt.
_LAMP, _TINT, _SHEEN, _SWAPPED = 0.02, 0.01, 0.04, 0.05
_HSV_RANGE = np.array([360, 1, 1], np.float32)
_RATIO = 3  # samples of other wood to one of sapwood, however much of each is labelled
_SAMPLES, _STEPS, _BATCH = 100_000, 5000, 256
_NEURONS, _PROTOTYPES = 32, 16


def labelled_tiles(
    examples: Iterable[Labelled], kind: str, topology: Topology, rng: Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The inputs of tiles that are mostly `kind`, and of those that are labelled and mostly not."""
    own, other = list[np.ndarray](), list[np.ndarray]()
    for example in examples:
        evidence = evidence_of(example.bgr, all_wood=example.patch)
        on_face, inputs = describe(evidence.pixels, evidence.face, topology)
        inside = example.where(kind)
        shares = (_share(pixels, evidence.face, on_face) for pixels in (inside, ~inside & ~example.unsure(kind)))
        for tiles, share in zip((own, other), shares, strict=True):
            tiles.append(rng.permutation(inputs[share > 0.7])[:_TILES_A_PICTURE])
    return np.concatenate(own), np.concatenate(other)


def _share(pixels: np.ndarray, face: np.ndarray, on_face: np.ndarray) -> np.ndarray:
    """How much of the face within each tile the `pixels` are."""
    rows, columns = np.multiply(on_face.shape, TILE_CELLS) * CELL_PX
    planes = np.zeros((rows, columns, 2), np.float32)
    face_px = face.repeat(CELL_PX, axis=0).repeat(CELL_PX, axis=1)
    planes[: len(face_px), : face_px.shape[1], 0] = face_px
    pixels = pixels[:rows, :columns]
    planes[: len(pixels), : pixels.shape[1], 1] = pixels
    planes[..., 1] *= planes[..., 0]
    means = cv2.resize(planes, on_face.shape[::-1], interpolation=cv2.INTER_AREA)[on_face]
    return means[:, 1] / means[:, 0]


def fit(own: np.ndarray, other: np.ndarray, topology: Topology, learner: Learner, rng: Generator) -> SapwoodModel:
    """From the inputs of sapwood's tiles, and of the others."""
    count = _SAMPLES // (1 + _RATIO)
    inputs = np.concatenate([rng.choice(own, count), rng.choice(other, _SAMPLES - count)])
    _vary(inputs, topology, rng)
    mean, scale = inputs.mean(axis=0), 1 / (inputs.std(axis=0) + 0.01)
    if learner == "lvq":
        # LVQ cannot learn which inputs matter. Left alone, the peaks' noisy heights swamp their levels.
        scale *= np.abs(inputs[:count].mean(axis=0) - mean) * scale
    inputs, is_own = (inputs - mean) * scale, np.arange(_SAMPLES) < count
    network = _fit_mlp(inputs, is_own, rng) if learner == "mlp" else _fit_lvq(inputs, is_own, rng)
    return SapwoodModel(VERSION, topology, _listed(mean), _listed(scale), network)


def _vary(inputs: np.ndarray, topology: Topology, rng: Generator) -> None:
    """Change the lamp a little, and the neighbours: sapwood may lie on any side, and dirt on any of them."""
    tiles = inputs.reshape(len(inputs), 1 + topology.neighbours, -1)
    order = 1 + rng.random((len(inputs), topology.neighbours)).argsort(axis=1)
    tiles[:, 1:] = np.take_along_axis(tiles, order[..., None], axis=1)
    swapped = rng.random(order.shape) < _SWAPPED
    tiles[:, 1:][swapped] = rng.choice(tiles[:, 0], swapped.sum())
    levels = tiles[..., ::2]
    colours = cv2.cvtColor(levels * _HSV_RANGE, cv2.COLOR_HSV2RGB) if topology.space == "hsv" else levels.copy()
    colours *= rng.normal(1, _LAMP, (len(inputs), 1, 1)) * rng.normal(1, _TINT, (len(inputs), 1, levels.shape[2]))
    colours += rng.normal(0, _SHEEN, (len(inputs), 1, 1)) * (1 - colours)
    levels[:] = cv2.cvtColor(colours, cv2.COLOR_RGB2HSV) / _HSV_RANGE if topology.space == "hsv" else colours


def _fit_mlp(inputs: np.ndarray, is_own: np.ndarray, rng: Generator) -> Mlp:
    """Cross-entropy, by Adam."""
    hidden = rng.standard_normal((inputs.shape[1], _NEURONS), np.float32) / inputs.shape[1] ** 0.5
    output = rng.standard_normal(_NEURONS, np.float32) / _NEURONS**0.5
    hidden_bias, output_bias = np.zeros(_NEURONS, np.float32), np.zeros(1, np.float32)
    weights = hidden, hidden_bias, output, output_bias
    moments = [(np.zeros_like(each), np.zeros_like(each)) for each in weights]
    for step in range(1, _STEPS + 1):
        batch = rng.integers(len(inputs), size=_BATCH)
        neurons = np.maximum(inputs[batch] @ hidden + hidden_bias, 0)
        error = (0.5 + 0.5 * np.tanh((neurons @ output + output_bias) / 2) - is_own[batch]) / _BATCH
        back = np.outer(error, output) * (neurons > 0)
        slopes = inputs[batch].T @ back + 1e-4 * hidden, back.sum(axis=0), error @ neurons + 1e-4 * output, error.sum()
        rate = 0.01 * (1 - step / _STEPS) * (1 - 0.999**step) ** 0.5 / (1 - 0.9**step)
        for each, slope, (first, second) in zip(weights, slopes, moments, strict=True):
            first += 0.1 * (slope - first)
            second += 0.001 * (slope**2 - second)
            each -= rate * first / (np.sqrt(second) + 1e-8)
    return Mlp(_listed(hidden), _listed(hidden_bias), _listed(output), _listed(output_bias)[0])


def _fit_lvq(inputs: np.ndarray, is_own: np.ndarray, rng: Generator) -> Lvq:
    """Generalised LVQ: the nearest right prototype comes closer and the nearest wrong one moves off.

    The steps are greatest near the border, and so prototypes do not flee as they can under Kohonen's first rule.
    """
    prototypes = np.concatenate([rng.choice(inputs[is_own == side], _PROTOTYPES) for side in (True, False)])
    owned, one_hot = np.arange(len(prototypes)) < _PROTOTYPES, np.eye(len(prototypes), dtype=np.float32)
    for step in range(_STEPS):
        batch = rng.integers(len(inputs), size=_BATCH)
        apart, alike = squared_distances(inputs[batch], prototypes), is_own[batch, None] == owned
        right, wrong = np.where(alike, apart, np.inf), np.where(alike, np.inf, apart)
        to_right, to_wrong = right.min(axis=1, keepdims=True), wrong.min(axis=1, keepdims=True)
        total = to_right + to_wrong + 1e-6
        doubt = 1 - np.tanh(3 * (to_right - to_wrong) / total) ** 2
        pull = doubt * (to_wrong * one_hot[right.argmin(axis=1)] - to_right * one_hot[wrong.argmin(axis=1)]) / total
        rate = 2 * (1 - step / _STEPS) / _BATCH
        prototypes += rate * (pull.T @ inputs[batch] - pull.sum(axis=0)[:, None] * prototypes)
    return Lvq(_listed(prototypes[owned]), _listed(prototypes[~owned]))


def _listed(values: np.ndarray) -> list:
    return values.astype(float).round(5).tolist()


def teach_sapwood(
    examples: Sequence[Labelled],
    kind: str,
    path: Path,
    seed: int = 0,
    learner: Learner = "mlp",
) -> SapwoodSettings:
    """Learn from pictures or patches at the working scale, and write the model to `path`."""
    rng = np.random.default_rng(seed)
    # A patch shows no border, so it cannot teach what neighbours mean.
    topology = Topology(radius=0, neighbours=0) if all(each.patch for each in examples) else Topology()
    own, other = labelled_tiles(examples, kind, topology, rng)
    for name, tiles in ((kind, own), ("the wood that is not " + kind, other)):
        if len(tiles) < _MIN_TILES:
            raise InputError(f"{name}: under 5 cm2 of it is labelled; label more, or check the scale")
    save_model(fit(own, other, topology, learner, rng), path)
    return SapwoodSettings(model=path.name)
