import importlib
import json
import shutil

from edge.cli import main
from tests.support.browser import HOSTILE, open_page


def test_the_counts_are_the_yardsticks_and_each_mistake_is_on_the_page(shared, tmp_path, capsys, monkeypatch):
    for folder in ("images", "masks"):
        (tmp_path / folder).mkdir()
        for path in sorted((shared / "data/vsb/val" / folder).iterdir())[::12]:
            shutil.copy(path, tmp_path / folder / f"{HOSTILE}{path.name}")

    def run(*words):
        assert main([*map(str, words), "--mm-per-px=0.2746x0.6857", "--json"]) == 0
        return [json.loads(line) for line in capsys.readouterr().out.splitlines()]

    rows = {row["kind"]: row for row in run("score", tmp_path, "--names=vsb", "--report", tmp_path / "score.html")}
    masks = sorted((tmp_path / "masks").iterdir())
    found = {record["source"][-9:]: record["defects"] for record in run("inspect", tmp_path / "images")}
    monkeypatch.syspath_prepend(shared)
    theirs = importlib.import_module("score").score({m.stem: found[f"{m.stem}.jpg"[-9:]] for m in masks}, masks)
    del theirs["not_in_set"]
    for kind, counts in theirs.items():
        assert all(rows[kind][key] == counts[key] for key in ("labelled", "found", "false"))
    mistakes = sum(row["labelled"] - row["found"] + row["false"] for row in rows.values())
    assert open_page((tmp_path / "score.html").as_uri()).count("<figure>") == mistakes > 0
