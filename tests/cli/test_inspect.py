import html
import json

import cv2
import numpy as np
import pytest

from edge.cli import main
from edge.synthetic.softwood import render_board
from tests.support.browser import HOSTILE, open_page
from tests.test_images import encoded, lossless_forms

VSB_SCALE = "--mm-per-px=0.2746x0.6857"


@pytest.fixture(scope="module")
def board():
    return render_board(3, length_mm=2300)


@pytest.fixture
def inspect(capsys, board):
    rendered = "--mm-per-px={}x{}".format(*board.mm_per_px)

    def inspect(*words, scale=rendered, exit_code=0):
        assert main(["inspect", *map(str, words), scale, "--json"]) == exit_code
        out, inspect.errors = capsys.readouterr()
        return [json.loads(line) for line in out.splitlines()]

    return inspect


def test_a_real_frame_gives_the_same_defects_in_each_lossless_form(shared, tmp_path, inspect):
    frames = sorted((shared / "data/vsb/val/images").iterdir())[:12]
    first = next(record for record in inspect(*frames, scale=VSB_SCALE) if record["defects"])
    assert first["status"] == "ok" and first["cut_status"] == "end_not_seen" and first["pieces"] == []
    forms = lossless_forms(cv2.imread(first["source"]))
    for name, data in forms.items():
        (tmp_path / name).write_bytes(data)
    assert [record["defects"] for record in inspect(tmp_path, scale=VSB_SCALE)] == [first["defects"]] * len(forms)


def test_threads_change_neither_results_nor_order(shared, inspect):
    frames = sorted((shared / "data/vsb/val/images").iterdir())[:60]
    alone = inspect(*frames, "--threads=1", scale=VSB_SCALE)
    assert [record["source"] for record in alone] == list(map(str, frames))
    assert inspect(*frames, "--threads=4", scale=VSB_SCALE) == alone


def test_a_board_that_lies_sideways_is_not_measured_by_its_length(tmp_path, inspect, board):
    cv2.imwrite(str(tmp_path / "b.bmp"), np.rot90(board.bgr))
    assert inspect(tmp_path, scale="--board-width-mm=150", exit_code=2) == [] and "--travel" in inspect.errors
    assert len(inspect(tmp_path, "--travel=right", scale="--board-width-mm=150")) == 1


def test_the_table_explains_each_board_without_cuts(tmp_path, capsys, board):
    cv2.imwrite(str(tmp_path / "black.bmp"), np.zeros_like(board.bgr))
    cv2.imwrite(str(tmp_path / "short.bmp"), np.vstack([board.bgr[:700], board.bgr[-700:]]))
    assert main(["inspect", str(tmp_path), "--mm-per-px={}x{}".format(*board.mm_per_px)]) == 0
    out = capsys.readouterr().out
    assert "black.bmp: not known" in out and "no_board: No board was found" in out and "No length of any" in out
    assert "Check the scale" not in out
    assert main(["inspect", str(tmp_path / "short.bmp"), "--board-width-mm=24"]) == 0
    assert "Check the scale" in capsys.readouterr().out
    assert main(["inspect", str(tmp_path / "short.bmp"), "--board-width-mm=15"]) == 2
    assert "is in millimetres" in capsys.readouterr().err


def test_bad_files_get_a_line_each_and_the_rest_are_done(tmp_path, inspect, board):
    (tmp_path / "empty").mkdir()
    (tmp_path / "cut.jpg").write_bytes(encoded(".jpg", board.bgr)[:30_000] + b"\xff\xd9")
    (tmp_path / "good.png").write_bytes(encoded(".png", board.bgr))
    (tmp_path / "black.png").write_bytes(encoded(".png", np.zeros_like(board.bgr)))
    names = "empty", "gone.jpg", "cut.jpg", "good.png", "black.png"
    good, black = inspect(*(tmp_path / name for name in names), exit_code=2)
    assert good["status"] == "ok" and good["pieces"] and "sound_knot" in good["looked_for"]
    assert black["status"] != "ok" and black["pieces"] == black["cuts_mm"] == []
    lines = inspect.errors.splitlines()
    assert len(lines) == 3 and all(f"{name}: " in line for name, line in zip(names, lines, strict=False))


def test_a_boards_width_gives_the_scale_whichever_way_it_runs(tmp_path, inspect, board):
    square = cv2.resize(board.bgr, None, fx=board.mm_per_px[0] / 0.5, fy=board.mm_per_px[1] / 0.5)
    (tmp_path / "a.png").write_bytes(encoded(".png", cv2.rotate(square, cv2.ROTATE_90_CLOCKWISE)))
    (record,) = inspect(tmp_path, "--travel=left", scale=f"--board-width-mm={board.width_mm}")
    assert record["length_mm"] == pytest.approx(board.length_mm, rel=0.02)


