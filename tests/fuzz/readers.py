"""Each reader of files, with a sound file to damage. All may raise InputError, and nothing else."""

import io
import json
import re
from functools import cache

import cv2
import numpy as np
import openpyxl
import yaml
from PIL import Image
from pycocotools import mask as rle
from pypcd4 import Encoding, PointCloud

from inspection.scenes import write_dicom, write_set
from samples import film
from weldcrawler import SeamDetector, open_inspector, read_video
from weldcrawler.core.resources import resource
from weldcrawler.datasets.box_labels import read_boxes
from weldcrawler.datasets.depth.generated import Weld, clean_scan
from weldcrawler.datasets.seam_labels import find_samples
from weldcrawler.datasets.thermal.welds import read_welds
from weldcrawler.inspection.depth.acceptance import Standard
from weldcrawler.inspection.thermal import ThermalInspector
from weldcrawler.inspection.thermal.pipeline import CoolingVideo, setup_traits
from weldcrawler.settings.calibration import load_calibration
from weldcrawler.settings.job import load_job
from weldcrawler.settings.parameters import load_parameters
from weldcrawler.settings.robot import load_robot
from weldcrawler.sim.world import load_world

WORDS = (
    *b"0 -1 1e308 -1e-320 nan .inf 99999999999999999999 0x1f 1,5 null true [] {} [[1]] ~".split(),
    *b"*a &a !!binary !!set !!int !!timestamp <<: ? 2001-13-45 \\ud800 \" ' ; | \0 \xff".split(),
    b"", b"\n", b"\r", b"9" * 5000, b"[" * 2000, b"a" * 140_000, "\ufeff\u0663".encode(),
)  # fmt: skip
NUMBERS = b"\0\0\0\0", b"\xff\xff\xff\xff", b"\xff\xff\xff\x7f", b"\0\0\x80\x7f", b"\0\x7f", b"\1"
FILM = film((), (40, 48))
CALIBRATION = b"""version: 1
camera:
  {size: [640, 480], focal: [500, 500], centre: [320, 240], distortion: [0, 0, 0, 0, 0],
   mount: {x: 0.1, y: 0, height: 0.1, pitch_deg: 60, yaw_deg: 0, roll_deg: 0}}
wheels: {motors: [1, -1, 1, -1]}
adhesion: {kind: hall, free: [1, 2], held: [5, 6], pull: 366}
imu: {forward: 0.1, left: 0}
"""
JOB = b"""item: Tank 4
level: c
thickness_mm: 10
work_area: {u: [0, 2], v: [0.2, 2]}
welds: [{name: V1, u: 1, v: 1}]
"""


def damaged(content, rng):
    """With up to three changes, each as likely to be in the header as anywhere."""
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(min(len(content), rng.choice([260, len(content)])) + 1)
        word = re.compile(rb"[\w.+-]+|\[[^][]*\]|$").search(content, at)
        number, other = rng.choice(NUMBERS), rng.randrange(len(content) + 1)
        start, end, new = rng.choice(
            [
                *[(*word.span(), rng.choice(WORDS))] * 3,
                (at, at + len(number), number),
                (at, at + 1, rng.randbytes(1)),
                (at, at, content[other : other + 30]),
                (at, at + rng.choice([1, 30, len(content)]), b""),
            ]
        )
        content = content[:start] + new + content[end:]
    return content


_inspector, _detector = cache(open_inspector), cache(SeamDetector)


def _inspect(kind, **options):
    def read(file):
        capture = (inspector := _inspector(kind, **options)).read(file)
        json.dumps((report := inspector(capture)).record(), allow_nan=False)
        inspector.annotate(capture, report)

    return read


def _track(file):
    json.dumps(_detector()(file).record(), allow_nan=False)


def _cooling(file):
    setup_traits(CoolingVideo(ThermalInspector.read(file).pixels))


def _boxes(file):
    data = read_boxes(next(p for p in file.parents if (p / "images").exists()), {".png"})
    return [data.boxes(sample, FILM.shape, data.classes) for sample in data.samples]


def _outlines(file):
    root = next(parent for parent in file.parents if (parent / "images").exists())
    return [sample.load() for sample in find_samples(root)]


def _saved(save):
    save(buffer := io.BytesIO())
    return buffer.getvalue()


def _image(suffix, pixels=FILM):
    return cv2.imencode(suffix, pixels)[1].tobytes()


def _video(folder, name, codec):
    video = cv2.VideoWriter(str(folder / name), cv2.VideoWriter.fourcc(*codec), 10, (48, 40), False)
    for _ in range(5):
        video.write(FILM)
    video.release()
    return (folder / name).read_bytes()


def _media(folder):
    for suffix in (".jpg", ".png", ".bmp", ".tif", ".webp"):
        yield f"photo{suffix}", _image(suffix), _track
    for name, codec in (("clip.avi", "MJPG"), ("clip.mp4", "mp4v"), ("clip.mkv", "mp4v")):
        yield name, _video(folder, name, codec), lambda file: list(read_video(file))
    write_dicom(folder / "film.dcm", FILM, PixelSpacing=[0.1, 0.1])
    yield "film.dcm", (folder / "film.dcm").read_bytes(), _inspect("xray")
    yield "film.tif", _image(".tif", FILM.astype("f4")), _inspect("xray")


