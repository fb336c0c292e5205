"""Ziadi's two networks, which tell sapwood from heartwood tile by tile, and their file."""

import zlib
from pathlib import Path

import msgspec
import numpy as np
from msgspec import Struct

from edge.errors import InputError
from edge.files.versions import check_version
from edge.vision.detectors.sapwood.features import Topology

VERSION = 1
_MAX_BYTES = 1 << 20  # unpacked; a model takes about 10 kB
Vector = list[float]
Matrix = list[Vector]


class Mlp(Struct, frozen=True, forbid_unknown_fields=True, tag="mlp"):
    """One hidden layer of rectifiers."""

    hidden: Matrix  # inputs, neurons
    hidden_bias: Vector
    output: Vector
    output_bias: float

    def chance(self, inputs: np.ndarray) -> np.ndarray:
        neurons = np.maximum(inputs @ _array(self.hidden) + _array(self.hidden_bias), 0)
        return 0.5 + 0.5 * np.tanh((neurons @ _array(self.output) + self.output_bias) / 2)


class Lvq(Struct, frozen=True, forbid_unknown_fields=True, tag="lvq"):
    """The nearest prototype wins."""

    sapwood: Matrix  # prototypes, inputs
    heartwood: Matrix

    def chance(self, inputs: np.ndarray) -> np.ndarray:
        to_sap, to_heart = (
            squared_distances(inputs, _array(each)).min(axis=1) for each in (self.sapwood, self.heartwood)
        )
        return to_heart**2 / (to_sap**2 + to_heart**2 + 1e-12)


class SapwoodModel(Struct, frozen=True, forbid_unknown_fields=True):
    version: int
    topology: Topology
    mean: Vector  # of each input over the training samples
    scale: Vector
    network: Mlp | Lvq

    def chance(self, inputs: np.ndarray) -> np.ndarray:
        """That each row of `inputs`, as `edge.vision.detectors.sapwood.features.describe` gives them, is sapwood."""
        return self.network.chance((inputs - _array(self.mean)) * _array(self.scale))


class _Versioned(Struct):
    version: int


def squared_distances(inputs: np.ndarray, prototypes: np.ndarray) -> np.ndarray:
    """From each input to each prototype."""
    squares = np.einsum("ij,ij->i", inputs, inputs)[:, None] + np.einsum("ij,ij->i", prototypes, prototypes)
    return np.maximum(squares - 2 * inputs @ prototypes.T, 0)


def _array(values: Vector | Matrix) -> np.ndarray:
    return np.array(values, np.float32)


def save_model(model: SapwoodModel, path: Path) -> None:
    """Packed with zlib for the sake of its checksum."""
    path.write_bytes(zlib.compress(msgspec.json.encode(model)))


def load_model(path: Path) -> SapwoodModel:
    try:
        stream = zlib.decompressobj()
        text = stream.decompress(path.read_bytes(), _MAX_BYTES)
        if not stream.eof:
            raise ValueError("cut short, or too long")
        check_version(path, "sapwood", msgspec.json.decode(text, type=_Versioned).version, VERSION)
        model = msgspec.json.decode(text, type=SapwoodModel)
        model.chance(np.zeros((1, model.topology.inputs), np.float32))  # Its arrays must fit one another.
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except (zlib.error, msgspec.DecodeError, ValueError) as error:
        raise InputError(f"{path}: damaged, or not a sapwood model") from error
    return model
