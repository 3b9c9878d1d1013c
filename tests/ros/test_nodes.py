"""The nodes as a ROS user meets them: in a namespace, over DDS, on the wall clock."""

import array
import threading
import time

import numpy as np
import pytest
import rclpy
from crawler.action import FollowSeam
from rclpy.action import ActionClient
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from std_srvs.srv import SetBool, Trigger

from walls import off_line, photo
from weldcrawler.core.errors import InputError
from weldcrawler.core.signals import WheelState
from weldcrawler.messages.images import to_bgr
from weldcrawler.messages.topics import ROBOT_TOPICS
from weldcrawler.ros import action
from weldcrawler.ros.common import blank, message_class, qos
from weldcrawler.ros.stage import StageNode
from weldcrawler.settings.robot import WHEEL_JOINTS
from weldcrawler.sim.supervisor import claim_domain
from weldcrawler.stack.wiring import STAGES

pytestmark = pytest.mark.system

# Each stage, or group of them, as a node of its own.
SEPARATE = dict.fromkeys(row.group or name for name, row in STAGES.items() if not row.background)
SITE = {
    "site.u_min": -1,
    "site.u_max": 1,
    "site.v_min": -1,
    "site.v_max": 1,
    "odometry.use_imu": False,
}


def image_message(pixels, encoding="bgr8", padding=0):
    message = blank("sensor_msgs/msg/Image")
    rows = np.pad(pixels.reshape(len(pixels), -1), ((0, 0), (0, padding)))
    message.height, message.width = pixels.shape[:2]
    message.encoding, message.step, message.data = (
        encoding,
        rows.shape[1],
        array.array("B", rows.tobytes()),
    )
    return message


class User:
    def __init__(self):
        overrides = [Parameter(name, value=value) for name, value in SITE.items()]
        self.node, self.executor = (
            rclpy.create_node("user", namespace="r1"),
            SingleThreadedExecutor(),
        )
        self.stages = [
            StageNode(name, namespace="r1", parameter_overrides=overrides) for name in SEPARATE
        ]
        for node in (self.node, *self.stages):
            self.executor.add_node(node)
        self.heard, self.outlets = {}, {}
        for name, topic in ROBOT_TOPICS.items():
            kind = message_class(topic.message)
            self.node.create_subscription(
                kind, name, lambda m, name=name: self.heard.update({name: m}), qos(name, False)
            )
            self.outlets[name] = self.node.create_publisher(kind, name, qos(name, True))

    def send(self, topic, message):
        message.header.stamp = self.node.get_clock().now().to_msg()
        self.outlets[topic].publish(message)

    def until(self, done, meanwhile=lambda: None):
        deadline = time.monotonic() + 20
        while not done():
            assert time.monotonic() < deadline
            meanwhile()
            pause = time.monotonic() + 0.04
            while time.monotonic() < pause:
                self.executor.spin_once(0.005)

    def wait(self, future):
        self.until(future.done)
        return future.result()

    def call(self, name, kind, **fields):
        client = self.node.create_client(kind, name)
        self.until(client.service_is_ready)
        return self.wait(client.call_async(kind.Request(**fields)))

    def speed(self):
        return self.heard["cmd_vel_safe"].twist.linear.x if "cmd_vel_safe" in self.heard else None


@pytest.fixture
def user(monkeypatch):
    monkeypatch.setenv("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST")
    rclpy.init(domain_id=claim_domain(None))
    yield (user := User())
    for node in (user.node, *user.stages):
        node.destroy_node()
    rclpy.shutdown()


def test_the_nodes_answer_while_a_goal_is_being_read(user, monkeypatch):
    reading, answered = threading.Event(), threading.Event()
    read_goal = action.read_goal

    def from_a_slow_disk(*arguments, **fields):
        reading.set()
        assert answered.wait(10)
        return read_goal(*arguments, **fields)

    monkeypatch.setattr(action, "read_goal", from_a_slow_disk)
    client = ActionClient(user.node, FollowSeam, "follow_seam")
    user.until(client.server_is_ready)
    sent = client.send_goal_async(FollowSeam.Goal())
    user.until(reading.is_set)
    assert user.call("pause", SetBool, data=True).message == "no survey is under way"
    answered.set()
    assert not user.wait(sent).accepted  # since the gate is not armed


def test_an_operator_moves_the_robot_only_while_armed(user):
    (command := blank("geometry_msgs/msg/TwistStamped")).twist.linear.x = 0.04
    user.until(
        lambda: user.speed() == 0 and "gate/state" in user.heard,
        lambda: user.send("cmd_vel", command),
    )
    assert user.heard["gate/state"].mode == "disarmed"
    assert user.call("arm", SetBool, data=True).success
    user.until(lambda: user.speed() == 0.04, lambda: user.send("cmd_vel", command))
    user.until(lambda: user.speed() == 0)  # the command went stale
    assert user.call("estop", Trigger).success
    assert not user.call("arm", SetBool, data=True).success
    assert user.call("reset", Trigger).success
    user.until(lambda: user.heard["gate/state"].mode == "disarmed")


