import base64
import json

import cv2
import numpy as np
import pytest
from PIL import Image
from pycocotools import mask as rle

from walls import photo
from weldcrawler.core.errors import InputError
from weldcrawler.datasets.seam_labels import find_samples, train_and_val
from weldcrawler.datasets.seam_scores import SeamEvaluation

CORNERS = [[10, 20], [70, 20], [70, 40], [10, 40]]
MASK = np.pad(np.full((20, 60), 255, np.uint8), ((20, 20), (10, 10)))
FLAT = [x for corner in CORNERS for x in corner]
YOLO = "0 " + " ".join(f"{x / 80} {y / 60}" for x, y in CORNERS)
PHOTO = np.zeros((60, 80, 3), np.uint8)
CLASSES = MASK // 255 * np.uint8([1] * 40 + [2] * 40)
BORDER = cv2.dilate(MASK, None) > MASK
VOIDED = np.where(BORDER, 255, CLASSES).astype(np.uint8)
VOC = np.uint8([[0, 0, 0], [128, 0, 0], [0, 64, 0], *[[9, 9, 9]] * 252, [224, 224, 192]])
TEXT_RUNS = rle.encode(np.asfortranarray(MASK // 255))["counts"].decode()
RUNS = [620, *[20, 40] * 59, 20, 620]


def paletted(numbers, palette):
    image = Image.fromarray(numbers)
    image.putpalette(np.uint8(palette).tobytes())
    return image


def as_base64(image):
    return base64.b64encode(cv2.imencode(".png", image)[1]).decode()


def labelme(width=80, kind="polygon", points=CORNERS):
    shapes = [{"label": "weld", "points": points, "shape_type": kind}]
    return {"shapes": shapes, "imageWidth": width, "imageHeight": 60}


def coco(name="a.jpg", width=80, outline=(FLAT,)):
    images = [{"id": 7, "file_name": name, "width": width, "height": 60}]
    return {"images": images, "annotations": [{"image_id": 7, "segmentation": outline}]}


def write(root, files):
    for name, content in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, np.ndarray):
            cv2.imwrite(str(path), content)
        elif isinstance(content, Image.Image):
            content.save(path)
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
        ({"masks/a.png": CLASSES + 1}, "a.png", "no pixel is black"),
        ({"c.json": coco(outline={"size": [60, 80], "counts": RUNS[1:]})}, "c.json", "add up"),
        ({"c.json": coco(outline={"size": [60, 80], "counts": TEXT_RUNS[:9]})}, "c.json", "add up"),
        ({"c.json": coco(outline={"size": [80, 60], "counts": RUNS})}, "c.json", "60x80"),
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


PAINTED = labelme(kind="mask", points=[[10, 20], [69, 39]])
PAINTED["shapes"][0]["mask"] = as_base64(np.ones((20, 60), np.uint8))
EXACT = {
    "two classes": {"masks/a.png": CLASSES},
    "16 bits": {"masks/a.png": CLASSES.astype(np.uint16) * 1000},
    "shades of grey": {"masks/a.png": np.uint8([0, 85, 255])[CLASSES]},
    "one bit": {"masks/a.png": Image.fromarray(MASK > 0)},
    "void": {"masks/a.png": VOIDED},
    "void in three channels": {"masks/a.png": np.dstack([VOIDED] * 3)},
    "void as -1": {"masks/a.tif": Image.fromarray(VOIDED.view(np.int8).astype(np.int32))},
    "VOC palette": {"SegmentationClass/a.png": paletted(VOIDED, VOC)},
    "VOC colours": {"SegmentationClass/a.png": Image.fromarray(VOC[VOIDED])},
    "palette with no black": {"masks/a.png": paletted(CLASSES, [[68, 1, 84], [9] * 3, [99] * 3])},
    "reordered palette": {"masks/a.png": paletted(2 - CLASSES, VOC[2::-1])},
    "transparent layer": {"masks/a.png": np.dstack([PHOTO, MASK])},
    "CVAT colours": {
        "SegmentationClass/a.png": Image.fromarray(np.uint8([[9, 9, 99], *VOC[:2]])[CLASSES]),
        "labelmap.txt": "# label:color_rgb:parts:actions\nbackground:9,9,99::\n",
    },
    "JPEG": {"masks/a.jpg": MASK},
    "smoothed": {"masks/a.png": cv2.GaussianBlur(MASK, (3, 3), 0.5)},
    "Roboflow": {"a_mask.png": CLASSES, "_classes.csv": "Pixel Value, Class\n0, background"},
    "in labels": {"labels/a.png": CLASSES},
    "runs": {"c.json": coco(outline={"size": [60, 80], "counts": RUNS})},
    "runs as text": {"c.json": coco(outline={"size": [60, 80], "counts": TEXT_RUNS})},
    "LabelMe's brush": {"a.json": PAINTED},
}


@pytest.mark.parametrize("form", EXACT)
def test_every_class_is_bead_and_void_is_not(tmp_path, form):
    (sample,) = find_samples(write(tmp_path, {"a.jpg": PHOTO, **EXACT[form]}))
    _, mask, void = sample.load_with_void()
    assert np.array_equal(mask, MASK)
    assert np.array_equal(void, BORDER & form.startswith(("void", "VOC")))


@pytest.mark.parametrize(("other", "is_bead"), [(VOIDED, False), (MASK, True), (CLASSES, True)])
def test_the_other_masks_show_whether_255_is_void(tmp_path, capfd, other, is_bead):
    files = {"a.jpg": PHOTO, "masks/a.png": MASK, "b.jpg": PHOTO, "masks/b.png": other}
    assert find_samples(write(tmp_path, files))[0].load()[1].any() == is_bead
    assert ("255 is read as bead" in capfd.readouterr().err) == (other is CLASSES)


def test_void_is_neither_scored_nor_trained_on(tmp_path, detector):
    image, bead = photo()
    numbers = (bead > 0).astype(np.uint8)
    numbers[:240] = 255
    (sample,) = find_samples(write(tmp_path, {"a.png": image, "masks/a.png": numbers}))
    _, mask, void = sample.load_with_void()
    result = SeamEvaluation()
    result.add("a", image, mask, detector(image), void)
    assert result.scores()["bead_iou"] > 0.85
    assert result.pixels.sum() == 240 * 640
    shown = sample.load()[0]
    assert not np.ptp(shown[:240], axis=(0, 1)).any()
    assert np.array_equal(shown[240:], image[240:])


def test_labelme_keeps_its_photo_inside_and_marks_what_to_ignore(tmp_path):
    record = labelme() | {"imagePath": "C:\\gone.jpg", "imageData": as_base64(PHOTO + 7)}
    record["shapes"] += [
        {"label": "__ignore__", "shape_type": "circle", "points": [[20, 30], [24, 30]]},
        {"label": "_background_", "shape_type": "rectangle", "points": [[60, 0], [80, 60]]},
    ]
    image, mask, void = find_samples(write(tmp_path, {"a.json": record}))[0].load_with_void()
    assert (image == 7).all()
    assert mask[30, [20, 40, 65]].tolist() == [0, 255, 0]
    assert void[30, [20, 40, 65]].tolist() == [True, False, False]


def test_voc_lists_for_segmentation_are_not_mixed_with_those_for_boxes(tmp_path):
    files = {f"JPEGImages/{name}.jpg": PHOTO for name in "abcd"}
    files |= {f"SegmentationClass/{name}.png": MASK for name in "abc"}
    files |= {f"SegmentationClassVisualization/{name}.jpg": PHOTO for name in "abc"}
    lists = {"Segmentation/train": "a b", "Segmentation/val": "c", "Main/val": "a d"}
    files |= {f"ImageSets/{name}.txt": text.replace(" ", "\n") for name, text in lists.items()}
    sides = train_and_val(write(tmp_path, files))
    assert [[sample.image.stem for sample in side] for side in sides] == [["a", "b"], ["c"]]
