"""The world file. Seen from outside the wall, +u is right and +v is up, in metres."""

from __future__ import annotations

import cmath
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from weldcrawler.core.arrays import Floats
from weldcrawler.core.errors import InputError
from weldcrawler.core.geometry import Pose
from weldcrawler.core.resources import resource
from weldcrawler.safety.magnets import MagnetFootprint, Plate
from weldcrawler.settings.schema import Model, read_yaml, validate
from weldcrawler.textures.steel import Surface

RIM = 0.2  # the default work area stays this far from the wall's edges
REACH = 0.16  # and none comes nearer than this, which keeps wheels and magnets on steel
MAX_SEAM_LENGTH = 200.0  # of all seams and scratches together

Metres = Annotated[float, Field(ge=-1000, le=1000)]
Pair = tuple[Metres, Metres]
Share = Annotated[float, Field(ge=0, le=1)]


class Wall(Model):
    shape: Literal["flat", "cylinder"]
    diameter: Annotated[float | None, Field(ge=1, le=200)] = None
    width: Annotated[float | None, Field(ge=0.5, le=200)] = None
    height: Annotated[float, Field(ge=0.5, le=50)]
    thickness: Annotated[float, Field(ge=0.001, le=0.2)] = 0.01
    coating: Annotated[float, Field(ge=0, le=0.02)] = 0.0

    @property
    def plate(self) -> Plate:
        return Plate(self.thickness, self.coating, 2 / self.diameter if self.diameter else 0.0)

    @property
    def span(self) -> float:
        """From the left edge to the right, or once around."""
        return math.pi * self.diameter if self.diameter else self.width or 0.0

    def nearest(self, offset: Any) -> Any:
        """An offset u + iv, or an array of them, the short way round a shell."""
        return offset - np.round(offset.real / self.span) * self.span if self.diameter else offset

    def to_space(self, place: Floats, out: Floats | float = 0.0) -> Floats:
        """Gazebo's x, y, z of places u + iv that are `out` from the wall."""
        u, v, out = np.broadcast_arrays(place.real, place.imag, out)
        if not self.diameter:
            return np.stack([out, u, v], -1)
        angle, radius = 2 * u / self.diameter, self.diameter / 2 + out
        return np.stack([radius * np.cos(angle), radius * np.sin(angle), v], -1)

    def from_space(
        self, x: float, y: float, z: float
    ) -> tuple[complex, float, tuple[float, float]]:
        """The place, the distance out, and the x and y of the wall's normal there."""
        if not self.diameter:
            return complex(y, z), x, (1.0, 0.0)
        radius = math.hypot(x, y)
        place = complex(math.atan2(y, x) * self.diameter / 2, z)
        return place, radius - self.diameter / 2, (x / radius, y / radius)

    def unroll(self, points: Floats) -> tuple[Floats, Floats, Floats]:
        """As `from_space`, for rows of x, y, z. The normals are rows too."""
        x, y, z = points.T
        normals = np.zeros_like(points)
        if not self.diameter:
            normals[:, 0] = 1
            return y + 1j * z, x, normals
        radius = np.hypot(x, y)
        normals[:, :2] = points[:, :2] / radius[:, None]
        return np.arctan2(y, x) * self.diameter / 2 + 1j * z, radius - self.diameter / 2, normals

    def holds(self, place: Any, slack: float = 0.0) -> Any:
        """Whether a place u + iv, or each of an array of them, is on the wall."""
        u, v = place.real, place.imag
        across = bool(self.diameter) or (-slack <= u) & (u <= self.span + slack)
        return across & (-slack <= v) & (v <= self.height + slack)


