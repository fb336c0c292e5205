import cv2
import numpy as np
import pytest

from edge import Inspector
from edge.synthetic.softwood import render_board
from edge.vision.board_columns import BoardColumns
from edge.vision.evidence import PIXEL_MM


@pytest.fixture(scope="module")
def in_wide_view():
    return cv2.copyMakeBorder(render_board(5, length_mm=1300).bgr, 0, 0, 250, 700, cv2.BORDER_REPLICATE)


def inspected(bgr, strip_rows=0, threads=1):
    inspector = Inspector(PIXEL_MM, threads)
    if strip_rows:
        inspector.begin(bgr.shape[1])
        for y in range(0, len(bgr), strip_rows):
            inspector.feed(bgr[y : y + strip_rows])
    found = inspector.finish() if strip_rows else inspector.inspect(bgr)
    (output,) = inspector.pipeline.outputs.values()
    return found, output.values, inspector.pipeline.face[: len(output.values)] > 0


def chances(values):
    return 1 / (1 + np.exp((128.0 - values[..., 3:14]) / 12))


def moved_aside(bgr):
    return np.vstack([bgr[:1000], np.roll(bgr[1000:], 300, axis=1)])


@pytest.mark.parametrize("change", [np.copy, moved_aside])
def test_the_belt_is_left_out_and_the_face_is_not(in_wide_view, monkeypatch, change):
    bgr = change(in_wide_view)
    _, values, face = inspected(bgr)
    monkeypatch.setattr(BoardColumns, "follow", lambda *_: None)
    _, in_all_columns, _ = inspected(bgr)
    assert in_all_columns.any(axis=2).all() and values.any(axis=2).mean() < 0.9
    assert values.any(axis=2)[face].all()
    changes = np.abs(chances(values) - chances(in_all_columns))[face]
    assert changes.max() < 0.2 and changes.mean() < 1e-4


@pytest.mark.parametrize("change", [np.copy, moved_aside])
@pytest.mark.parametrize(("strip_rows", "threads"), [(7, 1), (150, 2)])
def test_strips_give_the_same_bytes_as_the_whole(in_wide_view, change, strip_rows, threads):
    bgr = change(in_wide_view)
    whole, strips = inspected(bgr), inspected(bgr, strip_rows, threads)
    assert whole[0] == strips[0] and np.array_equal(whole[1], strips[1])
