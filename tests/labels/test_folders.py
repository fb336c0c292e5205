import json

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from edge.errors import InputError
from edge.labels.folders import read_labelled
from edge.labels.labelled import CLEAR, UNKNOWN

WOOD = np.full((40, 80, 3), 180, np.uint8)
KNOT = np.zeros((40, 80), np.uint8)
KNOT[10:20, 20:40] = 1


def labelme(*shapes, size=(80, 40)):
    shapes = [{"label": label, "shape_type": form, "points": points} for label, form, points in shapes]
    return json.dumps({"shapes": shapes, "imageWidth": size[0], "imageHeight": size[1], "imageData": None})


def palette(values):
    image = Image.fromarray(values).convert("P")
    image.putpalette([0, 0, 0, 128, 0, 0])
    return image


def write(folder, files):
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str | bytes):
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        else:
            (content if isinstance(content, Image.Image) else Image.fromarray(content)).save(path)
    return folder


BOX = ("Dead knot", "rectangle", [[40, 20], [20, 10]])
POLYGON = ("dead-knot", "polygon", [[20, 10], [39, 10], [39, 19], [20, 19]])
YOLO = "1 0.375 0.375 0.25 0.25"
FORMS = {
    "values": ({"masks/a.png": KNOT * 7}, "7=dead_knot"),
    "vsb": ({"masks/a.png": KNOT * 2}, "vsb"),
    "half size": ({"masks/a.png": KNOT[::2, ::2]}, "1=dead_knot"),
    "beside": ({"images/A_mask.PNG": KNOT * 255}, "255=dead_knot"),
    "palette": ({"masks/a.png": palette(KNOT), "class_names.txt": "__ignore__\n_background_\ndead_knot"}, ""),
    "colours": ({"masks/a.bmp": np.dstack([KNOT * 255, KNOT * 100, KNOT * 0])}, "#FF6400=dead_knot"),
    "mask a kind": ({"masks/dead_knot/a.png": KNOT * 255, "masks/rot/a.png": KNOT * 0}, ""),
    "labelme box": ({"images/a.json": "\ufeff" + labelme(BOX)}, ""),
    "labelme polygon": ({"labels/a.json": labelme(POLYGON)}, ""),
    "yolo": ({"labels/a.txt": f"\ufeff{YOLO}\r\n\r\n", "classes.txt": "rot\r\nDead_Knot\r\n"}, "vsb"),
    "yolo yaml": ({"labels/a.txt": YOLO, "data.yaml": "names:\n  0: rot\n  1: dry knot"}, "dry_knot=dead_knot"),
    "yolo polygon": ({"labels/a.txt": "0 .25 .25 .4875 .25 .4875 .475 .25 .475"}, "0=dead_knot"),
    "csv": ({"boxes.csv": "Knots\n\nLabel;image;x0;y0;x1;y1\ndead_knot;C:\\wood\\a.png;20;10;40;20\n;;;;;\n"}, ""),
}


@pytest.mark.parametrize(("files", "names"), FORMS.values(), ids=FORMS)
def test_every_form_gives_the_same_knot(tmp_path, files, names):
    litter = {"images/._a.png": "x", "images/Thumbs.db": "x", "notes.txt": "Monday"}
    (picture,) = read_labelled(write(tmp_path, {"images/a.png": WOOD} | files | litter), names)
    labelled = picture.read()
    assert labelled.kinds == {"dead_knot"}
    assert np.array_equal(labelled.where("dead_knot"), KNOT)
    assert (labelled.mask[KNOT == 0] == CLEAR).all()


