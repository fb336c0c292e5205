from dataclasses import replace

import numpy as np
import pytest

from edge.errors import InputError
from edge.files.shipped import TABLES
from edge.kinds import KNOTS
from edge.vision import weights as weights_module
from edge.vision.weights import CELL_INPUTS, Inputs, load_weights, save_weights

SHIPPED = load_weights(TABLES / "softwood.net")
HEAD = SHIPPED.layers[-1]


def test_a_file_names_its_inputs_outputs_and_groups(tmp_path):
    save_weights(SHIPPED, tmp_path / "a.net")
    loaded = load_weights(tmp_path / "a.net")
    assert (loaded.inputs, loaded.outputs, loaded.groups["knot"]) == (CELL_INPUTS, SHIPPED.outputs, KNOTS)


@pytest.mark.parametrize("keep", [0, 3, 1000, -1000, -5])
def test_a_cut_off_file_is_refused_by_name(tmp_path, keep):
    path = tmp_path / "torn.net"
    path.write_bytes((TABLES / "softwood.net").read_bytes()[:keep])
    with pytest.raises(InputError, match=r"torn\.net: damaged"):
        load_weights(path)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"layers": SHIPPED.layers[:2] + SHIPPED.layers[3:]}, "damaged"),
        ({"layers": ()}, "damaged"),
        ({"layers": (*SHIPPED.layers[:-1], replace(HEAD, bias=HEAD.bias * np.nan))}, "damaged"),
        ({"close_up": SHIPPED.layers}, "damaged"),
        ({"cubes": SHIPPED.cubes[:9]}, "damaged"),
        ({"outputs": SHIPPED.outputs[1:]}, "damaged"),
        ({"outputs": (*SHIPPED.outputs, "knot")}, "damaged"),
        ({"outputs": (*SHIPPED.outputs, *map(str, range(99)))}, "damaged"),
        ({"groups": {"knot": ()}}, "damaged"),
        ({"inputs": Inputs(CELL_INPUTS.names[::-1], CELL_INPUTS.cell_mm)}, "reads other inputs"),
        ({"inputs": Inputs(CELL_INPUTS.names, (2.0, 2.0))}, "cells of 2x2 mm, not 1.1x2.74"),
    ],
)
def test_a_network_that_does_not_fit_is_refused(tmp_path, change, cause):
    save_weights(replace(SHIPPED, **change), tmp_path / "odd.net")
    with pytest.raises(InputError, match=rf"odd\.net: .*{cause}"):
        load_weights(tmp_path / "odd.net")


def test_a_later_format_is_named(tmp_path, monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(weights_module, "VERSION", 99)
        save_weights(SHIPPED, tmp_path / "later.net")
    with pytest.raises(InputError, match="network format 99"):
        load_weights(tmp_path / "later.net")
