import array
import io
import json
import os
import subprocess
import time

import numpy as np
import pytest
from crawler.msg import RunState
from crawler.srv import Inspect
from rcl_interfaces.srv import GetParameters
from sensor_msgs.msg import CameraInfo, Image, PointCloud2, PointField

from mocked import CRAWLER, Operator
from samples import depth_image
from weldcrawler.datasets.depth.generated import Weld, clean_scan
from weldcrawler.datasets.thermal import generated
from weldcrawler.ros.common import advertise
from weldcrawler.settings.job import Job
from weldcrawler.sim.supervisor import claim_domain
from weldcrawler.stack import processes

pytestmark = pytest.mark.system

SOUND = Weld(shape="sine", run=14, height=1.5)


class User(Operator):
    def __init__(self, kind, files=None, **parameters):
        domain = claim_domain(None)
        parameters = {f"inspection.{k}": v for k, v in parameters.items()}
        node = processes.RosNode.ours(kind, **parameters | (files or {}))
        env = os.environ | processes.node_environment() | {"ROS_DOMAIN_ID": str(domain)}
        self.process = processes.start(node.command(), env)
        super().__init__(domain)
        self.results = []
        self.listen("indications", "crawler/msg/Inspection", self.results.append)

    def outlet(self, kind, topic):
        outlet = self.node.create_publisher(kind, topic, 1000)
        self.until(outlet.get_subscription_count)
        return outlet

    def result(self, send):
        time.sleep(0.3)
        self.results.clear()
        return self.until(
            lambda: self.results and self.results[-1], lambda: send() or time.sleep(0.5)
        )

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.close()
        processes.stop([self.process])


def image(pixels):
    height, width = pixels.shape
    data = array.array("B", pixels.astype("f4").tobytes())
    return Image(height=height, width=width, step=4 * width, encoding="32FC1", data=data)


def optical_cloud(weld, rng):
    points = clean_scan(weld, rng, spacing=0.4).points * (1, -1, -1) / 1000 + (0, 0, 0.2)
    cloud = PointCloud2(height=1, width=len(points), point_step=16, row_step=16 * len(points))
    cloud.fields = [
        PointField(name=n, offset=4 * i, datatype=7, count=1) for i, n in enumerate("xyz")
    ]
    cloud.data = array.array("B", np.c_[points, points[:, 0]].astype("f4").tobytes())
    cloud.header.frame_id = "depth_optical_frame"
    return points, cloud


def test_the_depth_node_judges_by_the_runs_job_or_else_the_saved_one(tmp_path):
    _, cloud = optical_cloud(SOUND, np.random.default_rng(0))
    (job := tmp_path / "job.yaml").write_text("level: C\nthickness_mm: 10")
    left_over = {"files.job": str(job), "files.old_job": f"saved at {job.stat().st_mtime_ns}"}
    with User("depth", left_over, depth_units="mm", pixel_size=0.25) as user:
        clouds, runs = user.outlet(PointCloud2, "depth/points"), advertise(user.node, "run/state")

        def judged_by(level, thickness):
            def standard():
                details = json.loads(user.result(lambda: clouds.publish(cloud)).details)
                return details["standard"]["level"], details["standard"]["thickness"]

            user.until(lambda: standard() == (level, thickness))
            return user.results[-1].verdict

        assert judged_by(None, None) == "not assessed"
        job.touch()
        assert judged_by("C", 10) == "accept"
        job.write_text("level: D\nthickness_mm: 12")
        assert judged_by("D", 12) == "accept"
        goal = Job(level="B", thickness_mm=2).as_json()
        runs.publish(RunState(run="a", phase="following", job=goal))
        runs.publish(RunState(phase="refused", reason="a run is under way"))
        assert judged_by("B", 2) == "not assessed"
        runs.publish(RunState(run="a", phase="ended", outcome="completed", job=goal))
        assert judged_by("D", 12) == "accept"

        depths = depth_image(SOUND, np.random.default_rng(0), (120, 200), 0.25)
        np.savetxt(file := io.BytesIO(), depths, "%.3f", ",")
        (request := Inspect.Request()).file.data = array.array("B", file.getvalue())
        answer = user._ask(lambda: user.client("inspect/depth", Inspect).call_async(request))
        assert "within level D" in answer.inspection.reason


def test_the_depth_node_takes_images_clouds_and_files():
    points, cloud = optical_cloud(SOUND, rng := np.random.default_rng(0))
    with User("depth", level="C", thickness=10.0) as user:
        asked = GetParameters.Request(names=["inspection.level"])
        client = user.client("depth/get_parameters", GetParameters)
        assert user._ask(lambda: client.call_async(asked)).values[0].string_value == "C"

        clouds = user.outlet(PointCloud2, "depth/points")
        assert user.result(lambda: clouds.publish(cloud)).verdict == "accept"

        images, lenses = (
            user.outlet(Image, "depth/image_raw"),
            user.outlet(CameraInfo, "depth/camera_info"),
        )
        frame = image(depth_image(Weld(undercut=1.0), rng, (200, 240), 0.25) / 1000)
        assert "scale is not known" in user.until(
            lambda: (
                (r := user.result(lambda: images.publish(frame))).verdict != "accept" and r.reason
            )
        )
        lens = CameraInfo(width=240, height=200, k=[400.0, 0, 119.5, 0, 400, 99.5, 0, 0, 1])
        user.until(
            lambda: user.result(lambda: lenses.publish(lens) or images.publish(frame)).indications
        )
        assert user.results[-1].indications[0].label == "undercut"

        np.save(file := io.BytesIO(), points)
        (request := Inspect.Request()).file.data = array.array("B", file.getvalue())
        answer = user._ask(lambda: user.client("inspect/depth", Inspect).call_async(request))
        assert json.loads(answer.inspection.details)["bead"]["width_mm"] == pytest.approx(
            14, abs=0.5
        )


@pytest.mark.torch
def test_the_thermal_node_judges_each_weld_in_a_stream(thermal_model):
    weld = generated.weld(np.random.default_rng(100), 140)
    with User("thermal", thermal_model=str(thermal_model)) as user:
        frames = user.outlet(Image, "thermal/image_raw")

        def play():
            for number, frame in enumerate(weld.frames):
                (message := image(frame)).header.stamp.sec = number
                frames.publish(message)
                time.sleep(0.01)
            time.sleep(1)

        details = user.until(lambda: json.loads(user.result(play).details))
    assert details["d_min_mm"] == pytest.approx(weld.d_min, abs=0.4)


@pytest.mark.gazebo
def test_the_simulated_robots_scanner_measures_the_bead_that_it_follows(tmp_path):
    (tmp_path / "w.yaml").write_text(
        "wall: {shape: cylinder, diameter: 4, height: 1.2}\n"
        "seams: [{width: 0.016, height: 0.0025, points: [[1, 0.3], [1, 0.95]]}]\n"
        "start: {u: 1, v: 0.4, heading_deg: 90}"
    )
    (tmp_path / "j.yaml").write_text("level: C\nthickness_mm: 10")
    subprocess.run(
        [
            *CRAWLER,
            "sim",
            "--world=w.yaml",
            "--job=j.yaml",
            "--scanner",
            "--speed=0.1",
            "--out=run",
        ],
        cwd=tmp_path,
        check=True,
    )
    first = json.loads((tmp_path / "run/inspections.jsonl").read_text().splitlines()[0])
    assert first["standard"] == {"limits": "ISO 5817", "level": "C", "thickness": 10}
    assert first["bead"]["width_mm"] == pytest.approx(16, abs=0.5)
    assert first["bead"]["height_mm"] == pytest.approx(2.5, abs=0.1)
