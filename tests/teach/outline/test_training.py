import cv2
import numpy as np
import pytest

from edge.synthetic.softwood import render_board
from edge.teach.outline import teach_outline
from edge.teach.outline.scenes import draw_scene
from edge.teach.outline.sheet import Sheet
from edge.teach.outline.wood import WoodStock
from edge.vision.outline.face import BLOCK_INPUTS, OUTPUTS
from edge.vision.weights import load_weights


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    frames, slats = tmp_path_factory.mktemp("frames"), tmp_path_factory.mktemp("slats")
    (frames / "images").mkdir()
    bgr = render_board(0, length_mm=400, width_mm=150).bgr
    cv2.imwrite(str(frames / "images/1.png"), bgr[100:324])
    cv2.imwrite(str(slats / "1.png"), bgr[100:580, 100:370])
    return [frames], slats


def test_a_seed_gives_the_same_scenes_with_and_without_boards(folders):
    def scenes():
        rng = np.random.default_rng(1)
        stock = WoodStock(*folders, rng)
        return [draw_scene(Sheet(rng, 40, 120), stock) for _ in range(60)]

    first = scenes()
    assert all(np.array_equal(one[0], other[0]) for one, other in zip(first, scenes(), strict=True))
    shares = [cover.mean() for _, cover in first]
    assert min(shares) == 0 and max(shares) == pytest.approx(1)


@pytest.mark.slow
def test_training_writes_a_table_that_loads(folders, tmp_path):
    pytest.importorskip("torch")
    teach_outline(*folders, tmp_path, steps=3)
    assert load_weights(tmp_path / "outline.net", BLOCK_INPUTS).outputs == OUTPUTS