def test_an_end_face_gives_its_pith(tmp_path, inspect):
    y, x = np.mgrid[:160, :360]
    rings = 1 + 0.15 * np.cos(np.hypot(x - 200, y - 70) / 1.5)
    face = np.pad(rings[..., None] * (120, 160, 190), ((20, 20), (20, 20), (0, 0)), constant_values=15)
    (tmp_path / "1.png").write_bytes(encoded(".png", face.astype(np.uint8)))
    (tmp_path / "2.png").write_bytes(encoded(".png", np.zeros((200, 400, 3), np.uint8)))
    seen, blank = inspect(tmp_path, "--view=end", "--report", tmp_path / "end.html", scale="--mm-per-px=0.5")
    assert seen["pith_px"] == pytest.approx([220, 90], abs=3) and blank["pith_px"] is None
    assert '"pith": [' in (tmp_path / "end.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "give the pictures' scale"),
        (["--mm-per-px=0,27x0,68"], "decimal point, not a comma"),
        (["--board-width-mm=147,5"], "decimal point, not a comma"),
        (["--mm-per-px=nan"], "not a number above zero"),
        (["--mm-per-px=1x"], "not a number above zero"),
        (["--mm-per-px=1", "--threads=0"], "not a whole number above zero"),
        (["--mm-per-px=1", "--recipe=sofwood"], "the shipped recipes are"),
        (["--mm-per-px=1", "--report=first.jpg"], "first.jpg: the name must end in .html"),
        (["--mm-per-px=1", "--report=nowhere/r.html"], "there is no folder nowhere"),
    ],
)
def test_a_bad_option_is_named(capsys, words, message):
    try:
        code = main(["inspect", "any.jpg", *words])
    except SystemExit as stop:
        code = stop.code
    assert code == 2 and message in capsys.readouterr().err


def test_the_table_and_the_page_show_the_board_and_keep_names_as_text(tmp_path, capsys, board):
    picture, recipe, page = tmp_path / f"{HOSTILE}.png", tmp_path / f"{HOSTILE}.toml", tmp_path / "report.html"
    picture.write_bytes(encoded(".png", board.bgr))
    recipe.write_text('format = 1\nextends = "softwood"\nlimits.knots.max.A = 0\nlimits.knots.ignore_up_to_mm = 0')
    scale = "{}x{}".format(*board.mm_per_px)
    assert main(["inspect", str(picture), "--mm-per-px", scale, "--recipe", str(recipe), "--report", str(page)]) == 0
    status, length_mm, *_ = capsys.readouterr().out.splitlines()[1].split()
    assert (status, float(length_mm)) == ("ok", pytest.approx(2300, abs=10))
    shown = open_page(page.as_uri())
    assert shown.count(html.escape(HOSTILE, quote=False)) == 2
    assert all(words in shown for words in ("Cuts at", "Looked for", " allows ", "data:image/jpeg"))


def test_orders_are_filled_in_turn_and_no_further(tmp_path, inspect, board):
    cv2.imwrite(str(picture := tmp_path / "board.png"), board.bgr)
    (orders := tmp_path / "orders.csv").write_text("order;grade;length_mm;quantity;bin\n<b>=doors;d;1010;3;7\n")
    words = *[picture] * 3, "--orders", orders, "--thickness-mm=25", "--report", tmp_path / "page.html"
    records = inspect(*words)
    assert [[piece["order"] for piece in r["pieces"]] for r in records] == [["<b>=doors"] * 2, ["<b>=doors"], [None]]
    piece = records[0]["pieces"][0]
    assert (piece["end_mm"] - piece["start_mm"], piece["bin"]) == (1010, 7)
    assert piece["volume_m3"] == pytest.approx(1.010 * 0.025 * board.width_mm / 1000, rel=0.02)
    assert "&lt;b&gt;=doors" in (page := (tmp_path / "page.html").read_text()) and "<b>=doors" not in page


def test_a_recipe_with_sizes_asks_for_the_thickness_and_catches_a_wrong_scale(tmp_path, inspect, board):
    cv2.imwrite(str(picture := tmp_path / "board.png"), board.bgr)
    sizes = f"sizes = {{ width_mm = [{board.width_mm:.0f}], thickness_mm = [25] }}"
    (recipe := tmp_path / "mill.toml").write_text(f'format = 1\nextends = "softwood"\nprice_per = "m3"\n{sizes}')
    for more, cause in ([], "give --thickness-mm"), (["--thickness-mm=38"], "none of the recipe's sizes: 25"):
        assert not inspect(picture, "--recipe", recipe, *more, exit_code=2) and cause in inspect.errors
    words = picture, "--recipe", recipe, "--thickness-mm=26"
    assert inspect(*words)[0]["nominal_thickness_mm"] == 25
    (record,) = inspect(*words, scale="--mm-per-px={}x{}".format(*(0.9 * mm for mm in board.mm_per_px)))
    assert (record["cut_status"], record["pieces"], record["cuts_mm"]) == ("wrong_size", [], [])
