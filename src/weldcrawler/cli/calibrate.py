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
    from weldcrawler.core.arrays import Image
    from weldcrawler.settings.parameters import Parameters

TILTED_VIEWS = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "part",
        choices=("board", "camera", "wheels", "imu", "adhesion"),
        help="board writes the sheet",
    )
    add("photos", nargs="*", type=Path, metavar="PHOTO", help="camera: the one on the wall first")
    add("--pull", type=options.between(1, 10_000), metavar="N", help="adhesion: by a spring scale")
    add("--out", type=Path, default=Path("board.svg"), metavar="FILE", help="board: %(default)s")
    robot_options.add_files(parser)
    options.add_json(parser)


def ask(question: str, answers: tuple[str, ...]) -> str:
    while True:
        print(question, f"[{'/'.join(answers) or 'Enter'}] ", end="", file=sys.stderr, flush=True)
        if not (line := sys.stdin.readline()):
            raise InputError("calibration", "it ended before it was done, and nothing is stored")
        word = line.strip().lower()
        if not answers or (matches := [a for a in answers if word and a.startswith(word)]):
            return matches[0] if answers else ""


def _live_views(parameters: Parameters) -> Iterator[tuple[str, Image]]:
    from contextlib import closing

    from weldcrawler.hardware.board import Board
    from weldcrawler.hardware.camera import exposure
    from weldcrawler.hardware.drivers import build_driver, is_driven
    from weldcrawler.hardware.pace import Pace

    if not is_driven("camera", parameters):
        raise InputError("camera.kind", f"with {parameters.camera.kind}, give photos")
    with closing(build_driver("servos", parameters, board := Board()).readings(Pace())) as servos:
        next(servos)  # to their rest
    prompts = ["Stand the robot on the sheet's lines, on the wall or a flat plate."]
    prompts += ["Hold the board in view, at a new tilt and place."] * TILTED_VIEWS
    with closing(board.camera(parameters.camera, exposure(parameters))) as source:
        for number, prompt in enumerate(prompts):
            ask(prompt, ())
            for _ in range(8):  # past the frames that have waited in its buffers
                source.grab()
            yield f"view {number + 1}", source.retrieve()


def _camera(args: argparse.Namespace, parameters: Parameters) -> dict[str, Any]:
    from weldcrawler.bringup import chessboard
    from weldcrawler.core import media
    from weldcrawler.settings.calibration import robot_of

    photos = ((str(photo), media.read_image(photo)) for photo in args.photos)
    size = parameters.camera.width, parameters.camera.height
    views: list[Any] = []
    for name, image in photos if args.photos else _live_views(parameters):
        if image.shape[1::-1] != size:
            raise InputError(name, "it is not {}x{}, as the camera is set to".format(*size))
        if (found := chessboard.corners(image)) is not None:
            views.append(found)
        elif views:
            print(f"{name}: the whole board is not in view; skipped", file=sys.stderr)
        else:
            raise InputError(name, "the whole board must be in this first view")
    optics, error = chessboard.find_optics(views[0], views[1:], size, robot_of(parameters).camera)
    print(f"{len(views)} views fit to {error:.2f} px", file=sys.stderr)
    return optics


def run(args: argparse.Namespace) -> int:
    from weldcrawler.hardware.board import Board
    from weldcrawler.hardware.checks import wiring_problems
    from weldcrawler.settings.calibration import config_folder, load_calibration, robot_of, store

    file, args.calibration = args.calibration, None
    parameters = robot_options.configure(args)
    file = file or Path(parameters.files.calibration or config_folder() / "calibration.yaml")
    if file.exists():
        load_calibration(file)  # refused now, and not after the measuring
    parameters.files.calibration = ""  # measured afresh, against the robot as described
    if args.part == "board":
        from weldcrawler.bringup.chessboard import aimed_at, sheet

        robot = robot_of(parameters)
        args.out.write_text(sheet(aimed_at(robot.camera) - robot.wheels.wheelbase / 2))
        options.emit(args, {"file": str(args.out)}, f"print {args.out} on A4, at 100 %")
        return 0
    if problem := next(wiring_problems(parameters), None):
        raise problem
    if args.part == "camera":
        values = _camera(args, parameters)
    elif args.part == "wheels":
        from weldcrawler.bringup.wheels import find_directions

        values = find_directions(parameters, Board(), ask)
    elif args.part == "imu":
        from weldcrawler.bringup.level import find_offset

        values = find_offset(parameters, Board(), ask)
    elif args.pull:
        from weldcrawler.bringup.span import find_span

        values = find_span(parameters, Board(), args.pull, ask)
    else:
        raise InputError("--pull", "give the force that lifts the robot straight off the plate")
    store(file, args.part, values)
    options.emit(args, {"file": str(file), args.part: values}, f"{args.part}: stored in {file}")
    return 0
