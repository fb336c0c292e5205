"""Labels as labelling tools, detectors, editors and spreadsheets write them."""

import base64
import io
import json
import logging
import unicodedata

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image

from edge.cli import main
from edge.errors import InputError
from edge.labels.folders import read_labelled
from edge.labels.labelled import CLEAR, UNKNOWN
from tests.labels.test_folders import BOX, KNOT, POLYGON, WOOD, YOLO, labelme, write

RUNS = [810, *[10, 30] * 19, 10, 1620]
PACKED_RUNS = "Zi0:n00000000000000000000000000000000000000fa1"  # as pycocotools packs them
CLASSES = "names: [rot, dead_knot]"
CORNERS = "<xmin>21</xmin><ymin>11</ymin><xmax>40</xmax><ymax>20</ymax>"


def coco(name="a.png", size=(80, 40), **note):
    return json.dumps(
        {
            "images": [{"id": 4, "file_name": name, "width": size[0], "height": size[1]}],
            "annotations": [{"id": 0, "image_id": 4, "category_id": 7, "bbox": [20, 10, 20, 10], **note}],
            "categories": [{"id": 0, "name": "Wood defects 2"}, {"id": 7, "name": "dead_knot"}],
        }
    )


def voc(inside=f"<bndbox>{CORNERS}</bndbox>", head="<filename>old name.jpg</filename>"):
    thing = f"<object><name>dead_knot</name>{inside}</object>"
    return f'<?xml version="1.0" encoding="utf-8"?>\n<annotation verified="yes">{head}{thing}</annotation>'


def png(image, **options):
    image.save(file := io.BytesIO(), "PNG", **options)
    return file.getvalue()


def upside_down(pixels):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 3
    return png(Image.fromarray(pixels[::-1, ::-1].copy()), exif=exif)


def painted(colour, ground=(0, 0, 0)):
    return np.uint8([ground, colour])[KNOT]


def indexed(indices, *colours):
    image = Image.fromarray(indices)
    image.putpalette(np.uint8(colours).tobytes())
    return image


def labelme_mask():
    mask = base64.b64encode(png(Image.fromarray(KNOT[5:25, 15:45]))).decode()
    shape = {"label": "dead_knot", "shape_type": "mask", "points": [[15, 5], [44, 24]], "mask": mask}
    return json.dumps({"shapes": [shape]})


