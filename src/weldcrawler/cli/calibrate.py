"""Measure the camera, the wheels, the IMU or the adhesion sensor, and store the result."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from weldcrawler.cli import options, robot_options
from weldcrawler.core.errors import InputError

if TYPE_CHECKING:
    from weldcrawler.core.arrays import FloatArray, ImageBGR
    from weldcrawler.settings.parameters import Parameters

TILTED_VIEWS = 10
BUFFERED_FRAMES = 8  # that may have waited in the camera's buffers during a prompt


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "part",
        choices=("board", "camera", "wheels", "imu", "adhesion"),
        help="what to calibrate; `board` writes the chessboard sheet to print for `camera`",
    )
    add(
        "photos",
        nargs="*",
        type=Path,
        metavar="PHOTO",
        help="for camera: photos of the sheet, first the one with the robot standing on it",
    )
    add(
        "--pull",
        type=options.between(1, 10_000),
        metavar="N",
        help="for adhesion: the force that lifts the robot off the plate, by a spring scale",
    )
    add(
        "--out",
        type=Path,
        default=Path("board.svg"),
        metavar="FILE",
        help="for board: the file to write (default: %(default)s)",
    )
    robot_options.add_files(parser)
    options.add_json(parser)


def ask(question: str, answers: tuple[str, ...]) -> str:
    """Asks on the terminal until the reply begins an answer. With no answers, waits for Enter."""
    while True:
        print(question, f"[{'/'.join(answers) or 'Enter'}] ", end="", file=sys.stderr, flush=True)
        line = sys.stdin.readline()
        if not line:
            raise InputError("calibration", "it ended before it was done, and nothing is stored")
        if not answers:
            return ""
        word = line.strip().lower()
        for answer in answers:
            if word and answer.startswith(word):
                return answer


def _live_views(parameters: Parameters) -> Iterator[tuple[str, ImageBGR]]:
    """Prompts for each view, and yields its name and the camera's frame."""
    from contextlib import closing

    from weldcrawler.hardware.board import Board
    from weldcrawler.hardware.drivers import build_driver, needs_driver
    from weldcrawler.hardware.loop_rate import LoopRate

    if not needs_driver("camera", parameters):
        raise InputError("camera.kind", f"with {parameters.camera.kind}, give photos")
    board = Board()
    with closing(build_driver("servos", parameters, board).readings(LoopRate())) as servos:
        next(servos)  # centres them
    prompts = ["Stand the robot on the sheet's lines, on the wall or a flat plate."]
    prompts += ["Hold the board in view, at a new tilt and place."] * TILTED_VIEWS
    with closing(board.open_camera(parameters.camera, parameters.exposure)) as source:
        for number, prompt in enumerate(prompts):
            ask(prompt, ())
            for _ in range(BUFFERED_FRAMES):
                source.grab()
            yield f"view {number + 1}", source.retrieve()


def _calibrate_camera(args: argparse.Namespace, parameters: Parameters) -> dict[str, Any]:
    from weldcrawler.bringup.camera_calibration import calibrate_camera, find_corners
    from weldcrawler.core import media
    from weldcrawler.settings.calibration import robot_of

    photos = ((str(photo), media.read_image(photo)) for photo in args.photos)
    size = parameters.camera.width, parameters.camera.height
    views: list[FloatArray] = []
    for name, image in photos if args.photos else _live_views(parameters):
        if image.shape[1::-1] != size:
            raise InputError(name, "it is not {}x{}, as the camera is set to".format(*size))
        corners = find_corners(image)
        if corners is not None:
            views.append(corners)
        elif views:
            print(f"{name}: the whole board is not in view; skipped", file=sys.stderr)
        else:
            raise InputError(name, "the whole board must be in this first view")
    section, error = calibrate_camera(views[0], views[1:], size, robot_of(parameters).camera)
    print(f"{len(views)} views fit to {error:.2f} px", file=sys.stderr)
    return section


def _write_sheet(args: argparse.Namespace, parameters: Parameters) -> None:
    from weldcrawler.bringup.camera_calibration import board_distance, printable_sheet
    from weldcrawler.settings.calibration import robot_of

    robot = robot_of(parameters)
    args.out.write_text(printable_sheet(board_distance(robot.camera) - robot.wheels.wheelbase / 2))
    options.emit(args, {"file": str(args.out)}, f"print {args.out} on A4, at 100 %")


def _measure(args: argparse.Namespace, parameters: Parameters) -> dict[str, Any]:
    """Returns the calibration file's section for the chosen part."""
    from weldcrawler.hardware.board import Board

    if args.part == "camera":
        return _calibrate_camera(args, parameters)
    if args.part == "wheels":
        from weldcrawler.bringup.wheel_calibration import calibrate_wheels

        return calibrate_wheels(parameters, Board(), ask)
    if args.part == "imu":
        from weldcrawler.bringup.imu_calibration import calibrate_imu

        return calibrate_imu(parameters, Board(), ask)
    if not args.pull:
        raise InputError("--pull", "give the force that lifts the robot straight off the plate")
    from weldcrawler.bringup.adhesion_calibration import calibrate_adhesion

    return calibrate_adhesion(parameters, Board(), args.pull, ask)


def run(args: argparse.Namespace) -> int:
    from weldcrawler.hardware.checks import wiring_problems
    from weldcrawler.settings.calibration import (
        config_folder,
        load_calibration,
        save_calibration_section,
    )

    named = args.calibration
    args.calibration = None  # it is the file to write, and need not exist yet
    parameters = robot_options.configure(args)
    file = named or Path(parameters.files.calibration or config_folder() / "calibration.yaml")
    if file.exists():
        load_calibration(file)  # a bad file is refused now, and not after the measuring
    parameters.files.calibration = ""  # the part is measured afresh, on the robot as described
    if args.part == "board":
        _write_sheet(args, parameters)
        return 0
    for problem in wiring_problems(parameters):
        raise problem
    section = _measure(args, parameters)
    save_calibration_section(file, args.part, section)
    options.emit(args, {"file": str(file), args.part: section}, f"{args.part}: stored in {file}")
    return 0
