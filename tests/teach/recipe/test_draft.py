from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from msgspec import structs

from edge.board import Defect, Inspection, Status
from edge.labels.labelled import Labelled
from edge.recipe import SHIPPED, load_recipe
from edge.teach.dataset import Example
from edge.teach.recipe import draft, whole_network


@pytest.mark.parametrize(
    ("legend", "true_confidence", "raised_to"), [("resin", 0.99, 0.95), ("resin", 0.86, None), ("rot", 0.99, None)]
)
def test_confidence_rises_past_false_alarms_but_loses_no_label(monkeypatch, legend, true_confidence, raised_to):
    class Canned:
        def __init__(self, *_, **__):
            pass

        def inspect(self, _):
            places = {(10, 10, 40, 40): true_confidence, (60, 60, 90, 90): 0.92}
            return Inspection(Status.OK, tuple(Defect("resin", box, 1, sure, box) for box, sure in places.items()))

    monkeypatch.setattr(whole_network, "Inspector", Canned)
    mask = np.zeros((100, 100), np.uint8)
    mask[10:40, 10:40] = 1
    example = Example(Path("a.png"), "a", Labelled(mask, mask, {1: legend}), Counter())
    start = load_recipe("softwood")
    taught = whole_network.raise_thresholds(start, [example])
    assert taught.detect["resin"].confidence == (raised_to or start.detect["resin"].confidence)


@pytest.mark.parametrize("name", [path.stem for path in SHIPPED.glob("*.toml")])
def test_a_recipe_that_is_written_out_loads_as_the_same_recipe(name, tmp_path):
    recipe = load_recipe(name)
    (tmp_path / "again.toml").write_text(draft._as_toml(recipe))
    again = load_recipe(tmp_path / "again.toml")
    assert structs.replace(again, **{key: getattr(recipe, key) for key in draft._NOT_IN_FILE}) == recipe
