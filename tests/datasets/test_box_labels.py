import json

import numpy as np
import pytest

from inspection.scenes import write_set
from weldcrawler.core.errors import InputError
from weldcrawler.datasets.box_labels import read_boxes
from weldcrawler.datasets.samples import split_train_val

CLASSES = ["good", "guBao"]
BOXES = [("guBao", 10, 20, 30, 50), ("good", 0, 0, 100, 40)]
EXPECTED = np.array([[10, 20, 30, 50, 20, 35, 1], [0, 0, 100, 40, 50, 20, 0]])
FILES = {
    "yolo": "labels/a.txt",
    "coco": "coco.json",
    "voc": "labels/a.xml",
    "labelme": "labels/a.json",
}


def written(root, form, names="ab"):
    blank = np.zeros((80, 100), np.uint8)
    images = {name: (blank, BOXES if name == "a" else []) for name in names}
    return write_set(root, form, images, CLASSES)


def read(root):
    data = read_boxes(root, {".png"})
    return data.classes, [data.boxes(s, (80, 100), data.classes) for s in data.samples]


@pytest.mark.parametrize("form", FILES)
def test_each_format_gives_the_same_boxes_however_it_was_saved(tmp_path, form):
    file = written(tmp_path, form) / FILES[form]
    clean = file.read_text()
    for content in (
        clean.encode(),
        (clean + "\n\n").replace("\n", "\r\n").encode("utf-8-sig"),
        clean.encode("utf-16"),
    ):
        file.write_bytes(content)
        classes, (first, second) = read(tmp_path)
        assert (classes, len(second)) == (CLASSES, 0)
        assert first == pytest.approx(EXPECTED, abs=1e-4)


def test_spellings_of_one_class_are_one_class(tmp_path):
    file = written(tmp_path, "voc") / FILES["voc"]
    file.write_text(file.read_text().replace(">good<", "> GuBao <"))
    assert read(tmp_path)[0] == ["guBao"]


def test_a_polygon_gives_its_box_and_its_centroid(tmp_path):
    (written(tmp_path, "yolo") / FILES["yolo"]).write_text("1 0 0 0.6 0 0 0.75")
    assert read(tmp_path)[1][0][0] == pytest.approx([0, 0, 60, 60, 20, 20, 1])


@pytest.mark.parametrize(
    ("form", "old", "new", "cause"),
    [
        ("yolo", "1 0.2", "2 0.2", "class 2 is not one of the 2"),
        ("yolo", "1 0.2", "1 20", "outside the image"),
        ("yolo", "1 0.2", "1 nan", "not a number"),
        ("yolo", " 0.375", " 0.375 0.9", "is not `class x y width height`"),
        ("yolo", " 0.375", " -0.375", "negative size"),
        ("coco", '"category_id": 6', '"category_id": 9', "category 9 is not listed"),
        ("coco", '"bbox"', '"box"', "'bbox' is missing"),
        ("voc", "<width>100", "<width>50", "it is for 50x80 pixels"),
        ("voc", "</annotation>", "", "not valid XML"),
        ("voc", "<annotation>", '<!DOCTYPE a [<!ENTITY b "c">]><annotation>', "Entities"),
        ("labelme", "rectangle", "point", "a point has no area"),
    ],
)
def test_a_bad_label_is_named_with_its_cause(tmp_path, form, old, new, cause):
    file = written(tmp_path, form) / FILES[form]
    file.write_text(file.read_text().replace(old, new))
    with pytest.raises(InputError, match=cause) as refusal:
        read(tmp_path)
    assert refusal.value.source == str(file)


def test_yolo_classes_must_be_named(tmp_path):
    (written(tmp_path, "yolo") / "data.yaml").write_text(json.dumps({"names": {0: "a", 2: "b"}}))
    with pytest.raises(InputError, match="none left out"):
        read(tmp_path)
    (tmp_path / "data.yaml").unlink()
    with pytest.raises(InputError, match="need class names"):
        read(tmp_path)
    (tmp_path / "labels/classes.txt").write_text("x\r\ny\r\n\r\n")
    assert read(tmp_path)[0] == ["x", "y"]


def test_a_group_is_held_out_whole_and_voc_lists_set_the_split(tmp_path):
    def split():
        sides = split_train_val(read_boxes(tmp_path, {".png"}).samples)
        return ["".join(sample.image.stem for sample in side) for side in sides]

    written(tmp_path, "voc", "abcdef")
    rows = "".join(f"{name};clip{number // 3}\r\n" for number, name in enumerate("abcdef"))
    (tmp_path / "groups.csv").write_text(f"Image;Group\r\n;\r\n{rows}", "utf-8-sig")
    assert sorted(split()) == ["abc", "def"]
    (tmp_path / "ImageSets/Main").mkdir(parents=True)
    (tmp_path / "ImageSets/Main/val.txt").write_text("b\ne\n")
    assert split() == ["acdf", "be"]
