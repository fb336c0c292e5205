"""What a kind does follows from its settings and its network's file, and not from its name or place."""

from dataclasses import replace

import numpy as np
import pytest
import tomli_w

from edge import Inspector
from edge.errors import InputError
from edge.files.shipped import TABLES
from edge.synthetic.softwood import render_board
from edge.vision.evidence import PIXEL_MM
from edge.vision.weights import SIDES, load_weights, save_weights

SHIPPED = load_weights(TABLES / "softwood.net")


@pytest.fixture(scope="module")
def board():
    return render_board(16, length_mm=1500).bgr  # with cracks and knots


def inspector(folder, weights=SHIPPED, network="mill.net", **detect):
    save_weights(weights, folder / network)
    tables = {kind: {"detector": "cells", "network": network, **keys} for kind, keys in detect.items()}
    recipe = {"format": 1, "extends": "softwood", "without": ["limits", "detect"], "detect": tables}
    (folder / "mill.toml").write_text(tomli_w.dumps(recipe))
    return Inspector(PIXEL_MM, recipe=folder / "mill.toml")


def renamed(**names):
    def new(kinds):
        return tuple(names.get(kind, kind) for kind in kinds)

    groups = {names.get(group, group): new(kinds) for group, kinds in SHIPPED.groups.items()}
    return replace(SHIPPED, outputs=new(SHIPPED.outputs), groups=groups)


def test_a_mills_own_split_is_traced_as_a_crack_is(tmp_path, board):
    def traces(kind, **keys):
        found = inspector(tmp_path, renamed(crack=kind), **{kind: keys}).inspect(board)
        return [defect.trace_mm for defect in found.defects if defect.kind == kind and defect.trace_mm]

    assert traces("split", trace=True) == traces("crack") != []
    assert traces("split") == traces("crack", trace=False) == []


def test_a_kind_can_be_kept_to_the_edges(tmp_path, board):
    def inner(kind, **keys):
        weights = renamed(wane="other", knot=kind)
        found = inspector(tmp_path, weights, **{kind: keys}).inspect(board)
        return [d.box_mm for d in found.defects if d.box_mm[0] > 10 and d.box_mm[2] < found.width_mm - 10]

    assert inner("bark") == inner("wane", edge_only=False) != []
    assert inner("bark", edge_only=True) == inner("wane") == []


def test_a_group_may_have_any_names_and_stand_anywhere_among_the_outputs(tmp_path, board):
    def reversed_head(layers, first):
        head, count = layers[-1], len(SHIPPED.outputs)
        order = np.arange(head.shape.channels).reshape(2, -1)
        order[:, first : first + count] = order[:, first : first + count][:, ::-1].copy()
        arrays = {name: getattr(head, name)[order.ravel()] for name in ("weights", "scale", "bias")}
        return (*layers[:-1], replace(head, **arrays))

    own = renamed(knot="branch", sound_knot="live", dead_knot="black")
    layers, close_up = reversed_head(own.layers, 0), reversed_head(own.close_up, len(SIDES))
    own = replace(own, outputs=own.outputs[::-1], layers=layers, close_up=close_up)
    knots = inspector(tmp_path, sound_knot={}, dead_knot={}).inspect(board).defects
    branches = inspector(tmp_path, own, live={"group": "branch"}, black={"group": "branch"}).inspect(board).defects
    assert knots
    assert [(d.box_mm, d.kind == "live") for d in branches] == [(d.box_mm, d.kind == "sound_knot") for d in knots]


@pytest.mark.parametrize(("kind", "group", "cure"), [("dead_knot", "", '"knot"'), ("crack", "knot", '""')])
def test_a_group_that_the_network_was_not_taught_is_refused(tmp_path, kind, group, cure):
    with pytest.raises(InputError, match=f"set group = {cure} in"):
        inspector(tmp_path, **{kind: {"group": group}})


def test_recipes_that_spell_one_network_differently_can_share_a_pipeline(tmp_path, board):
    (tmp_path / "spruce").mkdir()
    inner = inspector(tmp_path / "spruce", network="taught.bin", sound_knot={})
    outer = inspector(tmp_path, network="spruce/../spruce/taught.bin", sound_knot={})
    assert [*inner.recipe.networks().values()] == [*outer.recipe.networks().values()]
    outer.pipeline = inner.pipeline
    assert outer.inspect(board) == inner.inspect(board)
