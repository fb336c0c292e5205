import cv2
import numpy as np
import pytest
from msgspec.structs import replace

from edge import Inspector
from edge.files.shipped import TABLES
from edge.labels.labelled import Labelled
from edge.recipe import load_recipe
from edge.recipe.detectors import CellsSettings
from edge.synthetic.softwood import render_board
from edge.teach.network.cells import teach_cells
from edge.teach.recipe.surface import teach_surface
from edge.vision.evidence import PIXEL_MM
from edge.vision.network.features import features_of
from edge.vision.network.runner import Network
from edge.vision.weights import LOGIT_STEPS, load_weights

torch = pytest.importorskip("torch", reason="needs the teach extra")
SHIPPED = TABLES / "softwood.net"


def stamped(seed):
    bgr = render_board(seed, length_mm=200, width_mm=100, clear=True).bgr
    mask = np.zeros(bgr.shape[:2], np.uint8)
    cv2.ellipse(mask, (120 + 20 * seed, 140 + 10 * seed), (30, 12), 0, 0, 360, 1, -1)
    bgr[mask > 0] = bgr[mask > 0] * (0.5, 0.45, 1.0)
    return Labelled(bgr, mask, {1: "stamp"})


def test_a_network_comes_back_from_8_bits_and_goes_there_again_unchanged():
    from edge.teach.network.model import Model

    weights = load_weights(SHIPPED)
    features = features_of(render_board(3, length_mm=600).bgr[:256, :384].copy(), weights.cubes)
    batch = torch.from_numpy(features[None])
    model = Model.resumed(weights.layers, len(weights.outputs), weights.outputs, batch)
    chances = model(batch)[0].sigmoid().detach().numpy()[..., 3:]
    for layers in (weights.layers, model.quantised([batch])):
        network = Network(layers)
        network.attach(features)
        network.advance(len(features), ended=True)
        logits = (network.values[..., 3 : len(weights.outputs)] - 128.0) / LOGIT_STEPS
        assert np.abs(1 / (1 + np.exp(-logits)) - chances).max() < 0.25


def test_a_new_kind_is_learnt_and_the_old_ones_are_kept(tmp_path):
    teach_cells([stamped(seed) for seed in range(6)], ["stamp"], tmp_path / "a.net", start=SHIPPED, steps=250)
    softwood = load_recipe("softwood")
    detect = {kind: CellsSettings(network="a.net", confidence=0.5) for kind in ("stamp", "sound_knot", "dead_knot")}
    taught = Inspector(PIXEL_MM, recipe=replace(softwood, detect=detect, folder=tmp_path))
    stamps = [d for d in taught.inspect(stamped(7).bgr).defects if d.kind == "stamp"]
    stamp = max(stamps, key=lambda d: d.confidence)
    assert stamp.box_px == pytest.approx((230, 198, 290, 222), abs=8)
    board = render_board(11, length_mm=3000).bgr
    before, after = (
        sum("_knot" in d.kind for d in each.inspect(board).defects) for each in (Inspector(PIXEL_MM), taught)
    )
    assert after == pytest.approx(before, abs=1) and before > 3


def test_a_seed_gives_the_same_network(tmp_path):
    for name in "ab":
        teach_cells([stamped(0)], ["stamp"], tmp_path / name, start=None, steps=3, seed=5)
    a, b = (load_weights(tmp_path / name) for name in "ab")
    pairs = zip(a.layers + a.close_up, b.layers + b.close_up, strict=True)
    assert all(np.array_equal(one.weights, other.weights) for one, other in pairs)


def test_a_taught_surface_is_no_longer_refused():
    dark, softwood = Labelled(stamped(0).bgr // 3, stamped(0).mask, {}), load_recipe("softwood")
    recipes = softwood, replace(softwood, surface=teach_surface([dark], softwood.surface))
    assert [Inspector(PIXEL_MM, recipe=each).inspect(dark.bgr).status for each in recipes] == ["too_dark", "ok"]
