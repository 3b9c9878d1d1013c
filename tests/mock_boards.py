"""Fixtures that give a mock board with its parameters."""

import pytest

from weldcrawler.bringup.configuration import ConfigFiles, configure
from weldcrawler.hardware.mock.board import MockBoard


class Clock:
    now = 1000.0

    def __call__(self):
        return self.now


@pytest.fixture
def mocked(tmp_path):
    """Gives (parameters, board) for changes named as in ROS, with `__` for the dot."""
    boards = []

    def make(clock=None, robot=None, **changes):
        (folder := tmp_path / f"mock{len(boards)}").mkdir()
        if robot:
            (folder / "robot.yaml").write_text(robot)
        files = ConfigFiles(robot=robot and folder / "robot.yaml")
        parameters = configure(files, {k.replace("__", "."): v for k, v in changes.items()}, folder)
        boards.append(MockBoard(parameters, clock) if clock else MockBoard(parameters))
        return parameters, boards[-1]

    return make


@pytest.fixture
def clock():
    return Clock()