def _scans(_folder):
    points = clean_scan(Weld(), np.random.default_rng(0), spacing=0.8, length=12).points
    points, read = points.astype("f4"), _inspect("depth", level="C", thickness=10)
    cloud = PointCloud.from_xyz_points(points)
    for encoding in (Encoding.ASCII, Encoding.BINARY, Encoding.BINARY_COMPRESSED):
        yield f"{encoding.value}.pcd", _saved(lambda f, e=encoding: cloud.save(f, e)), read
    fields = "".join(f"property float {axis}\n" for axis in "xyz")
    head = (
        f"ply\nformat binary_little_endian 1.0\nelement vertex {len(points)}\n{fields}end_header\n"
    )
    yield "scan.ply", head.encode() + points.tobytes(), read
    yield "scan.npy", _saved(lambda f: np.save(f, points)), read
    yield "scan.csv", _saved(lambda f: np.savetxt(f, points, "%.2f", ",", header="x,y,z")), read
    depths = 100 - 2 * np.cos(np.clip(np.arange(-30, 30) / 8, -1.57, 1.57)) + np.zeros((20, 1))
    camera = _inspect("depth", intrinsics=(200, 200, 30, 10), units="mm")
    yield "depths.tif", _image(".tif", depths.astype("f4")), camera
    axes = np.block([[0, np.arange(60) / 2], [np.arange(20)[:, None] / 2, depths]])
    yield "axes.csv", _saved(lambda f: np.savetxt(f, axes, "%.2f", ",")), read


def _thermal(folder):
    y, x = np.ogrid[-8:8, -8:8]
    heat = np.r_[np.zeros(10), np.linspace(200, 50, 50)][:, None, None]
    frames = (20 + heat * np.exp(-(x * x + y * y) / 4)).astype("f4")
    yield "cooling.npy", _saved(lambda f: np.save(f, frames)), _cooling
    first, *rest = map(Image.fromarray, frames.astype("u1"))
    stack = _saved(lambda f: first.save(f, "TIFF", save_all=True, append_images=rest))
    yield "cooling.tif", stack, _cooling
    texts = (_saved(lambda f, a=a: np.savetxt(f, a, "%d", ",", header="Frame")) for a in frames)
    yield "cooling.csv", b"".join(texts), _cooling
    (folder / "w1.npy").touch()
    rows = ["video", "thickness", "dmin", "dmax", "sheet"], ["w1", "1.2", "3", "4", "0.9"]
    yield "welds.csv", "\n".join(map(",".join, rows)).encode(), read_welds
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    yield "welds.xlsx", _saved(book.save), read_welds


def _labels(folder):
    names = {"yolo": "labels/a.txt", "labelme": "labels/a.json", "voc": "labels/a.xml"}
    for form, name in (names | {"coco": "coco.json"}).items():
        root = write_set(folder / form, form, {"a": (FILM, [("pore", 4, 5, 20, 30)])}, ["pore"])
        yield f"{form}/{name}", (root / name).read_bytes(), _boxes
    yield "yolo/data.yaml", b"names: {0: pore, 1: crack}\n", _boxes
    yield "voc/groups.csv", b"image,group\na.png,weld 1\n", _boxes
    yield "yolo/val.txt", b"./images/a.png\n", _boxes
    size, corners = {"width": 48, "height": 40}, [4, 5, 20, 5, 20, 30]
    shapes = [{"points": np.reshape(corners, (3, 2)).tolist(), "shape_type": "polygon"}]
    outlines = {
        "labels/a.txt": "0 0.1 0.1 0.5 0.1 0.5 0.9\n",
        "labels/a.json": json.dumps({"imageWidth": 48, "imageHeight": 40, "shapes": shapes}),
        "coco.json": json.dumps(
            {
                "images": [{"id": 1, "file_name": "a.png", **size}],
                "annotations": [{"image_id": 1, "segmentation": [corners]}],
            }
        ),
    }
    runs = {"size": [40, 48], "counts": rle.encode(np.asfortranarray(FILM % 2))["counts"].decode()}
    outlines["runs.json"] = outlines["coco.json"].replace(json.dumps([corners]), json.dumps(runs))
    for number, (name, text) in enumerate(outlines.items()):
        write_set(folder / f"seam{number}", "none", {"a": (FILM, [])}, [])
        yield f"seam{number}/{name}", text.encode(), _outlines
    write_set(folder / "masked", "none", {"a": (FILM, [])}, [])
    yield "masked/labels/a.png", _image(".png", FILM % 3), _outlines


def _settings(_folder):
    def bare(name):
        """Without the comments, which would take most of the damage."""
        return yaml.safe_dump(yaml.safe_load(resource(name).read_text())).encode()

    yield "parameters.yaml", bare("config/crawler.yaml"), load_parameters
    yield "robot.yaml", bare("config/robot.yaml"), load_robot
    yield "limits.yaml", bare("config/iso5817.yaml"), lambda file: Standard("B", 10, 5, file)
    yield "world.yaml", bare("sim/worlds/obstacles.yaml"), load_world
    yield "calibration.yaml", CALIBRATION, load_calibration
    yield "job.yaml", JOB, load_job


GROUPS = {
    "media": _media,
    "scans": _scans,
    "thermal": _thermal,
    "labels": _labels,
    "settings": _settings,
}
