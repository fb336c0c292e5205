import numpy as np
import pytest

from edge.errors import InputError
from edge.labels.labelled import Labelled
from edge.teach.sapwood import fit, labelled_tiles, teach_sapwood
from edge.teach.shipped.hardwood import labelled_hardwood
from edge.vision.detectors.sapwood.features import Topology
from tests.support.sapwood_scores import judge, lamella


def test_the_best_topology_finds_nine_regions_in_ten_and_nothing_false():
    rng, topology = np.random.default_rng(0), Topology("hsv", 3, 3)
    tiles = labelled_tiles((labelled_hardwood(seed, 1000) for seed in range(70)), "sapwood", topology, rng)
    tally = judge(fit(*tiles, topology, "mlp", rng), (labelled_hardwood(seed, 1000) for seed in range(70, 100)))
    assert tally["false"] == 0
    assert tally["correct"] >= 0.9 * tally.total() > 25


@pytest.mark.parametrize(("learner", "most_heartwood"), [("mlp", 0.05), ("lvq", 0.15)])
def test_half_a_real_lamella_teaches_the_other_half(shared, learner, most_heartwood):
    sapwood, heartwood = lamella(shared, learner)
    assert sapwood > 0.9 and heartwood < most_heartwood


def test_teaching_repeats_from_a_seed(tmp_path):
    boards = [labelled_hardwood(seed, 300) for seed in range(3)]
    first, second = (teach_sapwood(boards, "sapwood", tmp_path / name, seed=5) for name in ("a.sap", "b.sap"))
    assert (tmp_path / first.model).read_bytes() == (tmp_path / second.model).read_bytes()


def test_too_little_labelled_wood_is_named(tmp_path):
    bgr = labelled_hardwood(0, 300).bgr
    with pytest.raises(InputError, match=r"sapwood: .*label more"):
        teach_sapwood([Labelled(bgr, np.zeros(bgr.shape[:2], np.uint8), {1: "sapwood"})], "sapwood", tmp_path / "a.sap")
