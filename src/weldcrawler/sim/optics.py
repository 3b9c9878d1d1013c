"""What a real camera adds to a clean rendering: changing light, motion blur, noise and faults."""

from __future__ import annotations

import math

import cv2
import numpy as np

from weldcrawler.core.arrays import Image
from weldcrawler.core.geometry import Twist
from weldcrawler.settings.robot import Camera
from weldcrawler.sim.world import Conditions


class Optics:
    def __init__(
        self, camera: Camera, conditions: Conditions, faults: dict[str, float], seed: int
    ) -> None:
        self._camera, self._conditions, self._faults = camera, conditions, faults
        self._rng = np.random.default_rng(seed)
        self._phases = self._rng.uniform(0, math.tau, 3)
        width, height = camera.pixels
        # Each frame takes a different window of this, which is far cheaper than new noise.
        self._noise = (
            self._rng.normal(0, conditions.noise, width * height * 6).round().astype(np.int16)
        )
        self._last: Image | None = None

    def __call__(self, image: Image, stamp: float, twist: Twist) -> Image | None:
        """The frame as delivered, or None if there is none."""
        failed = {kind for kind, start in self._faults.items() if stamp >= start}
        if "camera_drop" in failed:
            return None
        if "camera_freeze" in failed and self._last is not None:
            return self._last
        image = self._lit(self._blurred(image, twist), stamp)
        if "camera_dark" in failed:
            image = np.full_like(image, 8)
        start = self._rng.integers(image.size)
        noise = self._noise[start : start + image.size].reshape(image.shape)
        self._last = cv2.add(image, noise, dtype=cv2.CV_8U)
        return self._last

    def _blurred(self, image: Image, twist: Twist) -> Image:
        camera = self._camera
        scale = camera.focal_length(image.shape[1]) / camera.height * self._conditions.exposure
        smear = (twist.linear + 1j * twist.turn * camera.x) * scale
        if abs(smear) < 1:
            return image
        reach = math.ceil(abs(smear) / 2)
        kernel = np.zeros((2 * reach + 1,) * 2, np.float32)
        for point in np.linspace(-0.5, 0.5, 8 * reach) * smear:
            kernel[reach + round(point.real), reach + round(point.imag)] += 1
        return cv2.filter2D(image, -1, kernel / kernel.sum())

    def _lit(self, image: Image, stamp: float) -> Image:
        """The overall level drifts, and a band of shade sweeps across the view at a slant."""
        if not (swing := self._conditions.lighting):
            return image
        level, sweep, slant = self._phases
        y, x = np.mgrid[0:1:12j, 0:1:16j]
        shade = np.tanh(
            4 * np.sin(3 * (x * math.cos(slant) + y * math.sin(slant)) + 2.3 * stamp + sweep)
        )
        gain = (1 + swing * math.sin(1.7 * stamp + level)) * (1 - swing * (1 + shade) / 3)
        gain = cv2.resize(gain.astype(np.float32), image.shape[1::-1])
        return cv2.multiply(image, cv2.merge([gain] * 3), dtype=cv2.CV_8U)
