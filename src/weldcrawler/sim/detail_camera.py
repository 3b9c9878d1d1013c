"""The camera's large frames in Gazebo. They are slow to draw, so each is asked for."""

from __future__ import annotations

from weldcrawler.core.geometry import Pose, Twist
from weldcrawler.sim.camera_effects import CameraEffects
from weldcrawler.sim.detail_picker import DetailPicker
from weldcrawler.sim.gazebo_topics import GazeboTopics
from weldcrawler.sim.run_folder import RunFolder


class DetailCamera:
    """Asks for the frames that are due, and publishes them."""

    def __init__(self, run: RunFolder, topics: GazeboTopics) -> None:
        assert run.detail_size
        camera = run.robot.with_camera_pixels(run.detail_size).camera
        settings = run.settings
        self._topics = topics
        self._picker = DetailPicker(run.world)
        self._optics = CameraEffects(camera, run.world.conditions, settings.faults, settings.seed)

    def step(self, now: float, pose: Pose, twist: Twist) -> None:
        if self._picker.pick(now, pose):
            self._topics.request_detail()
        while self._topics.detail_frames:
            stamp, rendered = self._topics.detail_frames.popleft()
            image = self._optics(rendered, stamp, twist)
            if image is not None:
                self._topics.publish_detail(stamp, image)
