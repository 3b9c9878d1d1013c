"""Generated runs for the recorder: real strips, and an inspector that knows the truth.

The wall has a bead along every whole metre of u and of v.
"""

from __future__ import annotations

import cmath
import math
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from weldcrawler.core import polylines
from weldcrawler.core.arrays import FloatArray, ImageBGR, Points
from weldcrawler.core.geometry import Pose, Twist
from weldcrawler.core.seam_map import SeamMap, Weld
from weldcrawler.core.signals import (
    Adhesion,
    Frame,
    InspectionResult,
    MapCorrection,
    MotionEstimate,
    RecordState,
    RunState,
)
from weldcrawler.core.states import Outcome, Phase, RunKind
from weldcrawler.core.weld_strip import PIXEL_SIZE, WeldStrips
from weldcrawler.inspection.surface.fusion import Calibration
from weldcrawler.inspection.surface.strip_search import Sighting
from weldcrawler.perception.bead_tracing import Bead
from weldcrawler.perception.camera_model import ideal_camera_info
from weldcrawler.perception.camera_view import CameraView
from weldcrawler.perception.projection import WallProjector
from weldcrawler.perception.strip_cutter import StripCutter
from weldcrawler.settings.job import parse_job
from weldcrawler.settings.parameters import load_parameters
from weldcrawler.settings.robot import load_robot
from weldcrawler.stack.runner import Runner
from weldcrawler.textures import steel

SIZE = 400, 300  # of frames
PIXELS = 2048  # to a metre of wall
BEAD = 28  # pixels of a bead's width
SPEED = 0.2  # m/s
THRESHOLD = 0.3  # of the fused scores
CORNERS = np.array([[0, 0], [399, 0], [399, 299], [0, 299]], np.float32)


class Defect(NamedTuple):
    place: complex
    size: complex = 0.005 + 0.005j  # along u and v
    label: str = "porosity"


def line(*corners: complex, closed: bool = False) -> Weld:
    return Weld(np.array(corners, complex), closed)


