import numpy as np

from edge.board import Defect
from edge.labels.scoring import score_picture
from edge.reports import mistakes as m


def test_a_wrong_kind_is_told_from_a_miss_and_an_invention(tmp_path):
    labels = {name: np.zeros((300, 100), bool) for name in ("crack", "resin")}
    labels["resin"][10:30, 10:30] = labels["crack"][100:120, 10:14] = labels["crack"][150:250, 50:54] = True
    boxes = (10, 10, 30, 30), (70, 70, 90, 90), (50, 150, 54, 170)
    defects = [Defect("crack", box, 100, 1, box) for box in boxes]
    tallies, mistakes = score_picture(defects, labels, (1, 1), ["crack", "resin", "pith"]), m.Mistakes()
    mistakes.add("week 1/board.png", np.zeros((300, 100, 3), np.uint8), (1, 1), tallies, "down", defects, labels)
    assert mistakes.counts == {
        "crack": {m.NOT_SEEN: 1, m.PARTLY_FOUND: 1, m.INVENTED: 1, m.ON_ANOTHER_LABEL: 1},
        "resin": {m.NAMED_OTHERWISE: 1},
    }
    m.write_score_page(tmp_path / "score.html", {"softwood": mistakes})
    page = (tmp_path / "score.html").read_text("utf-8")
    assert page.count("Label: resin<br>Report: crack") == 2 and "week 1/board.png" in page
    assert page.count('href="#row-') == page.count('id="row-') == 2
