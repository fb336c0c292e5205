"""Floors near the measured figures, so that a new network or outline cannot lose other mills unnoticed."""

import cv2
import msgspec
import numpy as np
import pytest

from edge import Inspector
from edge.cutting.optimiser import plan
from edge.files.shipped import TABLES
from edge.images import read_image
from edge.vision.evidence import PIXEL_MM
from tests.support.yardsticks import oulu_shares, yardstick


@pytest.mark.filterwarnings("ignore::ResourceWarning")  # The yardstick leaves its file open.
def test_plain_defects_are_seen_at_other_mills(shared):
    folder, inspector = shared / "data/other-mills", Inspector(0.34)
    found = {path: inspector.inspect(read_image(path)) for path in (folder / "images").iterdir()}
    records = [{"source": str(path)} | msgspec.to_builtins(each) for path, each in found.items()]
    counts = yardstick(shared, "mills").judge(folder / "labels.csv", records)["all"]
    assert counts["seen"] >= 76 and counts["named"] >= 73 and counts["false"] <= 9 and counts["refused"] <= 4


def test_the_oulu_boards_are_judged_without_teaching(shared):
    counts, refused = oulu_shares(shared / "data/oulu")
    knot, wane, sound = (hit / total for hit, total in counts.values())
    assert knot >= 0.9 and wane >= 0.65 and sound <= 0.055 and not refused


@pytest.mark.parametrize("rise_rows", [0, 60, 150])
def test_no_piece_holds_a_break(shared, rise_rows):
    bgr, inspector = read_image(shared / "data/vsb/whole-boards/board-03060.jpg").copy(), Inspector(PIXEL_MM)
    path = np.column_stack([np.linspace(130, 600, 12), np.linspace(3000, 3000 + rise_rows, 12) + np.arange(12) % 2 * 5])
    cv2.polylines(bgr, [path.astype(np.int32)], False, (25, 35, 45), 3, cv2.LINE_AA)
    found = inspector.inspect(bgr)
    (_, start_mm, _, end_mm), *_ = (defect.box_mm for defect in found.defects if defect.kind == "break")
    pieces = plan(found.defects, found.length_mm, found.width_mm, inspector.recipe).pieces
    assert pieces and all(piece.end_mm <= start_mm or piece.start_mm >= end_mm for piece in pieces)


def test_a_recipe_with_a_released_network_under_the_shipped_name_still_loads(shared, tmp_path):
    (tmp_path / "softwood.net").write_bytes((shared / "released/9818110/spruce/taught.net").read_bytes())
    (tmp_path / "mill.toml").write_text('format = 1\nextends = "softwood"')
    networks = Inspector(PIXEL_MM, recipe=tmp_path / "mill.toml").recipe.networks()
    assert {path.parent for path in networks.values()} == {tmp_path.resolve(), TABLES.resolve()}
