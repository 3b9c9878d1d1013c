"""Data sets in the folders and lists that labelling tools and people make."""

import io
import json

import numpy as np
import pytest

from datasets.test_seam_labels import PHOTO, RUNS, labelme, write
from weldcrawler.cli import main
from weldcrawler.core.errors import InputError
from weldcrawler.datasets.box_labels import read_boxes
from weldcrawler.datasets.samples import split_train_val

BOX = "0 0.5 0.5 0.75 0.3333333"
CORNERS = [10, 20, 70, 40]
NAMES = "names: [porosity]\n"
VOC = (
    "<annotation>{}<object><name>porosity</name><bndbox><xmin>10</xmin><ymin>20</ymin>"
    "<xmax>70</xmax><ymax>40</ymax></bndbox></object></annotation>"
)


def yolo(images="images", labels="labels", names="abcd"):
    files = {f"{images}/{name}.jpg": PHOTO for name in names}
    return files | {f"{labels}/{name}.txt": BOX for name in names}


def lists(line, train="train.txt", val="val.txt"):
    return {train: "".join(map(line.format, "abc")), val: line.format("d")}


def coco(names):
    return {
        "images": [{"id": n, "file_name": f"{n}.jpg", "width": 80, "height": 60} for n in names],
        "annotations": [
            {"image_id": n, "category_id": 1, "segmentation": {"size": [60, 80], "counts": RUNS}}
            for n in names
        ],
        "categories": [{"id": 1, "name": "porosity"}],
    }


def described(train, val, more=""):
    return {"data.yaml": f"{NAMES}train: {train}\nval: {val}\n{more}"}


PHOTOS = {f"images/{name}.jpg": PHOTO for name in "abcd"}
LAYOUTS = {
    "Ultralytics lists": yolo() | lists("./images/{}.jpg\n") | described("train.txt", "val.txt"),
    "lists of any name": yolo()
    | lists('"D:\\My welds\\images\\{}.JPG" \r\n', "lists/learn.txt", "lists/check.txt")
    | described("lists/learn.txt", "[lists/check.txt]", "path: /home/ana/welds"),
    "autosplit": yolo()
    | lists("./images/{}.jpg\n", "autosplit_train.txt", "autosplit_val.txt")
    | {"classes.txt": "porosity"},
    "folders of any name": yolo("images/may", "labels/may", "ab")
    | yolo("images/june", "labels/june", "c")
    | yolo("images/july", "labels/july", "d")
    | described("[images/may, images/june]", "images/july", "path: ../datasets/welds"),
    "Roboflow": yolo("train/images", "train/labels", "abc")
    | yolo("valid/images", "valid/labels", "d")
    | described("../train/images", "../valid/images", "test: ../test/images")
    | {"README.roboflow.txt": "Exported", "test/images/e.jpg": PHOTO},
    "CVAT": yolo("obj_train_data", "obj_train_data", "abc")
    | yolo("obj_Validation_data", "obj_Validation_data", "d")
    | {"train.txt": "".join(f"data/obj_train_data/{name}.jpg\n" for name in "abc")}
    | {"Validation.txt": "data/obj_Validation_data/d.jpg", "obj.names": "porosity"}
    | {"obj.data": "classes = 1\ntrain = data/train.txt\nnames = data/obj.names\n"},
    "Darknet": yolo("obj", "obj")
    | lists("data/obj/{}.jpg\n", val="test.txt")
    | {"obj.names": "porosity", "obj.data": "train = data/train.txt\nvalid  = data/test.txt\n"},
    "a photo in no list": yolo(names="abcde")
    | lists("images/{}.jpg\n")
    | described("train.txt", "val.txt"),
    "a photo in both lists": yolo()
    | {"val.txt": "images/d.jpg"}
    | described("images", "val.txt")
    | {"runs/detect/train/val_batch0_pred.jpg": PHOTO, "runs/detect/train/args.yaml": "a: 1"},
    "COCO files": PHOTOS
    | {"annotations/instances_train2017.json": coco("abc"), "annotations/val.json": coco("d")},
    "VOC with no size": PHOTOS
    | {f"xml/{n}.xml": VOC.format("<size><width>0</width><height>0</height></size>") for n in "ab"}
    | {f"xml/{n}.xml": VOC.format("") for n in "cd"}
    | lists("{}\n", "ImageSets/Main/train.txt", "ImageSets/Main/val.txt")
    | {"ImageSets/Main/trainval.txt": "a\nb\nc\nd"},
    "LabelMe by imagePath": PHOTOS
    | {
        f"json/{number}.json": labelme() | {"imagePath": f"..\\images\\{name}.jpg"}
        for number, name in enumerate("abcd")
    }
    | {"Visualization/a.jpg": PHOTO, "json/0_json/img.png": PHOTO, "val.txt": "d.jpg"},
}


