import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from edge.files.shipped import TABLES
from edge.vision.network.runner import ALL_COLUMNS, Network
from edge.vision.weights import PATCH_SHAPE, Inputs, Layer, LayerShape, Weights, load_weights, save_weights

SHIPPED = load_weights(TABLES / "softwood.net")


def plain_network(layers, source, windows=ALL_COLUMNS):
    halvings = 0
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
        halvings += shape.stride - 1 - shape.up
        for y, row in enumerate(x):
            _, left, right = windows[windows[:, 0] <= y << halvings][-1]
            bits = halvings + shape.up + 1
            row[: left >> bits << shape.up] = row[-(-right >> bits) << shape.up :] = 0
        tensors.append(np.clip(x, 0, 255 if layer is layers[-1] else 127).astype(np.uint8))
    return tensors[-1].reshape(len(tensors[-1]), 2 * tensors[-1].shape[1], -1)


def run(layers, source, rows_a_call=64, windows=ALL_COLUMNS):
    network = Network(layers)
    network.attach(source)
    for rows in range(rows_a_call, len(source), rows_a_call):
        network.advance(rows, False, windows)
    network.advance(len(source), True, windows)
    return network.values


@settings(max_examples=25)
@given(st.integers(1, 200), st.integers(10, 45), st.integers(1, 64))
def test_the_cell_network_equals_its_plain_twin_however_the_rows_arrive(rows, positions, rows_a_call):
    features = np.random.default_rng(rows).integers(0, 128, (rows, 2 * positions, 24), np.uint8)
    assert np.array_equal(run(SHIPPED.layers, features, rows_a_call), plain_network(SHIPPED.layers, features))


def test_the_close_up_network_equals_its_plain_twin():
    patch = np.random.default_rng(0).integers(0, 128, PATCH_SHAPE, np.uint8)
    assert np.array_equal(run(SHIPPED.close_up, patch), plain_network(SHIPPED.close_up, patch))


@pytest.mark.slow
@pytest.mark.parametrize("cpu", ["generic", "avx2"])
def test_other_processors_give_the_same_bytes(cpu, tmp_path, request):
    from llvmlite.binding import get_host_cpu_features

    features = "+avx2" if cpu == "avx2" and get_host_cpu_features().get("avx2") else ""
    target = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": features, "NUMBA_CACHE_DIR": str(tmp_path)}
    code = "import tests.vision.network.test_runner as t; t.test_every_sort_of_layer_equals_its_plain_twin()"
    done = subprocess.run([sys.executable, "-c", code], env=os.environ | target, cwd=request.config.rootpath)
    assert done.returncode == 0


def random_layers(shapes, inputs, seed=0):
    """Most have weights that are small enough for Winograd's method."""
    rng, layers = np.random.default_rng(seed), []
    for shape in shapes:
        count, fan_in = shape.channels * (4 if shape.up else 1), inputs * shape.size[0] * shape.size[1]
        most = 21 if len(layers) % 3 else 127
        weights = rng.integers(-most, most + 1, (count, *shape.size, inputs), np.int8)
        scale, bias = np.full(count, 1 / most / fan_in**0.5, np.float32), np.full(count, 20, np.float32)
        layers.append(Layer(shape, weights, scale, bias, np.full(shape.channels, 0.5, np.float32)))
        inputs = shape.channels
    return tuple(layers)


@pytest.mark.parametrize(
    "weights", [[127], [-128], [127, -128], [127, 127, -128, -128], [21], [-21], [42, 0], [42, -42], [22]]
)
def test_the_largest_inputs_overflow_no_sum_whatever_the_weights(weights):
    first, middle, last = random_layers([LayerShape(96, (1, 1)), LayerShape(32), LayerShape(32, (1, 1))], 8)
    first.bias[::3] = 1000
    first.bias[1::3] = 1000 if len(weights) == 1 else -1000
    middle.weights[:] = np.resize(weights, middle.weights.shape)
    middle.scale[:], middle.bias[:] = 60 / (127 * 128 * 9 * 96), 64
    first.scale[2::3] *= 1000
    source = np.random.default_rng(0).integers(0, 128, (5, 22, 1), np.uint8).repeat(4, 2)
    assert np.array_equal(run((first, middle, last), source), plain_network((first, middle, last), source))


def u_net(depths, climbs):
    """`depths` holds the count of 3x3 layers on each grid. It comes back up by `climbs` grids."""
    shapes, skips = [LayerShape(32, (1, 1))], []
    for level, depth in enumerate(depths):
        shapes += [LayerShape(32, stride=2)] * (level > 0)
        shapes += [LayerShape(32, skip=len(shapes))] * depth
        skips.append(len(shapes))
    for skip in skips[-2::-1][:climbs]:
        shapes += [LayerShape(32, (1, 1), up=True, skip=skip), LayerShape(32)]
    return [*shapes, LayerShape(32, (1, 1))]


def test_every_sort_of_layer_equals_its_plain_twin():
    layers, source = (
        random_layers(u_net([2, 2, 2], 2), 8),
        np.random.default_rng(0).integers(0, 128, (21, 46, 4), np.uint8),
    )
    assert np.array_equal(run(layers, source), plain_network(layers, source))


@settings(max_examples=20)
@given(st.lists(st.tuples(st.integers(1, 9), st.integers(0, 100), st.integers(1, 110)), max_size=4), st.integers(1, 30))
def test_beside_its_windows_every_tensor_is_zero(changes, rows_a_call):
    windows = [(0, 0, 110)]
    for rows, left, cells in changes:
        windows.append((windows[-1][0] + rows, left, min(left + cells, 110)))
    layers, windows = random_layers(u_net([2, 2, 1], 2), 8), np.array(windows)
    source = np.random.default_rng(0).integers(0, 128, (30, 110, 4), np.uint8)
    assert np.array_equal(run(layers, source, rows_a_call, windows), plain_network(layers, source, windows))


@settings(max_examples=20)
@given(st.lists(st.integers(0, 9), min_size=1, max_size=6), st.integers(0, 5), st.integers(1, 700), st.integers(1, 99))
@example([1, 1, 1, 12], 3, 400, 60)
@example([0, 0, 0, 0, 0, 3], 5, 700, 700)
def test_a_network_of_any_depth_and_inputs_equals_its_plain_twin(tmp_path_factory, depths, climbs, rows, rows_a_call):
    inputs, path = Inputs(("blue", "green", "red", "grey"), (2.0, 2.0)), tmp_path_factory.getbasetemp() / "deep.net"
    save_weights(Weights(("wood",), random_layers(u_net(depths, climbs), 8), inputs=inputs), path)
    layers = load_weights(path, inputs).layers
    source = np.random.default_rng(rows).integers(0, 128, (rows, 22, 4), np.uint8)
    assert np.array_equal(run(layers, source, rows_a_call), plain_network(layers, source))