SAME_KNOT = {
    "yaml-by-another-name": ({"labels/a.txt": YOLO, "wood.yaml": "names: [Live_Knot, Dead_Knot]"}, "vsb"),
    "names-over-yaml": ({"labels/a.txt": YOLO, "data.yaml": "names: [kvist, torrkvist]"}, "0=rot,1=dead_knot"),
    "white-masks": ({"masks/a.png": painted((255, 255, 255))}, "#ffffff=dead_knot"),
    "blue masks": ({"masks/a.png": painted((0, 0, 255))}, "#0000ff=dead_knot"),
    "turned": ({"images/a.png": upside_down(WOOD), "masks/a.png": upside_down(KNOT * 2)}, "vsb"),
    "masks-in-labels": ({"labels/a.png": KNOT * 2}, "vsb"),
    "labelme-masks": ({"images/a.json": labelme_mask()}, ""),
    "labelme oriented": ({"images/a.json": labelme(("dead_knot", "oriented_rectangle", POLYGON[2]))}, ""),
    "coco": ({"_annotations.coco.json": coco(segmentation=[])}, ""),
    "voc": ({"images/a.xml": voc()}, ""),
    "coco polygon": (
        {"annotations/all.json": coco("C:\\wood\\A.PNG", segmentation=[np.ravel(POLYGON[2]).tolist()])},
        "",
    ),
    "coco runs": ({"c.json": coco(bbox=[], iscrowd=1, segmentation={"size": [40, 80], "counts": RUNS})}, ""),
    "coco packed": ({"c.json": coco(bbox=[], segmentation={"size": [40, 80], "counts": PACKED_RUNS})}, ""),
    "coco numbers as text": ({"c.json": coco(image_id="4", bbox=["20.0", "10", 20, 10])}, ""),
    "voc apart": ({"Annotations/a.xml": "\ufeff" + voc(head="<size><width>0</width><height>0</height></size>")}, ""),
    "voc by its filename": ({"xml/1.xml": voc(head="<filename>a.png</filename>")}, ""),
    "yolo in any folder": ({"obj/a.png.txt": YOLO, "obj.names": "rot\ndead_knot\n\n"}, ""),
    "yolo by numpy": ({"labels/a.txt": "1.000e+00 3.75e-01 3.75e-01 .25 .25", "config/x.yml": CLASSES}, ""),
    "numbered classes": ({"labels/a.txt": YOLO, "classes.txt": "1: dead_knot\n0: rot", "args.yaml": "name: x"}, ""),
    "classes named by digits": ({"labels/a.txt": YOLO, "data.yaml": "names: ['1', '2']"}, "1=rot,2=dead_knot"),
    "masks beside a list for boxes": ({"masks/a.png": KNOT * 2, "data.yaml": CLASSES}, "vsb"),
    "own list over vsb": ({"masks/a.png": KNOT, "classes.txt": "background\ndead_knot"}, "vsb"),
    "own word over vsb": ({"masks/a.png": KNOT}, "01=dead_knot,vsb"),
    "palette by colour": ({"masks/a.png": indexed(1 - KNOT, (255, 0, 0), (0, 0, 0))}, "#ff0000=dead_knot"),
    "palette of greys": ({"masks/a.png": indexed(KNOT, (0, 0, 0), (9, 9, 9))}, "9=dead_knot"),
    "one bit as white": ({"masks/a.png": KNOT > 0}, "255=dead_knot"),
    "one bit as 1": ({"masks/a.png": KNOT > 0}, "1=dead_knot"),
    "16 bits": ({"masks/a.png": KNOT.astype(np.uint16) * 300}, "300=dead_knot"),
    "black on white": ({"masks/a.png": 255 - KNOT * 255}, "0=dead_knot,255=clear"),
    "a layer": ({"masks/a.png": painted((255, 0, 0, 128), (255, 0, 0, 0))}, "#ff0000=dead_knot"),
    "a black layer": ({"masks/dead_knot/a.png": painted((0, 0, 0, 255), (0, 0, 0, 0))}, ""),
    "counted defects": ({"masks/dead_knot/a.png": KNOT * np.uint8(1 + np.arange(80) // 10)}, ""),
    "by its ending": ({"images/a_gt.gif": KNOT * 255}, "255=dead_knot"),
    "cvat masks": (
        {
            "SegmentationClass/a.png": painted((250, 50, 83)),
            "SegmentationObject/a.png": painted((128, 0, 0)),
            "labelmap.txt": "# label:color_rgb:parts:actions\nbackground:0,0,0::\ndead_knot:250,50,83::\n",
        },
        "",
    ),
    "roboflow masks": (
        {"images/a_mask.png": KNOT, "_classes.csv": "Pixel Value, Class\n0, background\n1, dead_knot"},
        "",
    ),
    "tensorflow csv": (
        {"x.csv": "filename,width,height,class,xmin,ymin,xmax,ymax\na.png,80,40,dead_knot,20,10,40,20"},
        "",
    ),
    "decimal commas": ({"x.csv": "image;x0;y0;x1;y1;label\na;20,0;10,2;40;19,75;dead_knot", "log.csv": "a,b"}, ""),
    "sidecars": ({"masks/a.png": KNOT * 2, "images/a.json": '{"gain": 2}', "images/a.heic": "x"}, "vsb"),
}


def only(folder, files, names="", form=None):
    (picture,) = read_labelled(write(folder, {"images/a.png": WOOD} | files), names, form)
    return picture.read()


@pytest.mark.parametrize(("files", "names"), SAME_KNOT.values(), ids=SAME_KNOT)
def test_each_gives_the_same_knot(tmp_path, files, names):
    labelled = only(tmp_path, files, names)
    assert np.array_equal(labelled.where("dead_knot"), KNOT)
    assert (labelled.mask[KNOT == 0] == CLEAR).all()


DEEP = 100_000
REFUSED = {
    "predicted": ({"labels/a.txt": f"{YOLO} 0.87", "data.yaml": CLASSES}, "", "line 1: .*a confidence.*extra columns"),
    "tracked": ({"labels/a.txt": f"{YOLO} 0.87 1", "data.yaml": CLASSES}, "", "a confidence and a track id"),
    "tracked polygon": ({"labels/a.txt": "1 0.1 0.1 0.5 0.1 0.5 0.5 0.9 12"}, "1=rot", "a track id"),
    "vsb's numbers for yolo": ({"labels/a.txt": YOLO}, "vsb", "class '1' has no name"),
    "a masks' list for yolo": ({"labels/a.txt": "0 .5 .5 .1 .1", "labels.txt": "_background_\nrot"}, "", "for masks"),
    "two lists": ({"labels/a.txt": YOLO, "data.yaml": CLASSES, "classes.txt": "rot\ncrack"}, "", "class 1 is"),
    "a gap in a list": ({"labels/a.txt": YOLO, "classes.txt": "rot\n\ncrack"}, "", "an empty line"),
    "two words": ({"masks/a.png": KNOT}, "1=rot,1=crack", "1 is both rot and crack"),
    "semicolons": ({"masks/a.png": KNOT}, "1=rot;2=crack", "not LABEL=KIND"),
    "white unnamed": ({"masks/a.png": KNOT * 255}, "1=rot", "255=KIND"),
    "blue unnamed": ({"masks/a.png": painted((0, 0, 255))}, "1=rot", "#0000ff has no name"),
    "black layer": ({"masks/a.png": painted((0, 0, 0, 255), (0, 0, 0, 0))}, "1=rot", "0=KIND"),
    "index or colour": ({"masks/a.png": indexed(KNOT, (0, 0, 0), (255, 0, 0))}, "vsb", "they disagree"),
    "deep colours": ({"masks/a.png": cv2.imencode(".png", np.uint16(painted((1, 1, 1))))[1].tobytes()}, "1=rot", "16"),
    "two forms": ({"images/a.xml": voc(), "c.json": coco()}, "", "--labels coco or --labels voc"),
    "two files": ({"b.json": coco(), "c.json": coco()}, "", "both .*b.json and .*c.json; keep one"),
    "a note beside masks": ({"masks/a.png": KNOT, "images/a.txt": "Monday"}, "1=rot", "give --labels masks"),
    "another tool": ({"annotations.xml": "<annotations><image/></annotations>"}, "", "annotations.xml: .*export"),
    "resized coco": ({"c.json": coco(size=(160, 80))}, "", "drawn on 160x80"),
    "resized csv": ({"x.csv": "file,width,height,class,xmin,ymin,xmax,ymax\na,160,80,rot,2,1,9,9"}, "", "on 160x80"),
    "unturned voc": ({"a.xml": voc(head="<size><width>40</width><height>80</height></size>")}, "", "EXIF"),
    "shares": ({"c.json": coco(bbox=[0.2, 0.2, 0.5, 0.5])}, "", "give them in pixels"),
    "thousands": ({"x.csv": "image;x0;y0;x1;y1;label\na;1;1;1,234;9;rot"}, "", "line 2: .*decimal point"),
    "no category": ({"c.json": coco(category_id=1)}, "", "annotation 1: .*no category"),
    "no image": ({"c.json": coco(image_id=1)}, "", "annotation 1: .*no image"),
    "other pictures": ({"c.json": coco("b.png")}, "", "not there, such as b.png"),
    "short runs": ({"c.json": coco(segmentation={"size": [40, 80], "counts": RUNS[:-1]})}, "", "do not fill"),
    "huge runs": ({"c.json": coco(segmentation={"size": [10**5] * 2, "counts": [0, 10**10]})}, "", "drawn on"),
    "cut coco": ({"c.json": coco()[:-30]}, "", "c.json: not a COCO file"),
    "cut voc": ({"a.xml": voc()[:-30]}, "", "a.xml: not a Pascal VOC file"),
    "no box": ({"a.xml": voc("")}, "", "<bndbox/xmin> needs a number"),
    "a flag": ({"a.json": '{"shapes": [], "flags": {"rot": true}}'}, "", "draw round it"),
    "entities": ({"a.xml": '<!DOCTYPE a [<!ENTITY b "c">]><annotation>&b;</annotation>'}, "", "entities"),
    "deep voc": ({"a.xml": voc("<a>" * DEEP + "</a>" * DEEP)}, "", "nested too deeply"),
    "deep coco": ({"c.json": '{"images": [], "annotations": [], "x":' + "[" * DEEP}, "", "nested too deeply"),
    "deep labelme": ({"a.json": '{"shapes":' + "[" * DEEP}, "", "nested too deeply"),
    "deep yaml": ({"labels/a.txt": YOLO, "data.yaml": "names:\n" + "- " * DEEP}, "", "nested too deeply"),
}


@pytest.mark.parametrize(("files", "names", "message"), REFUSED.values(), ids=REFUSED)
def test_each_is_refused_with_its_cause(tmp_path, files, names, message):
    with pytest.raises(InputError, match=message):
        only(tmp_path, files, names)


@pytest.mark.parametrize(
    ("name", "text"),
    [("a.xml", voc("@")), ("a.json", labelme(("@", *BOX[1:]))), ("c.json", coco(segmentation="@"))],
    ids=["voc", "labelme", "coco"],
)
def test_shapes_past_the_limit_of_size_are_refused(tmp_path, name, text):
    with pytest.raises(InputError, match="limit of 10 MB"):
        only(tmp_path, {name: text.replace("@", " " * 10**7)})


def test_vsb_as_published(tmp_path):
    colours = np.uint8([(0, 0, 0), (0, 255, 0), (255, 0, 0), (255, 175, 0), (255, 0, 100), (255, 0, 255), (0, 0, 255)])
    mask = np.uint8(KNOT * (np.arange(80) % 7))
    files = {"Images1/100.bmp": WOOD, "Semantic Maps/100_segm.bmp": colours[mask], "Boxes/100_anno.txt": "Crack\t0,1"}
    (picture,) = read_labelled(write(tmp_path, files), "vsb")
    assert np.array_equal(picture.read().mask, mask)


def test_a_point_leaves_the_wood_round_it_unknown_and_the_other_labels_whole(tmp_path, caplog):
    labelled = only(tmp_path, {"a.json": labelme(BOX, ("pith", "point", [[40, 15]]))})
    assert np.array_equal(labelled.where("dead_knot"), KNOT) and labelled.mask[15, 43] == UNKNOWN
    assert "a point gives a defect no size" in caplog.text


@pytest.mark.parametrize(
    "files",
    [
        {"c.json": coco(bbox=[10, 18, 40, 4], attributes={"occluded": False, "rotation": 30})},
        {"a.xml": voc("<robndbox><cx>30</cx><cy>20</cy><w>40</w><h>4</h><angle>0.5236</angle></robndbox>")},
    ],
)
def test_a_turned_box_turns_clockwise(tmp_path, files):
    knot = only(tmp_path, files).where("dead_knot")
    assert knot[28, 44] and knot[12, 16] and not knot[12, 44] and not knot[20, 46]


def test_masks_of_nothing_but_doubt_are_read_once_the_user_says_so(tmp_path):
    assert np.array_equal(only(tmp_path, {"masks/a.png": KNOT * 255}, "1=rot,255=ignore").mask, KNOT * UNKNOWN)


def test_what_voc_calls_difficult_is_ignored(tmp_path):
    labelled = only(tmp_path, {"a.xml": voc(f"<difficult>1</difficult><bndbox>{CORNERS}</bndbox>")})
    assert np.array_equal(labelled.mask, KNOT * UNKNOWN)


def kinds_by_folder(folder):
    return {picture.path.relative_to(folder).parts[-2]: picture.read().kinds for picture in read_labelled(folder)}


def test_each_batch_keeps_its_own_list_of_classes(tmp_path):
    files = {f"{batch}/{name}": what for batch in "ab" for name, what in {"1.png": WOOD, "1.txt": YOLO}.items()}
    write(tmp_path, files | {"a/classes.txt": "rot\ncrack", "b/classes.txt": "crack\nrot"})
    assert kinds_by_folder(tmp_path) == {"a": {"crack"}, "b": {"rot"}}
    (tmp_path / "b/classes.txt").unlink()
    with pytest.raises(InputError, match="class '1' has no name"):
        read_labelled(tmp_path)


def test_a_split_takes_the_list_above_it_only_if_that_names_it(tmp_path):
    write(tmp_path, {"data.yaml": f"val: ../valid/images\n{CLASSES}"})
    assert only(tmp_path / "valid", {"labels/a.txt": YOLO}).kinds == {"dead_knot"}
    with pytest.raises(InputError, match="has no name"):
        only(tmp_path / "other", {"labels/a.txt": YOLO})


def test_coco_files_tell_apart_pictures_of_one_name(tmp_path):
    files = {"images/train/a.png": WOOD, "annotations/instances_train.json": coco()}
    files |= {"images/val/a.png": WOOD, "annotations/instances_val.json": coco().replace("dead_knot", "rot")}
    assert kinds_by_folder(write(tmp_path, files)) == {"train": {"dead_knot"}, "val": {"rot"}}


def test_linked_folders_and_a_macs_names_are_followed(tmp_path):
    write(tmp_path, {unicodedata.normalize("NFD", "store/bräda.png"): WOOD, "set/c.json": coco("bräda.png")})
    (tmp_path / "set/images").symlink_to(tmp_path / "store")
    (tmp_path / "set/loop").symlink_to(tmp_path / "set")
    assert kinds_by_folder(tmp_path / "set") == {"images": {"dead_knot"}}


def test_it_says_what_it_read_and_what_it_left(tmp_path, caplog):
    caplog.set_level(logging.INFO)
    files = {"a.png": WOOD, "a.xml": voc(), "b.png": WOOD, "c.json": coco("b.png"), "d.HEIC": "x", "gone.xml": voc()}
    assert len(read_labelled(write(tmp_path, files | {"e.json": "[]"}), "dry_knott=dead_knot")) == 2
    for words in ("1 pictures, labelled by COCO", "by Pascal VOC", "d.HEIC", "gone.xml", "e.json", "dry_knott"):
        assert words in caplog.text


def test_the_user_chooses_between_two_forms(tmp_path):
    files = {"a.xml": voc(), "masks/a.png": KNOT}
    assert only(tmp_path, files, "1=rot", "voc").kinds == {"dead_knot"}
    assert only(tmp_path, files, "1=rot", "masks").kinds == {"rot"}


def test_no_names_option_is_dropped(tmp_path, capsys):
    write(tmp_path, {"a.png": WOOD, "a_mask.png": KNOT})
    assert (
        main(["teach", str(tmp_path), f"--out={tmp_path}/x", "--mm-per-px=1", "--names=1=rot", "--names=1=pith"]) == 2
    )
    assert "1 is both rot and pith" in capsys.readouterr().err


_JSON = st.recursive(
    st.none() | st.integers(-5, 3200) | st.floats(allow_nan=False, allow_infinity=False) | st.text("0aZ:o", max_size=9),
    lambda inner: st.lists(inner, max_size=8) | st.fixed_dictionaries({"size": st.just([40, 80]), "counts": inner}),
    max_leaves=12,
)


@given(st.dictionaries(st.sampled_from(["bbox", "segmentation", "attributes"]), _JSON, min_size=1))
def test_any_coco_annotation_is_read_or_refused(tmp_path_factory, note):
    try:
        assert only(tmp_path_factory.getbasetemp() / "coco", {"c.json": coco(**note)}).mask.shape == KNOT.shape
    except InputError as error:
        assert "c.json" in str(error)
