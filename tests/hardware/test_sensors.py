import itertools
import math
import sys
import time
from functools import partial
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from weldcrawler.core.errors import InputError
from weldcrawler.core.signals import CameraInfo, CameraMount, DetailFrame, Frame, PanTiltState
from weldcrawler.hardware.board import Board
from weldcrawler.hardware.drivers import build_driver
from weldcrawler.hardware.loop_rate import LoopRate


def take(count, part, parameters, board, kind=object):
    readings = build_driver(part, parameters, board).readings(LoopRate())
    taken = list(itertools.islice((r for r in readings if isinstance(r, kind)), count))
    readings.close()
    return taken


@pytest.mark.parametrize("yaw", [0, 90, -135])
def test_the_imu_is_read_in_the_robots_frame(mocked, yaw):
    parameters, board = mocked(imu__yaw_deg=yaw)
    board.bench.heading, board.bench.turn_rate = 0, 0.5
    (reading,) = take(1, "imu", parameters, board)
    assert reading.force == pytest.approx(9.81j, abs=0.15)
    assert reading.turn_rate == pytest.approx(0.53, abs=0.01)


def test_an_imu_that_has_reset_or_is_missing_is_named(mocked):
    parameters, board = mocked()
    next(readings := build_driver("imu", parameters, board).readings(LoopRate()))
    board.chips[0x68].registers[0x6B] = 0x40
    with pytest.raises(InputError, match="reset"):
        next(readings)
    del board.chips[0x68]
    with pytest.raises(InputError, match=r"MPU6050 at 0x68.*i2cdetect"):
        take(1, "imu", parameters, board)


def test_the_battery(mocked):
    parameters, board = mocked()
    board.bench.volts = 11.1
    assert take(1, "battery", parameters, board)[0].volts == pytest.approx(11.1, abs=0.004)


@pytest.mark.parametrize("kind", ["hx711", "hall"])
@pytest.mark.parametrize("pull", [0, 150, 420])
def test_the_grip_is_read_in_newtons(mocked, kind, pull):
    parameters, board = mocked(grip__kind=kind)
    board.bench.pull = pull
    assert take(1, "grip", parameters, board)[0].newtons == pytest.approx(pull, abs=2)


def test_the_load_cell_drops_minus_one_and_saturation_and_keeps_its_sign(mocked):
    parameters, board = mocked()
    assert board.pin_factory
    board.hx711.next_words = [0, -1, 0, 0x7FFFFF, 0, -0x800000, 0, 0x12FFFF, 0, 84_000 - 156_600]
    assert take(1, "grip", parameters, board)[0].newtons == pytest.approx(-36.6, abs=0.1)


def test_an_unplugged_load_cell_is_named(mocked):
    parameters, board = mocked()
    board.pin_factory.pin(parameters.grip.data).on_read = lambda: True
    with pytest.raises(InputError, match="HX711"):
        take(1, "grip", parameters, board)


def test_the_pan_tilt_moves_within_its_limits_and_takes_the_camera_along(mocked):
    parameters, board = mocked(servos__pan_limit=20.0, servos__tilt_scale=-10.0)
    (driver := build_driver("servos", parameters, board)).on_pan_tilt_command(
        PanTiltState(0, 3.0, math.radians(15))
    )
    readings, aims = driver.readings(LoopRate()), []
    while not aims or any(aims[-1].rates):
        aims.append(next(readings))
        mount = next(readings)
    assert len(aims) > 6
    assert np.degrees([aims[-1].pan, aims[-1].tilt]) == pytest.approx([20, 15])
    pulses = [board.chips[0x40].pulse_width(channel) for channel in (0, 1)]
    assert pulses == pytest.approx([1722, 1350], abs=3)
    x, y, z = mount.axes[:, 2]
    assert np.degrees([math.atan2(y, x), math.asin(-z)]) == pytest.approx([20, 80])


def test_with_no_servos_the_camera_stays_put(mocked):
    parameters, board = mocked(servos__kind="none")
    (driver := build_driver("servos", parameters, board)).on_pan_tilt_command(PanTiltState(0, 1, 1))
    mount = next(r for r in driver.readings(LoopRate()) if isinstance(r, CameraMount))
    assert mount.place == pytest.approx([0.125, 0, 0.1])


@pytest.mark.parametrize("kind", ["pca9685", "none"])
def test_the_cameras_transform_is_repeated_while_the_robot_is_disarmed(mocked, kind):
    driver = build_driver("servos", *mocked(servos__kind=kind))
    pace = LoopRate()
    pace.may_move = False
    with pace.stopping_after(5):
        mounts = (r for r in driver.readings(pace) if isinstance(r, CameraMount))
        first, second = itertools.islice(mounts, 2)
    assert second.stamp - first.stamp < 1


