"""The simulated robot's laser line scanner."""

from __future__ import annotations

import cmath

import numpy as np

from weldcrawler.core.arrays import FloatArray, Polyline
from weldcrawler.core.geometry import Pose
from weldcrawler.settings.robot import Robot
from weldcrawler.sim.wall import distance_to_segments
from weldcrawler.sim.world import Seam, World

NOISE = 3e-5  # m, one standard deviation
SEGMENT_LENGTH = 0.01  # m, of the straight pieces that stand for a bead


class LineScanner:
    """Computes height profiles across the robot's path from the shapes of the world's beads."""

    def __init__(self, robot: Robot, world: World, seed: int) -> None:
        scanner = robot.scanner
        self._wall = world.wall
        self._scan_line = scanner.x + 1j * np.linspace(-0.5, 0.5, scanner.points) * scanner.width
        self._rng = np.random.default_rng(seed)
        self._base_height = robot.wheels.radius
        self._search_radius = scanner.width / 2 + 0.04
        self._beads: list[tuple[Seam, Polyline]] = []
        for seam in world.seams:
            for start, end in seam.stretches(world.wall):
                along = np.linspace(start, end, int((end - start) / SEGMENT_LENGTH) + 2)
                self._beads.append((seam, seam.at(world.wall, along)))

    def __call__(self, pose: Pose) -> FloatArray:
        """Returns the profile at a pose, as N x 3 points in metres in the robot's frame."""
        wall = self._wall
        offsets = self._scan_line * cmath.rect(1, pose.heading)
        places = pose.place + offsets
        heights = np.zeros(len(offsets))
        for seam, centreline in self._beads:
            starts = centreline[:-1]
            near = np.abs(wall.shortest_offset(starts - places.mean())) < self._search_radius
            if near.any():
                from_starts = wall.shortest_offset(places[:, None] - starts[near])
                distances = distance_to_segments(from_starts, np.diff(centreline)[near])
                heights = np.maximum(heights, seam.cap_height(distances))
        shell_drop = offsets.real**2 / wall.diameter if wall.diameter else 0
        heights -= self._base_height + shell_drop
        heights += self._rng.normal(0, NOISE, len(heights))
        return np.c_[self._scan_line.real, self._scan_line.imag, heights].astype(np.float32)
