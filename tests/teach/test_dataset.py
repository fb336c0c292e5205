from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.errors import InputError
from edge.labels.folders import read_labelled
from edge.labels.labelled import Labelled
from edge.teach.dataset import Example, hold_out, read_examples, teachable
from edge.vision.evidence import PIXEL_MM
from tests.labels.test_boards import on_a_belt
from tests.labels.test_folders import KNOT, WOOD, write


def example(board, **defects):
    return Example(Path("a.png"), str(board), Labelled(WOOD, KNOT, {1: "rot"}), Counter(defects))


def read(folder, mm_per_px=PIXEL_MM):
    return read_examples(read_labelled(folder, "1=rot,2=crack"), lambda *_: (mm_per_px, "down"))


@given(st.integers(4, 150), st.integers(0, 9))
def test_whole_boards_are_held_out_and_a_rare_kind_is_on_both_sides(boards, seed):
    examples = [example(n // 3, rot=1, crack=n in (0, 3 * boards - 1)) for n in range(3 * boards)]
    learnt, held = hold_out(examples, ["crack", "rot"], 0.25, seed)
    assert len(learnt) + len(held) == len(examples)
    assert not {each.board for each in learnt} & {each.board for each in held}
    assert 0.15 <= len(held) / len(examples) <= 0.34
    assert [sum(each.defects["crack"] for each in side) for side in (learnt, held)] == [1, 1]


def test_a_kind_with_too_few_labels_is_left_as_it_was(caplog):
    examples = [example(1, rot=2, crack=9), example(2, rot=1)]
    assert teachable(examples, (), (), Path("mill")) == ["rot"]
    assert "crack has 9 labelled on 1 board" in caplog.text


def test_a_copy_is_dropped_unless_its_labels_disagree(tmp_path):
    files = {"a.png": WOOD, "a_mask.png": KNOT, "b.png": WOOD, "b_mask.png": KNOT}
    assert len(read(write(tmp_path, files))) == 1
    with pytest.raises(InputError, match=r"b.png: the same picture as .*a.png, with other labels"):
        read(write(tmp_path, {"b_mask.png": 2 * KNOT}))


def test_labels_follow_their_picture_to_the_working_scale(tmp_path):
    (only,) = read(
        write(tmp_path, {"a.png": WOOD - 100 * KNOT[..., None], "a_mask.png": KNOT}), np.multiply(PIXEL_MM, 2)
    )
    assert np.array_equal(only.labelled.where("rot"), np.kron(KNOT, np.ones((2, 2))))
    assert only.labelled.bgr[only.labelled.where("rot")].mean() < 90


def test_no_near_copy_of_a_taught_picture_is_held_out(tmp_path):
    for seed in range(6):
        for number, gain in enumerate((1, 0.95, 1.05)):
            stem, bgr = f"{'xyz'[number]}{seed}", np.uint8(on_a_belt(seed) * gain)
            write(tmp_path, {f"{stem}.png": bgr, f"{stem}.txt": "1 0.5 0.5 0.1 0.1"})
    learnt, held = hold_out(read(tmp_path), ["rot"], 0.33, 0)
    assert len({each.board for each in learnt + held}) == 6 and len(held) == 6
    assert not {each.path.stem[1] for each in learnt} & {each.path.stem[1] for each in held}
