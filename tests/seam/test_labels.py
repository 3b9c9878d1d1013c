import json

import cv2
import numpy as np
import pytest

from weldcrawler.errors import InputError
from weldcrawler.seam.labels import find_samples, train_and_val

CORNERS = [[10, 20], [70, 20], [70, 40], [10, 40]]
MASK = np.pad(np.full((20, 60), 255, np.uint8), ((20, 20), (10, 10)))
FLAT = [x for corner in CORNERS for x in corner]
YOLO = "0 " + " ".join(f"{x / 80} {y / 60}" for x, y in CORNERS)
PHOTO = np.zeros((60, 80, 3), np.uint8)


def labelme(width=80, kind="polygon", points=CORNERS):
    shapes = [{"label": "weld", "points": points, "shape_type": kind}]
    return {"shapes": shapes, "imageWidth": width, "imageHeight": 60}


def coco(name="a.jpg", width=80, outline=(FLAT,)):
    images = [{"id": 7, "file_name": name, "width": width, "height": 60}]
    return {"images": images, "annotations": [{"image_id": 7, "segmentation": outline}]}


def write(root, files):
    for name, content in files.items():
        (path := root / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, np.ndarray):
            cv2.imwrite(str(path), content)
        else:
            path.write_text(content if isinstance(content, str) else json.dumps(content))
    return root


@pytest.mark.parametrize(
    "files",
    [
        {"images/a.jpg": PHOTO, "masks/a.png": MASK},
        {"Train/Images/A.JPG": PHOTO, "Train/Masks/a.PNG": MASK // 255},
        {
            "JPEGImages/a.jpg": PHOTO,
            "SegmentationClass/a.png": np.dstack([MASK * 0, MASK * 0, MASK // 2]),
        },
        {"a.jpg": PHOTO, "a.json": labelme(), "._a.jpg": "macOS litter"},
        {"a.jpg": PHOTO, "a.json": "\ufeff" + json.dumps(labelme(80, "rectangle", CORNERS[::2]))},
        {"train/a.jpg": PHOTO, "train/_annotations.coco.json": coco()},
        {"images/a.jpg": PHOTO, "annotations/all.json": coco("C:\\photos\\A.jpg")},
        {"images/train/a.jpg": PHOTO, "labels/train/a.txt": YOLO, "labels/classes.txt": "weld"},
        {"a.jpg": PHOTO, "a.txt": f"\ufeff\r\n{YOLO}\r\n\r\n", "README.txt": "hello"},
        {"a.jpg": PHOTO, "a.txt": YOLO.replace(".", ",")},
        {"a.jpg": PHOTO, "a.txt": YOLO.replace(" ", ", ")},
    ],
)
def test_every_format_gives_the_same_mask(tmp_path, files):
    (sample,) = find_samples(write(tmp_path, files))
    mask = sample.load()[1]  # a polygon takes in the pixels that its outline touches
    assert (mask >= MASK).all()
    assert (mask <= cv2.dilate(MASK, None)).all()


@pytest.mark.parametrize(
    ("files", "named", "cause"),
    [
        ({"masks/a.png": MASK[:50]}, "a.png", "80x50"),
        ({"a.json": labelme(width=99)}, "a.json", "99x60"),
        ({"a.json": labelme(kind="line")}, "a.json", "polygons"),
        ({"a.json": labelme(points=[[0, 0], [500, 0], [9, 9]])}, "a.json", "outside"),
        ({"a.json": {"shapes": []}}, "a.json", "imageHeight"),
        ({"a.json": '{"shapes": ['}, "a.json", "JSON"),
        ({"a.json": "[" * 100_000}, "a.json", "JSON"),
        ({"a.json": labelme(), "b.json": labelme()}, "b.json", "no photo"),
        ({"c.json": coco(width=99)}, "c.json", "99x60"),
        ({"c.json": coco("b.jpg")}, "c.json", "b.jpg"),
        ({"c.json": coco(outline=[])}, "c.json", "boxes"),
        ({"a.txt": "0 0.5 0.5 0.2 0.2"}, "a.txt", "boxes"),
        ({"a.txt": "0 0.5 0.5 nan 0.2 0.1 0.1"}, "a.txt", "outside"),
        ({}, "a.jpg", "no label"),
    ],
)
def test_a_label_that_does_not_fit_is_named(tmp_path, files, named, cause):
    with pytest.raises(InputError, match=f"{named}: .*{cause}"):
        [sample.load() for sample in find_samples(write(tmp_path, {"a.jpg": PHOTO, **files}))]


def test_an_empty_label_means_no_weld_and_a_fifth_is_held_out(tmp_path):
    files = {
        f"{n}{suffix}": content
        for n in range(10)
        for suffix, content in ((".jpg", PHOTO), (".txt", ""))
    }
    train, val = train_and_val(write(tmp_path, files))
    assert (len(train), len(val), len({s.image for s in train + val})) == (8, 2, 10)
    assert not val[0].load()[1].any()
