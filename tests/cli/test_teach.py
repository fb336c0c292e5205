import shlex
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest

from edge import Inspector
from edge.cli import main
from edge.recipe import load_recipe
from edge.synthetic.softwood import render_board
from edge.teach.recipe import builder
from edge.vision.evidence import PIXEL_MM
from tests.cli.test_manual import blocks
from tests.labels.test_folders import labelme

CRAYON = (0.6, 0.45, 0.9)  # of blue, green and red
SCALE = ["--mm-per-px", "{}x{}".format(*PIXEL_MM)]


def crayoned(seed):
    """A clear board with two marks of a grader's red crayon, and their boxes."""
    board, rng = render_board(seed, length_mm=300, width_mm=100, clear=True), np.random.default_rng(seed)
    bgr, (left, top, *_), boxes = board.bgr.copy(), board.board_px, []
    for row in (60, 240):
        x, y = left + int(rng.integers(40, 220)), top + row + int(rng.integers(60))
        bgr[y : y + 40, x : x + 80] = bgr[y : y + 40, x : x + 80] * CRAYON
        boxes.append((x, y, x + 80, y + 40))
    return bgr, boxes


def save(path, bgr):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    cv2.imwrite(str(path), bgr)


@pytest.fixture(autouse=True)
def boards(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for seed in range(4):
        bgr, boxes = crayoned(seed)
        mask = np.zeros(bgr.shape[:2], np.uint8)
        for n, (x0, y0, x1, y1) in enumerate(boxes):
            mask[y0:y1, x0:x1] = 1
            save(f"patches/crayon/board{seed}_{n}.png", bgr[y0:y1, x0:x1])
            save(f"patches/clear/board{seed}_{n}.png", bgr[y1 + 5 : y1 + 75, x0 - 30 : x1 + 30])
        save(f"masked/images/{seed}.png", bgr)
        save(f"masked/masks/{seed}.png", mask)


def teach(folder, out, *options):
    names = [] if any(option.startswith("--names") for option in options) else ["--names", "1=crayon"]
    return main(["teach", folder, "--out", out, *names, *SCALE, *options])


def assert_finds_the_crayon(recipe):
    bgr, boxes = crayoned(99)
    found = [
        defect.box_px for defect in Inspector(PIXEL_MM, recipe=recipe).inspect(bgr).defects if defect.kind == "crayon"
    ]
    assert len(found) == 2
    assert np.abs(np.subtract(found, boxes)).max() <= 16


def test_masks_make_a_cube_and_the_same_seed_makes_it_again(capsys, caplog):
    for out, seed in (("a", "1"), ("b", "1"), ("c", "2")):
        assert teach("masked", out, "--detector", "window", "--seed", seed) == 0
    a, b, c = (Path(out, "taught_crayon.cube").read_bytes() for out in "abc")
    assert a == b != c
    assert_finds_the_crayon("a/a.toml")
    said = capsys.readouterr()
    assert "crayon 2 0 0 0.000 2 0 1.000" in " ".join(said.out.split())
    assert "100%" in said.err and "crayon changes no cut until it has a limit" in caplog.text
    assert "before: softwood" in Path("a/scores.html").read_text("utf-8")


def test_patches_need_no_pytorch_and_keep_the_mills_own_rules(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    Path("mill.toml").write_text('format = 1\nextends = "clear-blanks"\ngrades = { CLEAR = 175 }')
    assert teach("patches", "first", "--recipe", "mill.toml") == 0
    mill, first = load_recipe("mill.toml"), load_recipe("first/first.toml")
    assert (first.grades, first.limits, first.lengths, first.saw) == (mill.grades, mill.limits, mill.lengths, mill.saw)
    assert_finds_the_crayon(first)

    # The example limit works once its comment marks are taken off, and a taught recipe can be taught further.
    path = Path("first/first.toml")
    head, _, hint = path.read_text().rpartition("For example:")
    path.write_text(head + hint.replace("# ", ""))
    assert teach("masked", "second", "--recipe", str(path), "--names", "1=chalk", "--detector", "window") == 0
    path.with_name("taught_crayon.cube").unlink()
    assert load_recipe("second/second.toml").limits["crayon"].max == {"CLEAR": 0}
    assert_finds_the_crayon("second/second.toml")


def test_the_manual_teaches_the_network_a_new_kind_from_labelme(capsys):
    pytest.importorskip("torch")
    stretch = np.divide(PIXEL_MM, 0.4)
    for seed in range(4):
        bgr, boxes = crayoned(seed)
        bgr = cv2.resize(bgr, None, fx=stretch[0], fy=stretch[1])
        corners = (np.array([[x0, y0], [x1, y0], [x1, y1], [x0, y1]]) * stretch for x0, y0, x1, y1 in boxes)
        save(f"labelled/images/{seed}.jpg", bgr)
        shapes = (("Crayon", "polygon", points.tolist()) for points in corners)
        Path(f"labelled/images/{seed}.json").write_text(labelme(*shapes, size=bgr.shape[1::-1]))
    teaching, inspecting = (shlex.split(line)[1:] for line in blocks("guides/teaching.md", "sh")[0].splitlines())
    assert main([*teaching, "--steps", "400"]) == 0
    capsys.readouterr()
    assert main([*inspecting, "--json"]) == 0
    assert capsys.readouterr().out.count('"kind": "crayon"') == 8
    assert_finds_the_crayon("spruce/spruce.toml")
    tables = {table for detector in load_recipe("spruce/spruce.toml").detect.values() for table in detector.tables()}
    assert {table for table in tables if table.endswith(".net")} == {"taught.net"}


def test_rot_gets_its_own_detector():
    assert teach("masked", "out", "--names", "1=rot") == 0
    bgr, boxes = crayoned(99)
    assert [defect.kind for defect in Inspector(PIXEL_MM, recipe="out/out.toml").inspect(bgr).defects].count(
        "rot"
    ) == len(boxes)


def test_sapwood_is_taught_from_patches_and_the_shipped_hardwood_recipe():
    assert teach("patches", "out", "--names", "crayon=sapwood", "--recipe", "hardwood") == 0
    assert load_recipe("out/out.toml").detect["sapwood"].model == "taught_sapwood.sap"
    bgr, _ = crayoned(99)
    bgr[:, 150:230] = render_board(99, length_mm=300, width_mm=100, clear=True).bgr[:, 150:230] * CRAYON
    assert "sapwood" in {defect.kind for defect in Inspector(PIXEL_MM, recipe="out/out.toml").inspect(bgr).defects}


def test_labels_that_look_like_clear_wood_are_pointed_out(caplog):
    for path in Path("masked/masks").iterdir():
        save(path, np.roll(cv2.imread(str(path), cv2.IMREAD_GRAYSCALE), 60, axis=0)[:, ::-1])
    assert teach("masked", "out", "--detector", "window") == 0
    assert "may be labelled both ways" in caplog.text


@pytest.mark.parametrize(
    ("out", "options", "message"),
    [
        ("masked", [], "it exists, and a node may be using it"),
        ("no/such", [], "there is no folder"),
        ("out", ["--kinds", "crayon,chalk"], "chalk has 0 labelled on 0 boards; label more"),
        ("out", ["--names", "1=clear", "--detector", "window"], "no defect is labelled"),
        ("out", ["--from-scratch"], "--steps"),
        ("out", ["--hold-out", "100"], "from 0 to 90"),
        ("out", ["--mm-per-px", "400"], "mm"),
        ("out", [], "needs PyTorch"),
    ],
)
def test_a_refusal_is_one_line_and_leaves_nothing_behind(out, options, message, capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    assert teach("masked", out, *options) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert sorted(path.name for path in Path().iterdir()) == ["masked", "patches"]


def test_an_interrupted_run_leaves_nothing_behind(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(builder, "teach_surface", interrupt)
    assert teach("patches", "out") == 130
    assert sorted(path.name for path in Path().iterdir()) == ["masked", "patches"]
