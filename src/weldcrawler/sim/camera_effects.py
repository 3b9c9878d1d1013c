"""What a real camera adds to a clean rendering: changing light, motion blur, noise and faults."""

from __future__ import annotations

import math

import cv2
import numpy as np

from weldcrawler.core.arrays import ImageBGR
from weldcrawler.core.geometry import Twist
from weldcrawler.settings.robot import Camera
from weldcrawler.sim.settings import Fault
from weldcrawler.sim.world import Conditions

DARK_LEVEL = 8  # grey levels, of a camera whose lamp has failed


class CameraEffects:
    """Turns clean renderings into the frames that a real camera would deliver."""

    def __init__(
        self, camera: Camera, conditions: Conditions, faults: dict[str, float], seed: int
    ) -> None:
        self._camera = camera
        self._conditions = conditions
        self._faults = faults
        self._rng = np.random.default_rng(seed)
        self._lighting_phases = self._rng.uniform(0, math.tau, 3)
        width, height = camera.pixels
        # Each frame takes a different window of this, which is far cheaper than new noise.
        noise = self._rng.normal(0, conditions.noise, width * height * 6)
        self._noise = noise.round().astype(np.int16)
        self._last_frame: ImageBGR | None = None

    def __call__(self, image: ImageBGR, stamp: float, twist: Twist) -> ImageBGR | None:
        """Returns the frame, or None if it is dropped. The order of the colours does not matter."""
        if Fault.CAMERA_DROP.is_active(self._faults, stamp):
            return None
        if Fault.CAMERA_FREEZE.is_active(self._faults, stamp) and self._last_frame is not None:
            return self._last_frame
        image = self._add_motion_blur(image, twist)
        image = self._vary_lighting(image, stamp)
        if Fault.CAMERA_DARK.is_active(self._faults, stamp):
            image = np.full_like(image, DARK_LEVEL)
        start = self._rng.integers(image.size)
        noise = self._noise[start : start + image.size].reshape(image.shape)
        self._last_frame = cv2.add(image, noise, dtype=cv2.CV_8U)
        return self._last_frame

    def _add_motion_blur(self, image: ImageBGR, twist: Twist) -> ImageBGR:
        camera = self._camera
        scale = camera.focal_length(image.shape[1]) / camera.height * self._conditions.exposure
        blur = (twist.linear + 1j * twist.turn * camera.x) * scale  # pixels
        if abs(blur) < 1:
            return image
        radius = math.ceil(abs(blur) / 2)
        kernel = np.zeros((2 * radius + 1, 2 * radius + 1), np.float32)
        for point in np.linspace(-0.5, 0.5, 8 * radius) * blur:
            kernel[radius + round(point.real), radius + round(point.imag)] += 1
        return cv2.filter2D(image, -1, kernel / kernel.sum())

    def _vary_lighting(self, image: ImageBGR, stamp: float) -> ImageBGR:
        """Lets the brightness drift, and sweeps a slanted band of shade across the view."""
        swing = self._conditions.lighting
        if not swing:
            return image
        level_phase, sweep_phase, slant = self._lighting_phases
        y, x = np.mgrid[0:1:12j, 0:1:16j]
        across_band = x * math.cos(slant) + y * math.sin(slant)
        shade = np.tanh(4 * np.sin(3 * across_band + 2.3 * stamp + sweep_phase))
        gain = (1 + swing * math.sin(1.7 * stamp + level_phase)) * (1 - swing * (1 + shade) / 3)
        gain = cv2.resize(gain.astype(np.float32), image.shape[1::-1])
        return cv2.multiply(image, cv2.merge([gain] * 3), dtype=cv2.CV_8U)
