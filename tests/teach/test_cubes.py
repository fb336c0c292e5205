import numpy as np
import pytest

from edge.files.shipped import TABLES
from edge.teach.cubes import bake, teach_cube, teach_voters, vote
from edge.teach.shipped import vsb_cubes
from edge.vision.ops.cube import load_cube, look_up

STAIN, WOOD = (110, 140, 160), (120, 170, 210)


def colours(mean, seed, spread=12):
    return np.random.default_rng(seed).normal(mean, spread, (600, 3)).clip(0, 255).astype(np.uint8)


def votes(bgr, cube):
    out = np.empty(len(bgr), np.uint8)
    look_up(bgr, cube, out)
    return out


def test_a_cube_tells_unseen_colours_apart_and_repeats_from_its_seed():
    cube, again, other = (teach_cube(colours(STAIN, 0), colours(WOOD, 1), rounds=10, seed=s) for s in (3, 3, 4))
    assert np.mean(votes(colours(STAIN, 2), cube) > 127) > 0.95
    assert np.mean(votes(colours(WOOD, 3), cube) > 127) < 0.05
    assert np.array_equal(cube, again)
    assert not np.array_equal(cube, other)


def test_a_class_ratio_spares_clear_wood():
    taught = [teach_cube(colours(STAIN, 0, 30), colours(WOOD, 1, 30), rounds=10, ratio=ratio) for ratio in (1, 5)]
    even, wary = (np.mean(votes(colours(WOOD, 2, 30), cube) > 127) for cube in taught)
    assert wary < even / 2


def test_a_full_cube_agrees_with_its_classifiers():
    voters = teach_voters(colours(STAIN, 0), colours(WOOD, 1), rounds=5)
    assert len({(voter.space, voter.channels) for voter in voters}) == 12
    bgr = np.random.default_rng(0).integers(0, 256, (50_000, 3), np.uint8)
    assert np.array_equal(votes(bgr, bake(voters, 8)), vote(voters, bgr))


def test_each_voter_counts_by_its_accuracy():
    yes = teach_voters(colours(STAIN, 0), colours(WOOD, 1), rounds=5)[0]._replace(error=0.1)
    no = teach_voters(colours(WOOD, 1), colours(STAIN, 0), rounds=5)[0]._replace(error=0.4)
    assert vote([yes, no], np.array([STAIN, WOOD], np.uint8)).tolist() == [153, 102]  # 0.9 and 0.6 of 1.5


def test_too_few_colours_are_refused():
    with pytest.raises(ValueError, match="at least 3"):
        teach_cube(colours(STAIN, 0)[:2], colours(WOOD, 1))


def test_the_first_shipped_cube_comes_from_its_seed(shared):
    rng = np.random.default_rng(0)
    cells = vsb_cubes.read_cells(shared / "data/vsb/train", rng)
    cube = teach_cube(*vsb_cubes.classes("blue_stain", *cells, rng), ratio=vsb_cubes.RATIOS["blue_stain"])
    assert np.array_equal(cube, load_cube(TABLES / "blue_stain.cube"))
