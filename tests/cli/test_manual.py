"""The examples in the pages on recipes, inspecting and reports, run as they stand."""

import re
import shlex
from pathlib import Path

import cv2
import numpy as np
import pytest

from edge.cli import main
from edge.recipe import load_recipe
from edge.synthetic.softwood import render_board

DOCS = Path(__file__).parents[2] / "docs"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)


def run_commands(page, swaps):
    for line in "".join(blocks(page, "sh")).splitlines():
        for old, new in swaps.items():
            line = line.replace(old, new)
        assert main(shlex.split(line)[1:]) == 0, line


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("text", blocks("reference/recipes.md", "toml"), ids=lambda text: text.splitlines()[-1])
def test_each_recipe_loads_and_changes_something(text):
    Path("mill.toml").write_text(text)
    assert load_recipe("mill.toml").version != load_recipe("softwood").version


def test_inspecting(capsys):
    board = render_board(3, length_mm=2000, width_mm=150)

    def save(name, across, along, turns=0):
        bgr = cv2.resize(board.bgr, None, fx=board.mm_per_px[0] / across, fy=board.mm_per_px[1] / along)
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        cv2.imwrite(name, np.rot90(bgr, turns))
        return bgr

    save("photos/1.jpg", 0.4, 0.4)
    save("board.jpg", 0.27, 0.69, turns=1)
    cv2.imwrite("labelled/1_mask.png", np.zeros(save("labelled/1.jpg", 0.4, 0.4).shape[:2], np.uint8))
    run_commands("reference/inspecting.md", {})
    assert '"cut_status": "ok"' in capsys.readouterr().out and "<board-viewer>" in Path("report.html").read_text(
        "utf-8"
    )
    save("board.jpg", 0.2746, 0.6857)
    exec(blocks("reference/inspecting.md", "python")[0], names := {})
    assert names["cuts"].pieces


def test_reports_on_a_simulated_nodes_journal(capsys):
    Path("mill.toml").write_text(blocks("reference/recipes.md", "toml")[0])
    Path("grader.csv").write_text(blocks("reference/reports.md", "csv")[0])
    any_day = {"2027-01-31T06": "1971-01-31T06", "2027-01-31T14": "2999-01-31T14"}
    run_commands("reference/reports.md", {"50 --page": "5", "/var/lib/sawline": "demo", "4711": "2", **any_day})
    assert "too high" in Path("proof.html").read_text("utf-8")
    capsys.readouterr()
    assert main(["report", "demo", "--replay"]) == 0
    assert re.search(r"Replayed boards\s+all +5 .*\s+changed +0 ", capsys.readouterr().out)


def test_the_guide_to_grades_and_orders_fills_its_list(capsys):
    page = "guides/grades-and-orders.md"
    Path("mill.toml").write_text(*blocks(page, "toml"))
    Path("week.csv").write_text(*blocks(page, "csv"))
    assert main(blocks(page, "sh")[0].split()[1:]) == 0
    assert capsys.readouterr().out.endswith("(A, 900 mm): 6 of 6\norder frames (B, 1180 mm): 10 of 10\n")
