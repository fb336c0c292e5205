"""The page's edits beside those of the files. The later one wins."""

import pytest
from msgspec import to_builtins
from msgspec.structs import replace

from edge.cli import main
from edge.errors import InputError
from edge.node.edits import EditWatcher
from edge.node.loaded_recipes import LoadedRecipes
from edge.node.page import saved_edits, taught
from edge.node.page.messages import NotNow, Subject
from edge.node.page.saved_edits import ORDERS, as_it_would_load
from edge.node.settings import load_recipes, load_settings
from tests.support.page import zipped

SETTINGS = """format = 1
stage = "shop"
recipes = ["mill.toml"]
orders = "orders.csv"
camera.mm_per_px = 0.4
belt = { source = "speed", speed_mm_s = 1000 }
"""
RECIPE, LIST = 'format = 1\nextends = "clear-blanks"\n', "order,grade,length_mm,quantity\nslats,CLEAR,400,3\n"
PRICES, TAUGHT = Subject("prices", "mill"), Subject("taught", "mill")


def start(folder):
    settings = load_settings(folder / "node.toml")
    watcher = EditWatcher(LoadedRecipes(settings, load_recipes(settings)))
    return watcher, watcher.resume()


def in_force(watcher):
    (recipe,), (order,), _ = watcher.in_force
    return recipe.margin_mm, recipe.grades["CLEAR"], order.quantity


@pytest.fixture
def watcher(tmp_path):
    for name, text in ("node.toml", SETTINGS), ("mill.toml", RECIPE + "margin_mm = 1\n"), ("orders.csv", LIST):
        (tmp_path / name).write_text(text)
    (tmp_path / "node-state").mkdir()
    watcher, _ = start(tmp_path)
    with taught.uploaded_recipe("a & b.zip", zipped({"bjo\u0308rk.toml": RECIPE + "margin_mm = 7"})) as recipe:
        taught_id = taught.keep(recipe, tmp_path / "node-state")
    watcher.change(PRICES, {"grades": {"CLEAR": 77}, "prices": []})
    watcher.change(ORDERS, to_builtins([replace(watcher.in_force.orders[0], quantity=9)]))
    (old,), _, edits = watcher.in_force
    watcher.change(TAUGHT, taught_id)
    assert watcher.in_force.recipes == (as_it_would_load(old, taught_id, edits, load_settings(tmp_path / "node.toml")),)
    assert in_force(watcher) == (7, 77, 9)
    return watcher


@pytest.mark.parametrize("while_running", [True, False])
@pytest.mark.parametrize(
    ("name", "text", "ended", "then"),
    [
        ("mill.toml", f"# a note\n{RECIPE}margin_mm = 1\n", [], (7, 77, 9)),
        ("mill.toml", RECIPE + "margin_mm = 2\n", [TAUGHT], (2, 77, 9)),
        ("mill.toml", RECIPE + "margin_mm = 1\ngrades.CLEAR = 5\n", [PRICES, TAUGHT], (1, 5, 9)),
        ("orders.csv", LIST.replace("3", "4"), [ORDERS], (7, 77, 4)),
    ],
)
def test_an_edit_of_a_file_ends_what_it_covers_for_good(tmp_path, watcher, while_running, name, text, ended, then):
    old = (tmp_path / name).read_text()
    (tmp_path / name).write_text(text)
    watcher, edit = (watcher, watcher.look() or watcher.look()) if while_running else start(tmp_path)
    assert (sorted(dict(edit.ended)), in_force(watcher), edit.problem) == (ended, then, "")
    (tmp_path / name).write_text(old)
    assert not set(ended) & set(start(tmp_path)[1].from_page)


def test_a_file_that_is_refused_ends_nothing(tmp_path, watcher):
    (tmp_path / "mill.toml").write_text(RECIPE + "margin_mm = 1,5")
    edit = watcher.look() or watcher.look()
    assert in_force(watcher) == (7, 77, 9) and "decimal point" in edit.problem


def test_a_change_that_cannot_be_saved_is_not_made(tmp_path, watcher):
    (tmp_path / "node-state" / saved_edits.FILE_NAME).unlink()
    (tmp_path / "node-state" / saved_edits.FILE_NAME).mkdir()
    with pytest.raises(NotNow, match="cannot be saved"):
        watcher.change(PRICES, None)
    assert in_force(watcher) == (7, 77, 9)


@pytest.mark.parametrize(("old", "new"), [("}", ""), ('"format":1', '"format":2'), ('"quantity":9', '"quantity":"x"')])
def test_no_node_starts_by_the_files_alone_while_its_edits_are_damaged(tmp_path, watcher, old, new):
    path = tmp_path / "node-state" / saved_edits.FILE_NAME
    damaged = path.read_text().replace(old, new)
    path.write_text(damaged)
    with pytest.raises(InputError, match=r"page-edits.json cannot be read .* delete it"):
        start(tmp_path)
    assert path.read_text() == damaged
    path.unlink()
    assert in_force(start(tmp_path)[0])[::2] == (1, 3)


def test_a_taught_recipe_that_is_gone_takes_no_other_edit_along(tmp_path, watcher):
    taught_id = watcher.in_force.edits[TAUGHT].value
    taught.forget(tmp_path / "node-state", taught_id)
    watcher, edit = start(tmp_path)
    assert (in_force(watcher), edit.unfit) == ((1, 77, 9), ((TAUGHT, taught_id),))
    assert "send it again" in edit.problem == watcher.look().problem


def test_an_order_that_no_longer_fits_does_not_bring_back_the_files_orders(tmp_path, watcher):
    slats = watcher.in_force.orders[0]
    rows = to_builtins([replace(slats, name="wide", width_mm=150), replace(slats, name="short", number=2)])
    watcher.change(ORDERS, rows)
    (tmp_path / "mill.toml").write_text(RECIPE + "sizes.width_mm = [100]\n")
    watcher, edit = start(tmp_path)
    assert edit.orders == (replace(slats, name="short"),) and in_force(watcher)[1] == 77
    assert edit.unfit == ((ORDERS, rows),) and "never fill order 'wide'" in edit.problem
    assert start(tmp_path)[1].orders == edit.orders


def test_a_restored_node_has_the_pages_edits(tmp_path, watcher):
    assert main(["backup", str(tmp_path / "node.zip"), "--settings", str(tmp_path / "node.toml")]) == 0
    assert main(["restore", str(tmp_path / "node.zip"), "--to", str(tmp_path / "copy")]) == 0
    assert in_force(start(tmp_path / "copy")[0]) == (7, 77, 9)