def read(root, files):
    return read_boxes(write(root, files), {".jpg", ".png"})


def boxes(data, sample):
    return data.boxes(sample, (60, 80), data.classes)[:, :4]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_gives_the_same_split_and_boxes(tmp_path, layout):
    data = read(tmp_path, LAYOUTS[layout])
    train, val = split_train_val(data.samples)
    assert [sorted(s.image.stem for s in side) for side in (train, val)] == [[*"abc"], ["d"]]
    assert val[0].split == "val"
    for sample in train + val:
        assert boxes(data, sample) == pytest.approx(np.array([CORNERS]), abs=0.01)


def test_namesakes_are_listed_by_their_folders(tmp_path):
    files = yolo("images/x", "labels/x", "a") | yolo("images/y", "labels/y", "a")
    files |= {"train.txt": "/old/images/y/a.jpg", "val.txt": "/old/images/x/a.jpg"}
    data = read(tmp_path, files | {"classes.txt": "porosity"})
    assert [sample.split for sample in data.samples] == ["val", "train"]
    with pytest.raises(InputError, match=r"val.txt: a.jpg could be"):
        read(tmp_path, {"val.txt": "a.jpg"})
    with pytest.raises(InputError, match=r"val.txt: none of its photos"):
        read(tmp_path, {"val.txt": "z.jpg"})


def test_evaluate_scores_the_list_and_says_what_it_assumed(crawler, tmp_path):
    files = yolo() | {"images/e.jpg": PHOTO, "classes.txt": "porosity"}
    files |= {"train.txt": "a\nb\nc", "test.txt": "d\ne\ngone"}
    status, (result,), said = crawler("evaluate", "surface", write(tmp_path / "set", files))
    assert (status, result["split"], result["images"]) == (0, "test", 2)
    assert result["classes"]["porosity"]["labels"] == 1
    assert "1 of 5 images had no label file" in said
    assert "missing: 1, such as gone" in result["notes"][0]


def test_evaluate_says_when_it_has_only_training_images(crawler, tmp_path):
    files = yolo() | {"classes.txt": "porosity", "train.txt": "a\nb\nc\nd", "val.txt": ""}
    _, (result,), said = crawler("evaluate", "surface", write(tmp_path / "set", files))
    assert (result["split"], result["images"]) == ("all", 4)
    assert "its training images are scored" in said


def test_a_class_name_that_the_locale_cannot_spell_is_printed(tmp_path, monkeypatch):
    files = yolo() | {"classes.txt": "porosity\n孔", "labels/a.txt": "1" + BOX[1:]}
    printed = io.TextIOWrapper(io.BytesIO(), "ascii")
    monkeypatch.setattr("sys.stdout", printed)
    root = write(tmp_path / "set", files)
    assert main(["evaluate", "surface", str(root), "--out", str(tmp_path)]) == 0
    assert rb"\u5b54" in printed.buffer.getvalue()


def test_a_val_that_repeats_train_is_no_val(tmp_path):
    data = read(tmp_path, yolo() | described("images", "images"))
    assert [len(side) for side in split_train_val(data.samples)] == [3, 1]
    assert "repeats" in data.samples.notes[0]


@pytest.mark.parametrize(
    "files",
    [
        yolo("images/train", "labels/train") | {"images/val/e.jpg": PHOTO},
        {"d.jpg": PHOTO, "d.json": labelme(), "e.jpg": PHOTO},
    ],
    ids=["a split with no labels at all", "LabelMe"],
)
def test_lost_labels_are_not_taken_for_backgrounds(tmp_path, files):
    with pytest.raises(InputError, match=r"e.jpg: has no label"):
        read(tmp_path, files | {"classes.txt": "porosity"})


def test_merged_exports_keep_their_own_class_numbers(tmp_path):
    files = yolo("x/images", "x/labels", "a") | yolo("y/images", "y/labels", "a")
    files |= {"x/data.yaml": NAMES, "y/data.yaml": json.dumps({"names": ["crack", "porosity"]})}
    data = read(tmp_path, files)
    found = [data.boxes(sample, (60, 80), ["crack", "porosity"])[0, 6] for sample in data.samples]
    assert found == [1, 0]


def test_labelme_files_point_out_of_their_folder(tmp_path):
    write(tmp_path, {"photos/a.jpg": PHOTO})
    data = read(tmp_path / "json", {"a.json": labelme() | {"imagePath": "../photos/a.jpg"}})
    assert [sample.image for sample in data.samples] == [tmp_path / "photos/a.jpg"]