@cache
def _wall() -> ImageBGR:
    rng = np.random.default_rng(4)
    wall = np.tile(steel.plate_texture("rusty", (512, 512), rng), (4, 4, 1))
    bead = steel.bead_texture("rusty", wall.mean((0, 1)), rng, BEAD).colour
    bead = np.pad(bead[(len(bead) - BEAD) // 2 :][:BEAD], ((0, 0), (0, PIXELS), (0, 0)), "wrap")
    wall[:BEAD] = bead[:, :PIXELS]
    wall[:, :BEAD] = bead[:, :PIXELS].swapaxes(0, 1)
    return cv2.convertScaleAbs(np.roll(wall, -BEAD // 2, (0, 1)) * 255)


def _rim(place: complex, size: complex) -> Points:
    ring = np.exp(1j * np.linspace(0, math.tau, 32, endpoint=False)) / 2
    return place + ring.real * size.real + 1j * ring.imag * size.imag


class Drive:
    """A generated run, sent to the real defect mapper and recorder.

    `error` is how far the odometry is off. `tamper` may change a frame, or keep it from the
    inspector by returning None. `score` gives a defect's score in each frame; 0 is a miss.
    """

    def __init__(
        self,
        folder: Path,
        welds: Sequence[Weld],
        defects: Sequence[Defect] = (),
        job: dict[str, Any] | None = None,
        now: float = 1.0,
        **changes: Any,
    ) -> None:
        self.parameters = load_parameters(changes={"record.room": 0} | changes)
        self.recorder = Runner(self.parameters, ["recorder"])
        robot = load_robot()
        self._project = WallProjector(robot, self.parameters.site.diameter)
        self.camera_info = ideal_camera_info(robot.camera, SIZE)
        self.cutter = StripCutter(robot, self.parameters.site.diameter, self._beads)
        self._pose = Pose(0j, 0)
        self.score: Callable[[Defect], float] = lambda _: self._rng.uniform(0.5, 0.9)
        self.folder = folder
        self.defects = defects
        self.now = now
        self.error = 0j
        self.job = parse_job(job or {}, "job").as_json()
        self.tamper: Callable[[Pose, ImageBGR], ImageBGR | None] = lambda _, image: image
        self.period = 0.25  # s between frames
        self.inspected: list[Points] = []  # the true corners of each frame that was
        self._rng = np.random.default_rng(0)
        self.welds = welds
        self.phase = "following"
        self.uncertainty = 0.0
        self.introduce()

    def introduce(self) -> None:
        self.cutter.camera_info = self.camera_info
        self.send("camera/camera_info", self.camera_info)
        self.send("map/fix", MapCorrection(self.now))
        self.announce("waiting")
        self.chart(self.welds)

    def send(self, topic: str, signal: Any) -> None:
        self.recorder.publish(topic, signal, self.now)
        self.recorder.deliver_delayed(self.now)

    @property
    def state(self) -> RecordState:
        return self.recorder.latest.get("record/state", RecordState(0))

    def commit(self) -> None:
        self.recorder.step("recorder", "commit", self.now)

    def close(self) -> None:
        self.recorder.close(self.now)

    def restart(self) -> None:
        """Begin another session of the same run, with a new recorder."""
        self.close()
        self.recorder = Runner(self.parameters, ["recorder"])
        self.introduce()

    def announce(self, phase: str, outcome: str = "") -> None:
        state = RunState(
            self.now,
            str(self.folder),
            RunKind.SURVEY,
            Phase(phase),
            0,
            Outcome(outcome) if outcome else None,
            "",
            self.job,
        )
        self.send("run/state", state)

    def chart(self, welds: Sequence[Weld], **more: Any) -> None:
        self.send("map/seams", SeamMap(self.now, str(self.folder), list(welds), **more))

    def go(self, start: complex, end: complex) -> Drive:
        """With the robot's midpoint. The camera sees from 0.125 to 0.28 m ahead of that."""
        for place in np.linspace(start, end, round(abs(end - start) / SPEED / self.period) + 1):
            self.step(Pose(complex(place), cmath.phase(end - start)))
        return self

    def step(self, pose: Pose) -> None:
        self.now += self.period
        self.announce(self.phase)
        believed = pose._replace(place=pose.place + self.error)
        self.send("odom", MotionEstimate(self.now, believed, Twist(), self.uncertainty))
        margin = 3 + 0.4 * math.sin(3 * pose.place.imag) + self._rng.normal(0, 0.03)
        self.send("adhesion", Adhesion(self.now, True, 110 * margin, 110, margin, 0, 1, 0))
        corners = self._project(CORNERS, self.camera_info, pose)
        image = self._render(corners)
        seen = self.tamper(pose, image)
        self.send("camera/image_raw", Frame(self.now, image if seen is None else seen))
        if seen is not None:
            self.inspected.append(corners)
            self._pose = pose
            self.cutter.heading = pose.heading
            strips = self.cutter(Frame(self.now, seen))
            self.send("weld/strips", strips)
            self.send("indications", self.result(strips, [*self._sightings(strips)]))

    def result(self, strips: WeldStrips, sightings: list[Sighting]) -> InspectionResult:
        """The inspector's result for these strips."""
        details = {
            "recall": {"porosity": 0.51, "crack": 0.48},
            "precision": "fp32",
            "sightings": sightings,
            "fusion": {each.label: Calibration(THRESHOLD) for each in sightings},
        }
        verdict = "review" if sightings else "no indication"
        if not strips.strips:
            return InspectionResult(
                strips.stamp, "surface", SIZE, "not assessed", "no weld was found", [], details
            )
        return InspectionResult(strips.stamp, "surface", SIZE, verdict, "", [], details)

    def end(self, outcome: str = "completed") -> Path:
        self.announce("ended", outcome)
        self.close()
        return self.folder

    def _near_camera(self, places: Any) -> Any:
        """The same places on a shell, by the shortest way round from the robot."""
        return self._pose.place + self.parameters.site.wrap_offset(places - self._pose.place)

    def _beads(self, _: ImageBGR, view: CameraView) -> list[Bead]:
        """The stretch of each true weld that is in view."""
        beads = []
        for weld in self.welds:
            along = polylines.arc_lengths(weld.points)
            points = np.interp(np.arange(0, along[-1] + 0.005, 0.01), along, weld.points)
            points = (self._near_camera(points) - self._pose.place) / cmath.rect(1, view.heading)
            points = points[np.abs(points - 0.2) < 0.16]
            if len(points) > 1 and np.abs(np.diff(points)).max() < 0.02:
                beads.append(Bead(points, BEAD / PIXELS))
        return beads

    def _sightings(self, frame: WeldStrips) -> Iterator[Sighting]:
        for number, strip in enumerate(each.placed(self._pose) for each in frame.strips):
            size = np.array([strip.length, strip.width] * 2) / PIXEL_SIZE
            for defect in self.defects:
                rim = _rim(self._near_camera(defect.place), defect.size)
                if np.abs(rim - strip.centerline.mean()).min() > 0.2:
                    continue
                pixels = strip.pixels_at(strip.locate(rim))
                box = np.r_[pixels.min(0), pixels.max(0)].clip(0, size)
                width, length = sorted((box[2:] - box[:2]) * PIXEL_SIZE)
                score = self.score(defect) if width > 0.001 else 0
                if score:
                    yield Sighting(number, defect.label, score, box.tolist(), length, width)

    def _render(self, corners: Points) -> ImageBGR:
        origin = complex(round(corners[0].real), round(corners[0].imag))

        def texels(places: Points) -> FloatArray:
            return ((places - origin) * PIXELS).astype(np.complex64).view(np.float32).reshape(-1, 2)

        warp = cv2.getPerspectiveTransform(texels(corners), CORNERS)
        image = cv2.warpPerspective(_wall(), warp, SIZE, borderMode=cv2.BORDER_WRAP)
        image[0, 0] = self._rng.integers(256, size=3)  # or a standing camera would seem frozen
        for place, size, _ in self.defects:
            rim = _rim(origin + self.parameters.site.wrap_offset(place - origin), size)
            edges = np.linspace(rim, np.roll(rim, 1), 8).ravel()
            if len(edges := edges[np.abs(edges - corners.mean()) < 0.2]):
                pixels = cv2.perspectiveTransform(texels(edges)[None], warp)[0]
                cv2.fillConvexPoly(image, cv2.convexHull(pixels.astype(np.int32)), (30, 30, 35))
        return image


def pore_in_view(stamp: float) -> list[tuple[str, Any]]:
    """The surface inspector's topics and signals for a frame with a pore in its middle."""
    robot = load_robot()
    bead = Bead(np.array([0.12, 0.3], complex), BEAD / PIXELS)
    image = np.random.default_rng(0).integers(60, 200, (*SIZE[::-1], 3), np.uint8)
    cutter = StripCutter(robot, 0, lambda *_: [bead])
    cutter.camera_info = ideal_camera_info(robot.camera, SIZE)
    strips = cutter(Frame(stamp, image))
    strip = strips.strips[0]
    x, y = strip.pixels_at(strip.locate(np.array([0.1856 + 0j])))[0]
    pore = Sighting(0, "porosity", 0.9, [x - 15, y - 15, x + 15, y + 15], 0.006, 0.006)
    details = {"sightings": [pore], "fusion": {"porosity": Calibration(THRESHOLD)}}
    result = InspectionResult(stamp, "surface", SIZE, "review", "", [], details)
    return [("weld/strips", strips), ("indications", result)]
