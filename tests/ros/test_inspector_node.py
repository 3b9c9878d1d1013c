"""An inspector's process, as a ROS user meets it."""

import array
import os
import subprocess
import sys
import time

import cv2
import numpy as np
import pytest
import rclpy
from crawler.msg import Inspection
from crawler.srv import Inspect
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from rclpy.executors import SingleThreadedExecutor
from sensor_msgs.msg import CompressedImage, Image

from inspection.scenes import write_dicom
from samples import film
from weldcrawler.core.resources import resource
from weldcrawler.sim.supervisor import claim_domain

pytestmark = pytest.mark.system

MAIN = "import sys; from weldcrawler.ros.inspector import main; main(sys.argv[1], sys.argv[1:])"


class User:
    def __init__(self, context):
        self.node = rclpy.create_node("user", namespace="r1", context=context)
        self.executor = SingleThreadedExecutor(context=context)
        self.executor.add_node(self.node)
        self.heard, self.processes = [], []
        self.node.create_subscription(Inspection, "indications", self.heard.append, 100)

    def start(self, kind, *parameters):
        words = ["--ros-args", "-r", "__ns:=/r1", *(w for p in parameters for w in ("-p", p))]
        domain = {"ROS_DOMAIN_ID": str(self.node.context.get_domain_id())}
        command = [sys.executable, "-c", MAIN, kind, *words]
        self.processes.append(subprocess.Popen(command, env=os.environ | domain, stderr=-1))
        return self.processes[-1]

    def until(self, done, meanwhile=lambda: None):
        deadline = time.monotonic() + 120
        while not done():
            assert time.monotonic() < deadline
            meanwhile()
            self.executor.spin_once(0.1)

    def call(self, kind, name, **fields):
        client = self.node.create_client(kind, name)
        self.until(client.service_is_ready)
        answer = client.call_async(kind.Request(**fields))
        self.until(answer.done)
        return answer.result()


@pytest.fixture
def user(monkeypatch):
    monkeypatch.setenv("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST")
    context = rclpy.Context()
    context.init(domain_id=claim_domain(None))
    yield (user := User(context))
    for process in user.processes:
        process.kill()
        process.communicate()
    user.node.destroy_node()
    context.shutdown()


def raw(pixels, number=0):
    """As big-endian 16 bits, the least convenient form."""
    data = array.array("B", (pixels.astype("u2") * 200).astype(">u2").tobytes())
    height, width = pixels.shape
    message = Image(height=height, width=width, step=2 * width, encoding="mono16", data=data)
    message.is_bigendian, message.header.stamp.sec = 1, number
    return message


def boxes(indications):
    return np.array([found.box for found in indications])


def test_topic_service_and_lifecycle(user, xray, tmp_path):
    pixels = film()[50:350, :640]
    expected = pytest.approx(boxes(xray(pixels).indications), abs=0.3)
    process, outlet = user.start("xray"), user.node.create_publisher(Image, "xray/image_raw", 100)
    nothing = user.call(Inspect, "inspect/xray")
    assert (nothing.success, nothing.inspection.verdict) == (False, "not assessed")
    assert os.getpriority(os.PRIO_PROCESS, process.pid) >= 15

    user.until(lambda: user.heard, lambda: outlet.publish(raw(pixels, 7)))
    first = user.heard[0]
    assert (first.kind, first.verdict, first.header.stamp.sec) == ("xray", "review", 7)
    assert boxes(first.indications) == expected

    write_dicom(tmp_path / "a.dcm", pixels.astype("u2"), PixelSpacing=[0.1, 0.1])
    content = (tmp_path / "a.dcm").read_bytes()
    answer = user.call(Inspect, "inspect/xray", file=CompressedImage(data=content))
    assert boxes(answer.inspection.indications) == expected
    assert 1 < answer.inspection.indications[0].size_mm[0] < 3
    broken = raw(pixels)
    broken.height += 1
    for fields in ({"file": CompressedImage(data=content[:9999])}, {"image": broken}):
        answer = user.call(Inspect, "inspect/xray", **fields)
        assert (answer.success, answer.inspection.verdict) == (False, "not assessed")

    for step, works in (("DEACTIVATE", 0), ("CLEANUP", 0), ("CONFIGURE", 0), ("ACTIVATE", 1)):
        transition = Transition(id=getattr(Transition, f"TRANSITION_{step}"))
        assert user.call(ChangeState, "xray/change_state", transition=transition).success
        assert user.call(Inspect, "inspect/xray", image=raw(pixels)).success == works
    process.terminate()
    assert process.wait(60) == 0


def test_a_busy_inspector_skips_to_the_newest_compressed_frame(user):
    user.start("surface", "inspection.compressed:=true")
    outlet = user.node.create_publisher(CompressedImage, "camera/image_raw/compressed", 100)
    pictures = []
    user.node.create_subscription(CompressedImage, "inspect/surface/compressed", pictures.append, 1)
    frame = CompressedImage(data=cv2.imencode(".jpg", film()[100:300, :300])[1].tobytes())
    user.until(lambda: user.heard and pictures, lambda: outlet.publish(frame))
    assert cv2.imdecode(np.array(pictures[0].data), cv2.IMREAD_COLOR).shape == (200, 300, 3)
    for frame.header.stamp.sec in range(1, 61):
        outlet.publish(frame)
    user.until(lambda: user.heard[-1].header.stamp.sec == 60, lambda: outlet.publish(frame))
    assert len({result.header.stamp.sec for result in user.heard}) < 30


def test_a_wrong_model_stops_the_node_with_its_name(user):
    process = user.start("xray", f"inspection.xray_model:={resource('models/seam.onnx')}")
    assert b"seam.onnx: kind: this is a seam model" in process.communicate(timeout=120)[1]
    assert process.returncode
