"""Makes 44448fe.tar.xz: files that the first release stored, written by that release's own code.

Every picture and reading in it is generated. With a checkout of 44448fe in OLD:

    OLD/run --with-training python tests/compatibility/make_44448fe.py OLD
"""

import dataclasses
import json
import os
import runpy
import shutil
import sys
import tarfile
import tempfile
from pathlib import Path

import numpy as np
import onnx
import torch
import yaml

from weldcrawler import calibration, open_inspector
from weldcrawler.cli import main
from weldcrawler.inspection.thermal import generated
from weldcrawler.record.bag import BagWriter, budget, read_signals

ARCHIVE = Path(__file__).resolve().with_name("44448fe.tar.xz")
OLD = Path(sys.argv[1]).resolve()

PORE = {"s": 0.26, "kind": "porosity", "size": 0.005}
CRACK = {"s": 0.36, "kind": "crack", "size": 0.02}
JOB = {
    "item": "Tank 7, Süd",
    "inspector": "A. Inspector",
    "procedure": "VT-1",
    "level": "C",
    "thickness_mm": 10,
    "work_area": {"u": [0.3, 1.1]},
    "datum": {"u": 0.7, "v": 0.3},
    "welds": [{"name": "Long seam", "u": 0.7, "v": 0.5}],
}
MOUNT = {"x": 0.126, "y": 0.001, "height": 0.131, "pitch_deg": 64.5, "yaw_deg": 0.5, "roll_deg": 0}
CALIBRATION = {
    "camera": {
        "size": [640, 480],
        "focal": [492.5, 493.5],
        "centre": [321.0, 238.5],
        "distortion": [0.1, -0.2, 0.001, 0.002, 0.05],
        "mount": MOUNT,
    },
    "wheels": {"motors": [1, -1, 1, -1], "encoders": [1, 1, -1, -1]},
    "adhesion": {"kind": "hx711", "free": [1200.0], "held": [91000.0], "pull": 182.0},
    "imu": {"forward": 0.12, "left": -0.05},
}


def crawler(*words):
    assert main([str(word) for word in words]) == 0, words


def survey(name, defects):
    world = {
        "wall": {"shape": "flat", "width": 1.4, "height": 1.4, "thickness": 0.01},
        "seams": [{"id": "V1", "points": [[0.7, 0.3], [0.7, 0.75]], "defects": defects}],
        "start": {"u": 0.7, "v": 0.3, "heading_deg": 90},
    }
    Path("world.yaml").write_text(yaml.safe_dump(world))
    files = "--world=world.yaml", "--robot=robot.yaml", "--job=job.yaml"
    crawler("sim", "--engine=loopback", "--survey", "--precision=int8", *files, "--out", name)


def make_runs():
    """`run` lacks its video and ground truth. `earlier` keeps only its record."""
    budget.RATE = 45e3  # the recorder then lowers the JPEG quality, which keeps the bag small
    budget.BURST = 100e3
    Path("robot.yaml").write_text("camera: {rate: 10}\n")
    Path("job.yaml").write_text(yaml.safe_dump(JOB))
    survey("whole", [PORE])
    Path("kept/earlier").mkdir(parents=True)
    shutil.copy("whole/record.sqlite", "kept/earlier")
    survey("kept/run", [PORE, CRACK])
    Path("kept/run/camera.mp4").unlink()
    Path("kept/run/truth.csv").unlink()


def make_thermal_model():
    """Trains it, and attaches to the run a video that it assesses."""
    generated.write_example(Path("videos"), 10)
    crawler("train", "thermal", "videos", "--steps=2", "--out=kept/thermal")
    weld = generated.weld(np.random.default_rng(3), frames=120)
    np.save("spot.npy", weld.frames.round().astype(np.uint8))
    place = "--weld=Long seam", "--at=0.1", "--length=0.02"
    model = "--model=kept/thermal/thermal.onnx"
    crawler("attach", "kept/run", "spot.npy", "--kind=thermal", "--k=6", model, *place)


def review_and_report():
    os.chdir("kept")
    first, second, *_ = json.loads(Path("run/report.json").read_text())["findings"]
    crawler("review", "run", first["id"], "comment", "=Check, with a lamp")
    crawler("review", "run", first["id"], "confirm", "A pore, Ø 5 mm")
    crawler("review", "run", second["id"], "dismiss", "--by=B. Reviewer")
    crawler("report", "run", "--since=earlier")
    Path("run/report.html").unlink()  # its pictures are all in the record
    os.chdir("..")


def plain(value):
    """A signal as JSON: its fields in order, with places as [u, v] and bytes as their count."""
    if dataclasses.is_dataclass(value):
        return [plain(getattr(value, field.name)) for field in dataclasses.fields(value)]
    if isinstance(value, np.ndarray):
        return plain(value.tolist())
    if isinstance(value, list | tuple):
        return [plain(each) for each in value]
    if isinstance(value, complex):
        return [value.real, value.imag]
    return len(value) if isinstance(value, bytes) else value


def make_bags():
    """A bag with one message on every topic, and what the release read from each bag."""
    samples = runpy.run_path(next(OLD.glob("tests/*/samples.py")))["SAMPLES"]
    bag = BagWriter(Path("kept/samples"))
    for second, (topic, signal) in enumerate(samples):
        bag.write(topic, signal, second)
    bag.close()
    for name in ("samples", "run"):
        read = {}
        for topic, signal, _ in read_signals(Path("kept", name)):
            wanted = topic in ("map/seams", "odom/slip")
            read.setdefault(topic, []).append(plain(signal) if wanted else signal.stamp)
        Path(f"kept/{name}-signals.json").write_text(json.dumps(read))


def make_blank_models():
    """The shipped models with their weights set to zero, which leaves little to store."""
    Path("kept/models").mkdir()
    thresholds = {}
    for kind in ("seam", "surface", "xray", "depth"):
        model = onnx.load(OLD / f"models/{kind}.onnx")
        for tensor in model.graph.initializer:
            if tensor.data_type == onnx.TensorProto.FLOAT and np.prod(tensor.dims) > 8:
                tensor.raw_data = bytes(len(tensor.raw_data))
        onnx.save(model, f"kept/models/{kind}.onnx")
        stored = torch.load(OLD / f"models/{kind}.pt")
        for tensor in stored["weights"].values():
            tensor.zero_()
        torch.save(stored, f"kept/models/{kind}.pt")
    for kind in ("surface", "xray"):
        thresholds[kind] = open_inspector(kind, Path(f"kept/models/{kind}.onnx")).thresholds
    Path("kept/models/thresholds.json").write_text(json.dumps(thresholds))


def anonymous(member):
    member.uid = member.gid = 0
    member.uname = member.gname = ""
    return member


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        make_runs()
        make_thermal_model()
        review_and_report()
        make_bags()
        make_blank_models()
        for section, values in CALIBRATION.items():
            calibration.store(Path("kept/calibration.yaml"), section, values)
        with tarfile.open(ARCHIVE, "w:xz") as archive:
            archive.add("kept", ".", filter=anonymous)
