import hashlib

import cv2
import numpy as np
import pytest

from edge.errors import InputError
from edge.labels.boards import fingerprint, join_near_copies
from edge.labels.folders import read_labelled
from tests.labels.test_folders import WOOD, write


def boards_of(folder, stems, **files):
    write(
        folder, {f"{stem}{suffix}": what for stem in stems for suffix, what in ((".png", WOOD), (".txt", ""))} | files
    )
    return {picture.path.stem: picture.board for picture in read_labelled(folder)}


def test_augmented_copies_are_their_originals_board(tmp_path):
    stems = [f"board{n // 6}_{n % 2 + 1}_jpg.rf.{hashlib.sha256(bytes([n])).hexdigest()[:32]}" for n in range(36)]
    assert boards_of(tmp_path, stems) == {stem: f"board{n // 6}" for n, stem in enumerate(stems)}


def test_a_copys_name_counts_only_beside_its_original(tmp_path):
    boards = boards_of(tmp_path, ["IMG_7", "IMG_7 - Copy", "IMG_7 (2)", "IMG_7_aug3", "oak (1)", "oak (2)"])
    assert sorted(boards.values()) == [*["IMG_7"] * 4, "oak (1)", "oak (2)"]


def test_the_list_of_boards_holds_for_copies_too(tmp_path):
    stems = ["a", f"b_png.rf.{'0' * 32}", "c d"]
    assert set(boards_of(tmp_path, stems, **{"boards.csv": 'board,frames\n7,"a.png, b.png"\n7,c d'}).values()) == {"7"}
    with pytest.raises(InputError, match="line 3: a is also a frame of board 7"):
        boards_of(tmp_path, stems, **{"boards.csv": "board,frames\n7,a\n8,a"})


def on_a_belt(seed):
    bgr = np.full((300, 200, 3), 20, np.uint8)
    grain = cv2.resize(np.random.default_rng(seed).normal(170, 12, (20, 40)), (160, 260), interpolation=cv2.INTER_CUBIC)
    bgr[20:-20, 20:-20] = grain[..., None] * (0.6, 0.8, 1)
    return bgr


def test_near_copies_under_any_name_are_one_board_and_boards_from_one_rig_are_not():
    first = on_a_belt(0)
    copies = [first[::-1], np.rot90(first), np.uint8(first * 0.8), cv2.resize(first, None, fx=0.6, fy=0.6)]
    copies.append(cv2.imdecode(cv2.imencode(".jpg", first, [cv2.IMWRITE_JPEG_QUALITY, 60])[1], cv2.IMREAD_COLOR))
    pictures = [first, *map(on_a_belt, range(1, 5)), WOOD, WOOD // 2, *copies]
    boards = join_near_copies("abcdefghijkl", [fingerprint(np.ascontiguousarray(bgr)) for bgr in pictures])
    assert "".join(boards) == "abcdefgaaaaa"