class Line(Model):
    points: list[Pair]
    closed: bool = False

    def corners(self, wall: Wall) -> tuple[Floats, Floats]:
        """The points as u + iv, with the first again if closed, and the distance along to each."""
        places = np.array([complex(*point) for point in self.points])
        if self.closed:
            places = np.append(places, places[-1] + wall.nearest(places[0] - places[-1]))
        places = places[np.r_[True, np.abs(np.diff(places)) > 1e-6]]
        return places, np.r_[0, np.abs(np.diff(places)).cumsum()]

    def at(self, wall: Wall, along: Floats) -> Floats:
        places, distances = self.corners(wall)
        return np.interp(along, distances, places)

    def length(self, wall: Wall) -> float:
        return float(self.corners(wall)[1][-1])


class Photo(Model):
    file: str
    width: Annotated[float, Field(ge=0.01, le=0.5)]


class Defect(Model):
    s: Annotated[float, Field(ge=0)]
    kind: str
    size: Annotated[float, Field(gt=0, le=0.1)]


class Seam(Line):
    id: str | int = ""
    width: Annotated[float, Field(ge=0.004, le=0.05)] = 0.014
    height: Annotated[float, Field(ge=0.0002, le=0.012)] = 0.003
    gaps: list[Pair] = Field(default_factory=list)
    defects: list[Defect] = Field(default_factory=list)
    photo: Photo | None = None

    def stretches(self, wall: Wall) -> Iterator[tuple[float, float]]:
        """From where to where along the seam there is a bead."""
        start = 0.0
        for low, high in [*sorted(self.gaps), (self.length(wall), math.inf)]:
            if low > start + 0.001:
                yield start, low
            start = max(start, high)


class Scratch(Line):
    width: Annotated[float, Field(ge=0.0005, le=0.02)] = 0.002


class WeakPatch(Model):
    u: Metres
    v: Metres
    radius: Annotated[float, Field(ge=0, le=1000)]
    strength: Share
    edge: Annotated[float, Field(ge=0, le=10)] = 0.15


class WorkArea(Model):
    u: Pair | None = None
    v: Pair | None = None


class Start(Model):
    u: Metres
    v: Metres
    heading_deg: Annotated[float, Field(ge=-360, le=360)]


class Conditions(Model):
    lighting: Annotated[float, Field(ge=0, le=0.9)] = 0.0  # the share by which brightness swings
    noise: Annotated[float, Field(ge=0.5, le=40)] = 1.5  # grey levels
    exposure: Annotated[float, Field(ge=0, le=0.05)] = 0.0  # s of motion blur
    delay: Annotated[float, Field(ge=0, le=0.1)] = 0.0  # s added to each frame's age
    slip: Annotated[float, Field(ge=0, le=0.02)] = 0.0  # m/s of creep under the robot's weight
    pitch_error_deg: Annotated[float, Field(ge=-5, le=5)] = 0.0  # of the camera's mount


class World(Model):
    wall: Wall
    surface: Surface = "bare"
    seams: list[Seam] = Field(default_factory=list)
    scratches: list[Scratch] = Field(default_factory=list)
    weak_patches: list[WeakPatch] = Field(default_factory=list)
    work_area: WorkArea = WorkArea()
    conditions: Conditions = Conditions()
    start: Start

    def strength(self, place: Any, cell_size: float = 1e-9) -> Any:
        """The share of a magnet's pull that the steel gives at a place, or at each of an array.

        A cell of a magnet's face crosses even the sharpest edge over its own size.
        """
        share = 1.0 * self.wall.holds(place)
        for patch in self.weak_patches:
            outside = abs(self.wall.nearest(place - complex(patch.u, patch.v))) - patch.radius
            recovered = np.clip(0.5 + (outside - patch.edge / 2) / max(patch.edge, cell_size), 0, 1)
            share = np.minimum(share, patch.strength + (1 - patch.strength) * recovered)
        return share

    def pulls(self, footprint: MagnetFootprint, pose: Pose) -> Floats:
        """Of each cell of the magnets, for a robot that stands on the plate at a pose."""
        places = pose.place + footprint.places * cmath.rect(1, pose.heading)
        strengths = self.strength(places, footprint.cell_size)
        return footprint.sound_pulls(self.wall.plate, pose.heading) * strengths

    def site(self) -> dict[str, float]:
        """The `site` parameters: all that the nodes may know."""
        wall, start = self.wall, self.start
        left, right = self.work_area.u or ((-1e4, 1e4) if wall.diameter else (RIM, wall.span - RIM))
        bottom, top = self.work_area.v or (RIM, wall.height - RIM)
        return {
            "diameter": wall.diameter or 0.0,
            "thickness": wall.thickness,
            "coating": wall.coating,
            "u_min": left,
            "u_max": right,
            "v_min": bottom,
            "v_max": top,
            "start_u": start.u,
            "start_v": start.v,
            "start_heading_deg": start.heading_deg,
        }

    def safe_site(self) -> dict[str, float]:
        """The same, with a work area that is drawn too near the rim pulled back from it."""
        site, wall = self.site(), self.wall
        for axis, length in {
            "v": wall.height,
            **({} if wall.diameter else {"u": wall.span}),
        }.items():
            start = site[f"start_{axis}"]
            site[f"{axis}_min"] = max(site[f"{axis}_min"], min(REACH, start))
            site[f"{axis}_max"] = min(site[f"{axis}_max"], max(length - REACH, start))
        return site


