import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edge.errors import InputError
from edge.files.shipped import TABLES
from edge.vision import weights as weights_module
from edge.vision.network.close_up import PATCH_SHAPE
from edge.vision.network.runner import Network
from edge.vision.weights import load_weights, save_weights

SHIPPED = load_weights(TABLES / "softwood.net")


def plain_network(layers, source):
    tensors = [source.reshape(len(source), source.shape[1] // 2, -1)]
    for layer in layers:
        (along, across), shape = layer.shape.size, layer.shape
        padded = np.pad(tensors[-1], ((along // 2,) * 2, (across // 2,) * 2, (0, 0))).astype(float)
        masks = np.lib.stride_tricks.sliding_window_view(padded, shape.size, (0, 1))[:: shape.stride, :: shape.stride]
        sums = np.tensordot(masks, layer.weights.astype(float), ((3, 4, 2), (1, 2, 3))).astype(np.float32)
        x = sums * layer.scale + (layer.bias + np.float32(0.5))
        if shape.up:
            x = x.reshape(len(x), -1, 2, 2 * shape.channels).swapaxes(1, 2).reshape(2 * len(x), -1, shape.channels)
        if shape.skip >= 0:
            skip = tensors[shape.skip].astype(np.float32)
            x = x[: len(skip), : skip.shape[1]] + skip * layer.skip_scale
        tensors.append(np.clip(x, 0, 255 if layer is layers[-1] else 127).astype(np.uint8))
    return tensors[-1].reshape(len(tensors[-1]), 2 * tensors[-1].shape[1], -1)


def run(layers, source, rows_a_call=64):
    network = Network(layers)
    network.attach(source)
    for rows in range(rows_a_call, len(source), rows_a_call):
        network.advance(rows, ended=False)
    network.advance(len(source), ended=True)
    return network.values


@settings(max_examples=25)
@given(st.integers(1, 200), st.integers(10, 45), st.integers(1, 64))
def test_the_cell_network_equals_its_plain_twin_however_the_rows_arrive(rows, positions, rows_a_call):
    features = np.random.default_rng(rows).integers(0, 128, (rows, 2 * positions, 24), np.uint8)
    assert np.array_equal(run(SHIPPED.layers, features, rows_a_call), plain_network(SHIPPED.layers, features))


def test_the_close_up_network_equals_its_plain_twin():
    patch = np.random.default_rng(0).integers(0, 128, PATCH_SHAPE, np.uint8)
    assert np.array_equal(run(SHIPPED.close_up, patch), plain_network(SHIPPED.close_up, patch))


@pytest.mark.parametrize("cpu", ["generic", "avx2"])
def test_other_processors_give_the_same_bytes(cpu, tmp_path, request):
    from llvmlite.binding import get_host_cpu_features

    features = "+avx2" if cpu == "avx2" and get_host_cpu_features().get("avx2") else ""
    target = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": features, "NUMBA_CACHE_DIR": str(tmp_path)}
    code = "import tests.vision.network.test_runner as t; t.test_the_close_up_network_equals_its_plain_twin()"
    done = subprocess.run([sys.executable, "-c", code], env=os.environ | target, cwd=request.config.rootpath)
    assert done.returncode == 0


@pytest.mark.parametrize("keep", [0, 3, 1000, -1000, -5])
def test_a_cut_off_file_is_refused_by_name(tmp_path, keep):
    path = tmp_path / "torn.net"
    path.write_bytes((TABLES / "softwood.net").read_bytes()[:keep])
    with pytest.raises(InputError, match=r"torn\.net: damaged"):
        load_weights(path)


def test_layers_that_do_not_fit_are_refused(tmp_path):
    save_weights(replace(SHIPPED, layers=SHIPPED.layers[:2] + SHIPPED.layers[3:]), tmp_path / "odd.net")
    with pytest.raises(InputError, match=r"odd\.net: damaged"):
        load_weights(tmp_path / "odd.net")


def test_a_later_format_is_named(tmp_path, monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(weights_module, "VERSION", 2)
        save_weights(SHIPPED, tmp_path / "later.net")
    with pytest.raises(InputError, match="network format 2"):
        load_weights(tmp_path / "later.net")