def test_a_goal_is_refused_disarmed_then_followed_then_cancelled(user):
    picture, rng = photo(degrees=90)[0][::2, ::2], np.random.default_rng(0)
    lens, joints = blank("sensor_msgs/msg/CameraInfo"), blank("sensor_msgs/msg/JointState")
    lens.width, lens.height, lens.k = 320, 240, [246.0, 0, 159.5, 0, 246, 119.5, 0, 0, 1]
    joints.name, joints.position = WHEEL_JOINTS, [0.0] * 4

    def sense():
        (pull := blank("geometry_msgs/msg/WrenchStamped")).wrench.force.z = rng.normal(-366, 1)
        user.send("adhesion/pull", pull)
        joints.position = [angle + (user.speed() or 0) / 0.03 * 0.045 for angle in joints.position]
        user.send("joint_states", joints)
        user.send("camera/camera_info", lens)
        user.send(
            "camera/image_raw", image_message(picture ^ rng.integers(0, 2, picture.shape, np.uint8))
        )

    client = ActionClient(user.node, FollowSeam, "follow_seam")
    user.until(client.server_is_ready)
    assert not user.wait(client.send_goal_async(FollowSeam.Goal())).accepted
    user.call("arm", SetBool, data=True)
    user.until(
        lambda: (state := user.heard["gate/state"]).mode == "armed" and not state.hazard, sense
    )
    user.until((sent := client.send_goal_async(FollowSeam.Goal(speed=0.1))).done, sense)
    goal = sent.result()
    user.until(
        lambda: (user.speed() or 0) > 0.09 and {"seam/path", "seam/mask", "/tf"} <= set(user.heard),
        sense,
    )

    assert off_line(np.reshape(user.heard["seam/centerline"].centerline, (-1, 2)) * 2, 90).max() < 5
    assert to_bgr(user.heard["seam/mask"])[120, 160].tolist() == [255] * 3
    assert user.heard["seam/path"].poses[-1].pose.position.y == pytest.approx(0.29, abs=0.05)
    assert user.heard["/tf"].transforms[0].child_frame_id == "base_link"
    user.send("camera/image_raw", last := image_message(picture))
    user.until(lambda: user.heard["seam/mask"].header.stamp == last.header.stamp)

    user.wait(goal.cancel_goal_async())
    assert user.wait(goal.get_result_async()).result.outcome == "interrupted"
    user.until(lambda: user.speed() == 0)


def test_a_parameter_out_of_range_stops_the_node(user):
    with pytest.raises(InputError, match=r"gate\.timeout"):
        StageNode("gate", parameter_overrides=[Parameter("gate.timeout", value=60.0)])


def test_a_misspelt_parameter_stops_the_node(user):
    with pytest.raises(InputError, match=r"gate\.timeot: no such field"):
        StageNode("gate", parameter_overrides=[Parameter("gate.timeot", value=0.1)])


def test_a_looped_bag_puts_the_odometry_back_at_the_start(user):
    changes = [Parameter("use_sim_time", value=True), Parameter("odometry.use_imu", value=False)]
    user.stages.append(node := StageNode("odometry", namespace="bag", parameter_overrides=changes))
    places = []
    node.create_subscription(
        message_class("nav_msgs/msg/Odometry"),
        "odom",
        lambda m: places.append(m.pose.pose.position.y),
        10,
    )
    user.executor.add_node(node)
    for count, now in enumerate((1, 2, 1, 2), 1):
        node.get_clock().set_ros_time_override(
            rclpy.time.Time(seconds=now, clock_type=node.get_clock().clock_type)
        )
        node.feed("joint_states", WheelState(now, np.full(4, 10.0 * now)))
        user.until(lambda count=count: len(places) == count)
    assert places == pytest.approx([0, 0.3, 0, 0.3])


def test_padded_red_frames_convert():
    red = np.tile(np.uint8([255, 0, 0]), (3, 5, 1))
    assert (to_bgr(image_message(red, "rgb8", padding=3)) == (0, 0, 255)).all()
    with pytest.raises(ValueError, match="encoding"):
        to_bgr(image_message(red, "32FC1"))
    with pytest.raises(ValueError, match="bytes"):
        to_bgr(image_message(red, "rgba8"))


@pytest.mark.parametrize(
    ("encoding", "depth"), [("rgb8", 3), ("bgra8", 4), ("mono8", 1), ("yuv422", 2)]
)
def test_conversion_matches_cv_bridge(encoding, depth):
    bridge = pytest.importorskip("cv_bridge").CvBridge()
    message = image_message(
        np.random.default_rng(0).integers(0, 256, (4, 6, depth), np.uint8), encoding
    )
    assert np.array_equal(to_bgr(message), bridge.imgmsg_to_cv2(message, "bgr8"))
