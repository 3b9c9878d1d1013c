"""Picks the large frames that a simulation draws. Each costs as much as sixteen small ones."""

from __future__ import annotations

import math

import numpy as np

from weldcrawler.core.geometry import Pose
from weldcrawler.perception.frame_picker import FramePicker, view_middle
from weldcrawler.sim.world import World

VIEW_RADIUS = 0.11  # m
BARE_PERIOD = 1.5  # s from one frame to the next, at the least, while the plate in view is bare


class DetailPicker:
    """Picks those that the camera's driver would, but few of plate that has nothing on it."""

    def __init__(self, world: World) -> None:
        self._world = world
        self._picker = FramePicker()
        self._stamp = -math.inf

    def pick(self, stamp: float, pose: Pose) -> bool:
        if not self._picker.pick(stamp, pose):
            return False
        world = self._world
        lines = *world.seams, *world.scratches
        middle = np.array([view_middle(pose)])
        distances = (line.distance_to(world.wall, middle) for line in lines)
        if stamp - self._stamp < BARE_PERIOD and all(each > VIEW_RADIUS for each in distances):
            return False
        self._stamp = stamp
        return True