class Picamera2:
    """Sees pure red, in rows that are padded, 30 ms before it is asked."""

    cameras, stalled, held = ({"Num": 0},), False, False
    camera_controls, sensor_resolution = ("LensPosition",), (4608, 2592)
    global_camera_info = classmethod(lambda cls: cls.cameras)
    start = close = cancel_all_and_flush = lambda self: None

    def create_video_configuration(self, main, controls, queue, sensor, lores=None, **more):
        Picamera2.mode = sensor["output_size"]
        Picamera2.colour_space = more.get("colour_space")
        return main, lores, controls

    def configure(self, configuration):
        Picamera2.main, Picamera2.lores, Picamera2.controls = configuration

    def make_array(self, name):
        stream = getattr(self, name)
        width, height = stream["size"]
        if stream["format"] == "YUV420":  # its padding is left in, and its levels are BT.601's
            planes = [np.full((height, width + 56), 16), *np.full((2, height // 2, 128), 128)]
            for plane, level, used in zip(planes, (81, 90, 240), (2, 1, 1), strict=True):
                plane[:, : width * used // 2] = level
            return np.concatenate([p.ravel() for p in planes]).astype("u1").reshape(-1, width + 56)
        rows = np.full((height, width + 24, 3), 77, np.uint8)
        rows[:, :width] = {"RGB888": (0, 0, 255), "BGR888": (255, 0, 0)}[stream["format"]]
        return rows[:, :width]

    def capture_request(self, wait):
        if self.stalled:
            raise TimeoutError
        assert not self.held, "a camera has only a few buffers"
        self.held = True
        metadata = {"SensorTimestamp": time.monotonic_ns() - 29_000_000, "ExposureTime": 2000}
        return SimpleNamespace(
            make_array=self.make_array,
            get_metadata=lambda: metadata,
            release=lambda: setattr(self, "held", False),
        )


@pytest.fixture
def pi_camera(mocked, monkeypatch):
    monkeypatch.setitem(sys.modules, "picamera2", SimpleNamespace(Picamera2=Picamera2))
    spaces = SimpleNamespace(Smpte170m=lambda: "BT.601")
    monkeypatch.setitem(sys.modules, "libcamera", SimpleNamespace(ColorSpace=spaces))
    return partial(mocked, camera__kind="picamera2", camera__width=200, camera__height=100)


def test_the_pi_cameras_second_stream_gives_the_small_frames(pi_camera):
    _, small, detail, second = take(4, "camera", pi_camera()[0], Board())
    assert (type(detail), detail.stamp, detail.image.shape) == (
        DetailFrame,
        small.stamp,
        (640, 1280, 3),
    )
    assert (type(second), small.image.shape, Picamera2.colour_space) == (
        Frame,
        (100, 200, 3),
        "BT.601",
    )
    assert np.abs(small.image - np.array([0, 0, 255])).max() <= 1
    assert (detail.image == (0, 0, 255)).all()


def test_the_pi_camera(pi_camera, monkeypatch):
    parameters = pi_camera(camera__detail_width=0)[0]
    before = time.time()
    lens, frame = take(2, "camera", parameters, Board())
    assert (lens.size, lens.stamp) == ((200, 100), frame.stamp)
    assert frame.image.shape == (100, 200, 3)
    assert (frame.image == (0, 0, 255)).all()
    assert Picamera2.mode == (2304, 1296)  # the whole sensor, binned
    assert Picamera2.controls["LensPosition"] == pytest.approx(1 / 0.14)
    assert before - 0.031 < frame.stamp < time.time() - 0.029
    assert Picamera2.controls["ExposureTime"] * 1e-6 * 0.25 <= 0.0005
    for name, value, cause in (("stalled", True, "stopped"), ("cameras", (), "none found")):
        monkeypatch.setattr(Picamera2, name, value)
        with pytest.raises(InputError, match=cause):
            take(1, "camera", parameters, Board())


def test_a_missing_usb_camera_is_named(mocked, tmp_path):
    parameters = mocked(camera__kind="usb", camera__device=str(tmp_path / "video9"))[0]
    with pytest.raises(InputError, match="video9: no camera"):
        take(1, "camera", parameters, Board())


def test_a_video_file_loops_at_the_cameras_size(mocked, tmp_path):
    video = cv2.VideoWriter(
        file := str(tmp_path / "a.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 5, (96, 64)
    )
    for level in (50, 150):
        video.write(np.full((64, 96, 3), level, np.uint8))
    video.release()
    parameters = mocked(camera__kind="video", camera__device=file)[0]
    frames = take(3, "camera", parameters, Board(), Frame)
    assert [f.image.mean() for f in frames] == pytest.approx([50, 150, 50], abs=3)
    assert (
        frames[0].image.shape[1::-1] == take(1, "camera", parameters, Board(), CameraInfo)[0].size
    )
