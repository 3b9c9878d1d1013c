"""Radiographs as DICOM, and data sets of them in each label format."""

import json

import cv2
import numpy as np

from samples import film as film


def middles(indications, label="pore"):
    boxes = sorted(list(i["box"]) for i in indications if i["label"] == label)
    return np.array(boxes).reshape(-1, 2, 2).mean(axis=1)


def write_dicom(path, pixels, **fields):
    from pydicom import dataset, uid

    data = dataset.FileDataset(path, {}, b"\0" * 128, dataset.FileMetaDataset())
    data.file_meta.TransferSyntaxUID = uid.ImplicitVRLittleEndian
    data.PhotometricInterpretation = fields.pop("shown", "MONOCHROME2")
    data.NumberOfFrames, data.Rows, data.Columns = (1, *pixels.shape)[-3:]
    data.SamplesPerPixel, data.PixelRepresentation = 1, 0
    data.BitsAllocated = data.BitsStored = 16
    data.PixelData = pixels.astype("<u2").tobytes()
    data.update(fields)
    data.save_as(path)


def write_set(root, form, images, classes):
    """`images` maps each name to its pixels and its boxes as (class, x1, y1, x2, y2)."""
    for folder in ("images", "labels"):
        (root / folder).mkdir(parents=True, exist_ok=True)
    coco = {"images": [], "annotations": []}
    for name, (pixels, boxes) in images.items():
        cv2.imwrite(str(root / f"images/{name}.png"), pixels)
        (h, w), label = pixels.shape[:2], root / "labels" / name
        if form == "yolo":
            (root / "data.yaml").write_text(json.dumps({"names": classes}))
            lines = [
                f"{classes.index(n)} {(a + c) / 2 / w} {(b + d) / 2 / h} "
                f"{(c - a) / w} {(d - b) / h}\n"
                for n, a, b, c, d in boxes
            ]
            label.with_suffix(".txt").write_text("".join(lines))
        elif form == "labelme":
            shapes = [
                {"label": n, "shape_type": "rectangle", "points": [[c, d], [a, b]]}
                for n, a, b, c, d in boxes
            ]
            record = {"imageWidth": w, "imageHeight": h, "shapes": shapes}
            label.with_suffix(".json").write_text(json.dumps(record))
        elif form == "voc":
            objects = "".join(
                f"<object><name>{n}</name><bndbox><xmin>{a}</xmin><ymin>{b}</ymin>"
                f"<xmax>{c}</xmax><ymax>{d}</ymax></bndbox></object>\n"
                for n, a, b, c, d in boxes
            )
            size = f"<size><width>{w}</width><height>{h}</height></size>\n"
            label.with_suffix(".xml").write_text(f"<annotation>\n{size}{objects}</annotation>\n")
        else:
            coco["images"].append({"id": name, "file_name": f"{name}.png", "width": w, "height": h})
            coco["annotations"] += [
                {
                    "image_id": name,
                    "category_id": classes.index(n) + 5,
                    "bbox": [a, b, c - a, d - b],
                }
                for n, a, b, c, d in boxes
            ]
    if form == "coco":
        coco["categories"] = [{"id": n + 5, "name": name} for n, name in enumerate(classes)]
        (root / "coco.json").write_text(json.dumps(coco))
    return root
