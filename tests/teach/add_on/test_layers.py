import numpy as np
import pytest

from edge.files.shipped import TABLES
from edge.synthetic.softwood import render_board
from edge.teach.add_on.layers import NEW_LOGIT, WIDTH, AddOn, Dense, Reader, add_ons_in, with_add_on
from edge.vision.network.features import features_of
from edge.vision.network.runner import Network
from edge.vision.weights import load_weights, save_weights

SHIPPED = load_weights(TABLES / "softwood.net")


@pytest.fixture(scope="module")
def features():
    return features_of(render_board(3, length_mm=600).bgr[:800, :384].copy(), SHIPPED.cubes)


def adding(logits):
    """An add-on that changes each output by so much, everywhere."""
    shapes = (WIDTH, 9 * 64), (4 * WIDTH, WIDTH), (WIDTH, WIDTH), (WIDTH, WIDTH), (4 * WIDTH, WIDTH)
    layers = [Dense(np.zeros(shape), np.ones(shape[0]), np.ones(WIDTH)) for shape in shapes]
    return AddOn(tuple(logits), *layers, np.outer(list(logits.values()), np.ones(WIDTH)) / WIDTH)


def saved(weights, path):
    save_weights(weights, path)
    return load_weights(path)


def levels(weights, features, outputs):
    network = Network(weights.layers)
    network.attach(features)
    network.advance(len(features), ended=True)
    return network.values[..., [weights.outputs.index(name) for name in outputs]]


def test_an_output_that_is_not_taught_gives_the_same_bytes(features, tmp_path):
    taught = saved(with_add_on(SHIPPED, adding({"wane": 4, "resin": -3}), ["wane"]), tmp_path / "a.net")
    others = [name for name in SHIPPED.outputs if name != "wane"]
    assert np.array_equal(levels(taught, features, others), levels(SHIPPED, features, others))
    change = Reader(taught).logits(features, ["wane"]) - Reader(SHIPPED).logits(features, ["wane"])
    assert np.abs(change - 4).max() < 0.4


def test_a_second_add_on_keeps_the_first_and_makes_room_for_new_kinds(features, tmp_path):
    first = with_add_on(SHIPPED, adding({"wane": 4, "pith": -2, "chalk": 9}), ["wane", "pith", "chalk"])
    more = {"wane": -1, "crack": 2, "glue": 7, "tar": 5}
    second = saved(with_add_on(first, adding(more), list(more)), tmp_path / "a.net")
    assert add_ons_in(second) == 2 and second.outputs[-3:] == ("chalk", "glue", "tar")
    others = [name for name in first.outputs if name not in more]
    assert np.array_equal(levels(second, features, others), levels(first, features, others))
    change = Reader(second).logits(features, list(more)) - Reader(first).logits(features, list(more))
    assert np.abs(change - list(more.values())).max() < 0.4
    assert np.allclose(Reader(second).logits(features, ["chalk"]), NEW_LOGIT + 9, atol=0.4)


def test_a_released_network_takes_an_add_on(shared, features, tmp_path):
    old = load_weights(shared / "released/9818110/spruce/taught.net")
    taught = saved(with_add_on(old, adding({"glue": 7}), ["glue"]), tmp_path / "a.net")
    assert np.array_equal(levels(taught, features, old.outputs), levels(old, features, old.outputs))