def _problems(world: World) -> Iterator[str]:
    """What no single field shows."""
    wall = world.wall
    needed, unwanted = ("diameter", "width") if wall.shape == "cylinder" else ("width", "diameter")
    if getattr(wall, needed) is None or getattr(wall, unwanted) is not None:
        yield f"wall.{needed}: a {wall.shape} wall has a {needed} and no {unwanted}"
    lines: dict[str, Line] = {f"seams[{i}]": seam for i, seam in enumerate(world.seams)}
    lines |= {f"scratches[{i}]": scratch for i, scratch in enumerate(world.scratches)}
    for name, line in lines.items():
        if len(line.points) < 2 or line.length(wall) < 0.005:
            yield f"{name}.points: needs two points at least 5 mm apart"
        for point in line.points:
            if not wall.holds(complex(*point), slack=0.001):
                yield f"{name}.points: {list(point)} is off the wall"
    if sum(line.length(wall) for line in lines.values()) > MAX_SEAM_LENGTH:
        yield f"seams: longer than the limit of {MAX_SEAM_LENGTH:g} m in all"
    for index, seam in enumerate(world.seams):
        length = seam.length(wall) + 0.001
        if seam.height > seam.width / 2:
            yield f"seams[{index}].height: a cap is at most half as high as it is wide"
        if not all(0 <= low < high <= length for low, high in seam.gaps):
            yield f"seams[{index}].gaps: each runs forward, between 0 and {length - 0.001:.3f} m"
        if any(defect.s > length for defect in seam.defects):
            yield f"seams[{index}].defects: s is past the seam's end"
        if seam.photo and seam.photo.width < seam.width:
            yield f"seams[{index}].photo.width: narrower than the bead"
    site = world.site()
    for axis in "uv":
        if (low := site[f"{axis}_min"]) >= (high := site[f"{axis}_max"]):
            yield f"work_area.{axis}: the first value must be the smaller"
        if not low <= site[f"start_{axis}"] <= high:
            yield f"start.{axis}: outside the work area, which is {low:g} to {high:g}"
    if not (
        wall.holds(complex(site["u_min"], site["v_min"]))
        and wall.holds(complex(site["u_max"], site["v_max"]))
    ):
        yield "work_area: reaches past the wall"


def load_world(path: Path) -> World:
    world = validate(World, read_yaml(path), path)
    if problem := next(_problems(world), None):
        raise InputError(path, problem)
    return world


def find_world(name: str) -> Path:
    """A file, or the name of a shipped world."""
    shipped = {file.stem: file for file in sorted(resource("sim/worlds").glob("*.yaml"))}
    if Path(name).is_file():
        return Path(name)
    if name.lower() not in shipped:
        raise InputError(name, f"no such file, and not one of {', '.join(shipped)}")
    return shipped[name.lower()]
