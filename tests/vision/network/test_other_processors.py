"""Each processor's tile and packing, run here with its dot product written out in plain vector code."""

import os
import subprocess
import sys

import pytest

PROGRAM = """
import hashlib, sys
from edge.vision.network import tile
from edge.vision.ops.vector_code import I32, Vector

def plain_dot(code, total, values, weights):
    wide = Vector(I32, values.type.count)
    products = code.mul((code.zext if tile.UNIT.unsigned else code.sext)(values, wide), code.sext(weights, wide))
    for n in range(4):
        total = code.add(total, code.pick(products, range(n, wide.count, 4)))
    return total

if sys.argv[1:]:
    assert "edge.vision.network.convolve" not in sys.modules
    unit = tile.unit_of(*sys.argv[1:])
    tile.UNIT = unit._replace(dot=tile._dot_plain if unit.in_halves else plain_dot)
    tile.SUM_BYTES = 4 * unit.channels

import numpy as np
from edge.files.shipped import TABLES
from edge.vision.network.runner import Network
from edge.vision.weights import load_weights

weights, digest = load_weights(TABLES / "softwood.net"), hashlib.sha256()
for layers in (weights.layers, weights.close_up):
    for cells in (20, 22, 64, 154):
        network = Network(layers)
        depth = layers[0].weights.shape[-1] // 2
        network.attach(np.random.default_rng(0).integers(0, 128, (75, cells, depth), np.uint8))
        network.advance(75, ended=True)
        assert network.values[: network.rows_done].std() > 1
        digest.update(network.values[: network.rows_done].tobytes())
print(digest.hexdigest())
"""


def digest(*processor, **environment):
    command = [sys.executable, "-c", PROGRAM, *processor]
    return subprocess.run(command, env=os.environ | environment, stdout=subprocess.PIPE, check=True).stdout


@pytest.mark.slow
@pytest.mark.parametrize(
    "processor", [("x86_64", "znver4", "+avx512vnni"), ("aarch64", "cortex-a76", ""), ("aarch64", "cortex-a72", "")]
)
def test_every_tile_gives_the_same_bytes(processor, tmp_path):
    assert digest(*processor, NUMBA_CACHE_DIR=str(tmp_path)) == digest()