BAD = [
    ({}, "", "no labels"),
    ({"masks/a.png": KNOT}, "", "--names 1=rot"),
    ({"masks/a.png": KNOT}, "rot", "not LABEL=KIND"),
    ({"masks/a.png": KNOT * 3}, "1=rot", "a.png: the value 3 has no name"),
    ({"masks/a.png": KNOT.T}, "1=rot", "drawn on 40x80 pixels, not on 80x40"),
    ({"masks/a.jpg": KNOT}, "1=rot", "save it as PNG"),
    ({"masks/b.png": KNOT}, "1=rot", "pictures that are not there, such as b"),
    ({"masks/a.png": KNOT, "classes.txt": "rot\ncrack"}, "", "start it with background"),
    ({"images/a.jpg": WOOD}, "", "rename one"),
    ({"images/a.json": "{"}, "", "a.json: not a LabelMe"),
    ({"images/a.json": labelme(BOX, size=(40, 80))}, "", "drawn on 40x80"),
    ({"images/a.json": labelme(BOX, ("resin", *BOX[1:]))}, "", "labelled both dead_knot and resin"),
    ({"images/a.json": labelme(("röta", *BOX[1:]))}, "", "--names 'röta=KIND'"),
    ({"images/a.json": labelme(("rot", "cuboid", [[1, 1]]))}, "", "redraw"),
    ({"images/a.json": labelme(("rot", "rectangle", [[90, 1], [99, 9]]))}, "", "outside its picture"),
    ({"labels/a.txt": YOLO}, "", "line 1: class '1' has no name"),
    ({"labels/a.txt": "0 30 15 20 10"}, "0=rot", "from 0 to 1"),
    ({"labels/a.txt": "0 0,5 0,5 0,1 0,1"}, "0=rot", "decimal point"),
    ({"labels/a.txt": YOLO, "data.yaml": "nc: 2"}, "", "needs `names:`"),
    ({"boxes.csv": "file,kind\n"}, "", "header row with image, x0"),
    ({"boxes.csv": "image,x0,y0,x1,y1,label\na.png,1,1,9,9,"}, "", "line 2: a label is empty"),
    ({"boxes.csv": "image,x0,y0,x1,y1,label\na.png,1,1,9,9,rot", "more/a.png": WOOD}, "", "the same name"),
    ({"rot/b.png": WOOD, "crack/c.png": WOOD}, "", "one named clear"),
]


@pytest.mark.parametrize(("files", "names", "message"), BAD)
def test_bad_labels_get_their_cause(tmp_path, files, names, message):
    with pytest.raises(InputError, match=message):
        read_labelled(write(tmp_path, {"images/a.png": WOOD} | files), names)[0].read()


def test_patches_take_their_folders_name_and_their_boards(tmp_path):
    files = {"Rot/board1_1.png": WOOD, "Rot/board1_2.png": WOOD, "sound/board1_1.png": WOOD, "sound/IMG_7.png": WOOD}
    pictures = read_labelled(write(tmp_path, files))
    assert sorted((p.board, *p.read().kinds) for p in pictures) == [("IMG_7",), ("board1",), *[("board1", "rot")] * 2]
    assert all(p.read().patch for p in pictures)


def test_a_picture_without_labels_is_not_taken_for_clear_wood(tmp_path, caplog):
    files = {"a.png": WOOD, "a.txt": "", "b.png": WOOD}
    assert [p.path.name for p in read_labelled(write(tmp_path, files))] == ["a.png"]
    assert "b.png" in caplog.text


def test_a_small_shape_lies_on_a_large_one(tmp_path):
    shapes = labelme(("crack", "line", [[25, 15], [35, 15]]), ("rot", "circle", [[30, 15], [30, 27]]))
    labelled = read_labelled(write(tmp_path, {"a.png": WOOD, "a.json": shapes}))[0].read()
    assert labelled.where("crack")[15, 25:36].all()
    assert (labelled.mask != CLEAR).sum() == pytest.approx(np.pi * 12**2, rel=0.05)


@given(st.text("01 .-e\n,na", max_size=40) | st.lists(st.floats(-0.1, 1.1).map(str)).map(lambda n: "0 " + " ".join(n)))
def test_any_yolo_text_is_read_or_refused(tmp_path_factory, text):
    folder = write(tmp_path_factory.mktemp("yolo"), {"a.png": WOOD, "a.txt": text})
    try:
        assert read_labelled(folder, "0=rot,1=crack")[0].read().mask.shape == WOOD.shape[:2]
    except InputError as error:
        assert "a.txt" in str(error)


def test_vsb_keeps_its_values_and_its_boards(shared):
    pictures = read_labelled(shared / "data/vsb/val", "vsb")
    assert len(pictures) == 1066
    assert pictures[0].board == pictures[1].board == "board-01"
    for picture in pictures[:20]:
        mask = cv2.imread(str(shared / f"data/vsb/val/masks/{picture.path.stem}.png"), cv2.IMREAD_GRAYSCALE)
        labelled = picture.read()
        assert np.array_equal(labelled.mask, mask)
        assert np.array_equal(labelled.unsure("pith"), mask == 7)


def test_what_oulu_leaves_unlabelled_is_unknown(shared):
    pictures = read_labelled(shared / "data/oulu")
    labelled = pictures[0].read()
    assert len(pictures) == 39
    assert labelled.mask[0, 0] == UNKNOWN
    assert labelled.mask[20, 20] == CLEAR
