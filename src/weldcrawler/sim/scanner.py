"""A line scanner on the simulated robot. Its profiles are worked out from the world's beads."""

from __future__ import annotations

import cmath

import numpy as np

from weldcrawler.core.arrays import Floats
from weldcrawler.core.geometry import Pose
from weldcrawler.settings.robot import Robot
from weldcrawler.sim.world import World
from weldcrawler.textures import steel

NOISE, PIECE = 3e-5, 0.01  # m


class LineScanner:
    def __init__(self, robot: Robot, world: World, seed: int) -> None:
        scanner, self._wall = robot.scanner, world.wall
        self._line = scanner.x + 1j * np.linspace(-0.5, 0.5, scanner.points) * scanner.width
        self._rng, self._below = np.random.default_rng(seed), robot.wheels.radius
        self._reach = scanner.width / 2 + 0.04
        self._beads = []
        for seam in world.seams:
            for start, end in seam.stretches(world.wall):
                along = np.linspace(start, end, int((end - start) / PIECE) + 2)
                self._beads.append((seam, seam.at(world.wall, along)))

    def __call__(self, pose: Pose) -> Floats:
        """N x 3 metres in the robot's frame."""
        wall, offsets = self._wall, self._line * cmath.rect(1, pose.heading)
        places, heights = pose.place + offsets, np.zeros(len(offsets))
        for seam, knots in self._beads:
            near = np.abs(wall.nearest(knots[:-1] - places.mean())) < self._reach
            if near.any():
                steps, away = np.diff(knots)[near], wall.nearest(places[:, None] - knots[:-1][near])
                distance = np.abs(away - (away / steps).real.clip(0, 1) * steps).min(1)
                heights = np.maximum(heights, steel.cap(distance, seam.width, seam.height))
        heights -= self._below + (offsets.real**2 / wall.diameter if wall.diameter else 0)
        heights += self._rng.normal(0, NOISE, len(heights))
        return np.c_[self._line.real, self._line.imag, heights].astype(np.float32)
