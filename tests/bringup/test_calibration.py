import io
import json
import math

import cv2
import numpy as np
import pytest

from weldcrawler.bringup import camera_calibration
from weldcrawler.bringup.adhesion_calibration import calibrate_adhesion
from weldcrawler.bringup.doctor import Doctor
from weldcrawler.bringup.imu_calibration import calibrate_imu
from weldcrawler.bringup.wheel_calibration import calibrate_wheels
from weldcrawler.core.errors import InputError
from weldcrawler.core.signals import PanTiltState
from weldcrawler.hardware.mock import bench, drivetrain
from weldcrawler.perception.camera_model import camera_mount
from weldcrawler.settings.calibration import load_calibration, save_calibration_section
from weldcrawler.settings.robot import load_robot

MOUNT = {"x": 0.131, "y": -0.004, "height": 0.124, "pitch_deg": 62, "yaw_deg": 3, "roll_deg": -2}
MATRIX = np.array([[470.0, 0, 312], [0, 470, 247], [0, 0, 1]])


def view(**mount):
    """The board where the sheet puts it, as a camera so mounted sees it."""
    robot, squares = load_robot(measured={"camera": mount}), np.indices((7, 10)).sum(0) % 2
    picture = np.pad(np.kron(squares * 200 + 20, np.ones((60, 60))), 200, constant_values=220)
    pixel, (rows, columns) = camera_calibration.SQUARE_SIZE / 60, np.array(picture.shape) - 1
    ahead = camera_calibration.board_distance(load_robot().camera) + rows / 2 * pixel
    camera = camera_mount(robot, PanTiltState(0))
    origin = np.array([ahead, columns / 2 * pixel, -robot.wheels.radius]) - camera.place
    warp = MATRIX @ camera.axes.T @ np.c_[(0, -pixel, 0), (-pixel, 0, 0), origin]
    smooth = cv2.GaussianBlur(picture.astype(np.uint8), (0, 0), 1.5)
    return cv2.warpPerspective(smooth, warp, (640, 480), borderValue=220)


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    folder, mounts = tmp_path_factory.mktemp("board"), [MOUNT]
    for pitch, yaw in ((50, 0), (85, 20), (55, -25), (55, 25), (75, -20), (89, 0), (45, 10)):
        back = 0.15 / math.tan(math.radians(pitch)) * np.exp(1j * math.radians(yaw))
        mounts.append(
            {
                "x": 0.19 - back.real,
                "y": -back.imag,
                "height": 0.15,
                "pitch_deg": pitch,
                "yaw_deg": yaw,
            }
        )
    for number, mount in enumerate(mounts):
        cv2.imwrite(str(folder / f"{number}.png"), view(**mount))
    return sorted(folder.iterdir())


def test_the_camera_is_found_from_photos_and_bound_to_its_size(crawler, photos, tmp_path, capfd):
    from weldcrawler.cli import main

    status, (result,), _ = crawler("calibrate", "camera", *photos)
    optics = load_calibration(tmp_path / "config/crawler/calibration.yaml").camera
    assert (status, result["camera"]["size"]) == (0, [640, 480])
    assert (*optics.focal, *optics.centre) == pytest.approx((470, 470, 312, 247), abs=2)
    for name, value in optics.mount:
        assert value == pytest.approx(MOUNT[name], abs=0.3 if "deg" in name else 0.001)
    (tmp_path / "small.yaml").write_text("camera: {width: 320, height: 240}")
    assert (
        main(["bringup", "--mock", "--params=small.yaml", f"--calibration={result['file']}"]) == 2
    )
    assert "it is for 640x480, and the camera is set to 320x240" in capfd.readouterr().err


@pytest.mark.parametrize(
    ("chosen", "cause"),
    [([0, 1, 2], "6 are needed"), ([0] * 8, "too alike"), (range(6, -1, -1), "puts the camera")],
)
def test_poor_views_are_refused(crawler, photos, tmp_path, chosen, cause):
    status, _, error = crawler("calibrate", "camera", *(photos[i] for i in chosen))
    assert (status, (tmp_path / "config").exists()) == (2, False)
    assert cause in error


def test_the_camera_is_found_from_live_views(crawler, photos, tmp_path, monkeypatch):
    video = cv2.VideoWriter("a.avi", cv2.VideoWriter.fourcc(*"FFV1"), 30, (640, 480))
    for photo in np.repeat(photos, 8):
        video.write(cv2.imread(str(photo)))
    video.release()
    (tmp_path / "p.yaml").write_text(
        "camera: {kind: video, device: a.avi, rate: 60}\nservos: {kind: none}"
    )
    monkeypatch.setattr("sys.stdin", io.StringIO("\n" * 11))
    (result,) = crawler("calibrate", "camera", "--params=p.yaml")[1]
    assert result["camera"]["mount"]["height"] == pytest.approx(MOUNT["height"], abs=0.001)


def test_the_sheet(crawler, tmp_path):
    assert crawler("calibrate", "board")[0] == 0
    sheet = (tmp_path / "board.svg").read_text()
    assert sheet.count('width="10.0"') == 35
    assert "M5 170.0H205" in sheet  # 110 mm from the board's middle to the front axle


class Builder:
    """Answers by watching the wheels."""

    def __init__(self, board):
        assert board.pin_factory
        self.wheels, self.index, self.start = board.drivetrain.wheels, -1, 0
        board.drivetrain.mass = 0

    def __call__(self, question, answers):
        if question.startswith(("Watch", "Mark")):
            self.index = (self.index + 1) % 4
            self.start = self.wheels[self.index].angle
        turns = (self.wheels[self.index].angle - self.start) / math.tau
        if "forward" in answers:
            return "forward" if turns > 0 else "backward" if turns else "neither"
        return "yes" if f" {abs(turns):.1f} " in question else "no"


@pytest.fixture
def hurried(monkeypatch):
    monkeypatch.setattr("weldcrawler.bringup.wheel_calibration.NUDGE_TIME", 0.25)
    monkeypatch.setattr("weldcrawler.bringup.wheel_calibration.COUNTED_TURNS", 0.7)


def test_the_wheels_directions_are_found(mocked, hurried):
    parameters, board = mocked()
    found = calibrate_wheels(parameters, board, Builder(board))
    assert found == {"motors": list(bench.MOTOR_SIGNS), "encoders": list(bench.ENCODER_SIGNS)}


@pytest.mark.parametrize("cause", ["watchdog", "encoders.front_left", "counts_per_turn"])
def test_a_wrong_build_is_not_calibrated(mocked, hurried, monkeypatch, cause):
    parameters, board = mocked()
    builder = Builder(board)
    if cause == "watchdog":
        monkeypatch.setattr(drivetrain, "WATCHDOG_TIMEOUT", math.inf)
    else:
        builder.wheels[0].encoder_gain = 2 * (cause == "counts_per_turn")
    with pytest.raises(InputError, match=cause):
        calibrate_wheels(parameters, board, builder)


@pytest.mark.parametrize("kind", ["hx711", "hall"])
def test_the_adhesion_sensors_span(mocked, kind):
    parameters, board = mocked(grip__kind=kind)

    def move(place, answers):
        board.bench.pull = 0 if "wood" in place else 366.12

    span = calibrate_adhesion(parameters, board, 366.12, move)
    assert (span["free"][0], span["held"][-1]) == pytest.approx(bench.RAW_RANGES[kind], rel=0.01)
    with pytest.raises(InputError, match="nearly the same"):
        calibrate_adhesion(parameters, board, 366.12, lambda *_: None)


def test_the_imus_offset_is_found_on_a_table_that_slopes(mocked):
    parameters, board = mocked(imu__yaw_deg=90)

    def turn(place, answers):
        board.bench.heading += math.pi

    with pytest.raises(InputError, match="level"):
        calibrate_imu(parameters, board, turn)
    board.bench.lean = math.radians(86)
    found = calibrate_imu(parameters, board, turn)
    assert complex(found["forward"], found["left"]) == pytest.approx(bench.IMU_OFFSET, abs=0.02)


def test_an_abandoned_calibration_stores_nothing(crawler, tmp_path, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO(""))
    status, _, error = crawler("calibrate", "wheels")
    assert (status, (tmp_path / "config").exists()) == (2, False)
    assert "nothing is stored" in error


def test_the_file_keeps_other_sections_and_refuses_a_newer_version(tmp_path):
    span = {"kind": "hx711", "free": [1], "held": [900], "pull": 300}
    save_calibration_section(file := tmp_path / "c.yaml", "adhesion", span)
    save_calibration_section(file, "wheels", {"motors": [1, -1, 1, -1]})
    assert dict(load_calibration(file).adhesion) == span
    file.write_text(newer := json.dumps({"version": 2, "lidar": 1}))
    with pytest.raises(InputError, match="newer"):
        save_calibration_section(file, "adhesion", span)
    assert file.read_text() == newer


def test_the_doctor_passes_a_sound_robot_and_drives_nothing(crawler):
    status, findings, _ = crawler("doctor", "--mock")
    assert status == 0, findings
    assert {"button", "encoders", "camera", "imu", "battery", "grip"} < {
        f["part"] for f in findings
    }


def test_the_doctor_says_how_to_fix_each_part(mocked):
    parameters, board = mocked(servos__kind="none")
    assert board.pin_factory
    del board.chips[0x68]
    board.bench.volts, board.bench.button, board.bench.camera_frozen = 9, True, True
    board.hx711.period = 0.1
    findings = dict(Doctor(parameters, board).check_all())
    fixes = {
        "imu": "i2cdetect",
        "battery": "charge",
        "button": "ground",
        "grip": "RATE",
        "camera": "reconnect",
    }
    for part, fix in fixes.items():
        assert findings[part].level == "error"
        assert fix in findings[part].text
    assert findings["servos"].text.startswith("left out")
    assert board.pin_factory.pin(5).function == "input"
