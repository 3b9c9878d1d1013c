"""The world file: a wall, its seams and hazards, and the robot's start. Lengths are in metres."""

from __future__ import annotations

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field

from weldcrawler.core.arrays import FloatArray, Points
from weldcrawler.core.errors import InputError
from weldcrawler.core.geometry import Pose
from weldcrawler.core.resources import resource
from weldcrawler.safety.magnets import MagnetFootprint
from weldcrawler.settings.schema import Schema, read_yaml, validate
from weldcrawler.sim.wall import Line, Metres, Pair, Wall
from weldcrawler.textures import steel
from weldcrawler.textures.steel import Surface

DEFAULT_EDGE_MARGIN = 0.2  # m from the default work area to the wall's edges
MIN_EDGE_MARGIN = 0.16  # m from any work area to them, which keeps wheels and magnets on steel
MAX_SEAM_LENGTH = 200.0  # m, of all seams and scratches together
PIXELS_PER_PASS = 48  # across a cap's texture


class Photo(Schema):
    """A photo of a real bead, laid along a seam. `width` is what its height spans on the wall."""

    file: str
    width: Annotated[float, Field(ge=0.01, le=0.5)]


class Defect(Schema):
    """A defect that is planted on a seam, at the distance `s` along it."""

    s: Annotated[float, Field(ge=0)]
    kind: str
    size: Annotated[float, Field(gt=0, le=0.1)]


class Seam(Line):
    """A weld seam: its centreline, the size of its bead, and its gaps and defects."""

    id: str | int = ""
    width: Annotated[float, Field(ge=0.004, le=0.05)] = 0.014
    height: Annotated[float, Field(ge=0.0002, le=0.012)] = 0.003
    passes: Annotated[int, Field(ge=1, le=8)] = 1  # overlapping beads, together `width` wide
    gaps: list[Pair] = Field(default_factory=list)
    defects: list[Defect] = Field(default_factory=list)
    photo: Photo | None = None

    def cap_height(self, across: FloatArray) -> FloatArray:
        """Returns the cap's height at these distances from the centreline."""
        return steel.cap_height(across, self.width, self.height, self.passes)

    def texture(
        self, surface: Surface, wall_colour: FloatArray, rng: np.random.Generator
    ) -> steel.BeadTile:
        """Returns a generated picture of the cap."""
        pixels = PIXELS_PER_PASS * min(self.passes, 3)
        tile = steel.bead_texture(surface, wall_colour, rng, pixels, self.passes)
        # The cap is drawn with straight edges, and its faint tint would show there as a dark line.
        plate = np.broadcast_to(wall_colour, tile.colour.shape)
        return tile._replace(colour=steel.blend(plate, tile.colour, tile.opacity))

    def stretches(self, wall: Wall) -> Iterator[tuple[float, float]]:
        """Yields the start and end, along the seam, of each stretch of bead between gaps."""
        start = 0.0
        for low, high in [*sorted(self.gaps), (self.length(wall), math.inf)]:
            if low > start + 0.001:
                yield start, low
            start = max(start, high)


class Scratch(Line):
    """A bright, flat line that could be mistaken for a seam: bare metal, or chalk."""

    width: Annotated[float, Field(ge=0.0005, le=0.02)] = 0.002
    chalk: bool = False  # it is grainy, and is drawn over the beads too


class WeakPatch(Schema):
    """A disc where the magnets pull less. The pull recovers over `edge` metres outside it."""

    u: Metres
    v: Metres
    radius: Annotated[float, Field(ge=0, le=1000)]
    strength: Annotated[float, Field(ge=0, le=1)]  # the share of the full pull
    edge: Annotated[float, Field(ge=0, le=10)] = 0.15


class WorkArea(Schema):
    """The ranges of u and v that the robot must stay in."""

    u: Pair | None = None
    v: Pair | None = None


class Start(Schema):
    """The robot's pose at the start."""

    u: Metres
    v: Metres
    heading_deg: Annotated[float, Field(ge=-360, le=360)]

    @property
    def pose(self) -> Pose:
        return Pose(complex(self.u, self.v), math.radians(self.heading_deg))


class Conditions(Schema):
    """The disturbances that make a run harder."""

    lighting: Annotated[float, Field(ge=0, le=0.9)] = 0.0  # the share by which brightness swings
    noise: Annotated[float, Field(ge=0.5, le=40)] = 1.5  # grey levels
    exposure: Annotated[float, Field(ge=0, le=0.05)] = 0.0  # s of motion blur
    delay: Annotated[float, Field(ge=0, le=0.1)] = 0.0  # s added to each frame's age
    slip: Annotated[float, Field(ge=0, le=0.02)] = 0.0  # m/s of creep under the robot's weight
    pitch_error_deg: Annotated[float, Field(ge=-5, le=5)] = 0.0  # of the camera's mount


class World(Schema):
    """The content of a world file."""

    wall: Wall
    surface: Surface = "bare"
    seams: list[Seam] = Field(default_factory=list)
    scratches: list[Scratch] = Field(default_factory=list)
    weak_patches: list[WeakPatch] = Field(default_factory=list)
    work_area: WorkArea = WorkArea()
    conditions: Conditions = Conditions()
    start: Start

    def strength(self, place: complex | Points, cell_size: float = 1e-9) -> FloatArray:
        """Returns the share of a magnet's full pull at a place, or at each of an array of them.

        A cell of a magnet's face crosses even the sharpest edge over its own size.
        """
        share = np.asarray(self.wall.contains(place), float)
        for patch in self.weak_patches:
            offset = self.wall.shortest_offset(np.asarray(place - complex(patch.u, patch.v)))
            outside = abs(offset) - patch.radius
            recovered = np.clip(0.5 + (outside - patch.edge / 2) / max(patch.edge, cell_size), 0, 1)
            share = np.minimum(share, patch.strength + (1 - patch.strength) * recovered)
        return share

    def pulls(self, footprint: MagnetFootprint, pose: Pose) -> FloatArray:
        """Returns the pull in N of each cell of the magnets, for a robot standing at a pose."""
        strengths = self.strength(pose.on_wall(footprint.places), footprint.cell_size)
        return footprint.sound_pulls(self.wall.plate, pose.heading) * strengths

    def site_parameters(self) -> dict[str, float]:
        """Returns the `site` parameters, which are all that the nodes may know of the world."""
        wall = self.wall
        start = self.start
        margin = DEFAULT_EDGE_MARGIN
        default_u = (-1e4, 1e4) if wall.diameter else (margin, wall.span - margin)
        left, right = self.work_area.u or default_u
        bottom, top = self.work_area.v or (margin, wall.height - margin)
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

    def safe_site_parameters(self) -> dict[str, float]:
        """Returns the `site` parameters, with the work area kept back from the wall's edges."""
        site = self.site_parameters()
        extents = {"v": self.wall.height}
        if not self.wall.diameter:
            extents["u"] = self.wall.span
        for axis, extent in extents.items():
            start = site[f"start_{axis}"]
            site[f"{axis}_min"] = max(site[f"{axis}_min"], min(MIN_EDGE_MARGIN, start))
            site[f"{axis}_max"] = min(site[f"{axis}_max"], max(extent - MIN_EDGE_MARGIN, start))
        return site


def _problems(world: World) -> Iterator[str]:
    """Yields the mistakes in a world that no single field shows."""
    wall = world.wall
    needed, unwanted = ("diameter", "width") if wall.shape == "cylinder" else ("width", "diameter")
    if getattr(wall, needed) is None or getattr(wall, unwanted) is not None:
        yield f"wall.{needed}: a {wall.shape} wall has a {needed} and no {unwanted}"
    yield from _line_problems(world)
    yield from _seam_problems(world)
    yield from _work_area_problems(world)


def _line_problems(world: World) -> Iterator[str]:
    wall = world.wall
    lines: dict[str, Line] = {f"seams[{i}]": seam for i, seam in enumerate(world.seams)}
    lines |= {f"scratches[{i}]": scratch for i, scratch in enumerate(world.scratches)}
    for name, line in lines.items():
        if len(line.points) < 2 or line.length(wall) < 0.005:
            yield f"{name}.points: needs two points at least 5 mm apart"
        for point in line.points:
            if not wall.contains(complex(*point), tolerance=0.001):
                yield f"{name}.points: {list(point)} is off the wall"
    if sum(line.length(wall) for line in lines.values()) > MAX_SEAM_LENGTH:
        yield f"seams: longer than the limit of {MAX_SEAM_LENGTH:g} m in all"


def _seam_problems(world: World) -> Iterator[str]:
    for index, seam in enumerate(world.seams):
        length = seam.length(world.wall) + 0.001
        if seam.height > seam.width / 2:
            yield f"seams[{index}].height: a cap is at most half as high as it is wide"
        if not all(0 <= low < high <= length for low, high in seam.gaps):
            yield f"seams[{index}].gaps: each runs forward, between 0 and {length - 0.001:.3f} m"
        if any(defect.s > length for defect in seam.defects):
            yield f"seams[{index}].defects: s is past the seam's end"
        if seam.photo and seam.photo.width < seam.width:
            yield f"seams[{index}].photo.width: narrower than the bead"


def _work_area_problems(world: World) -> Iterator[str]:
    site = world.site_parameters()
    for axis in "uv":
        low = site[f"{axis}_min"]
        high = site[f"{axis}_max"]
        if low >= high:
            yield f"work_area.{axis}: the first value must be the smaller"
        if not low <= site[f"start_{axis}"] <= high:
            yield f"start.{axis}: outside the work area, which is {low:g} to {high:g}"
    corners = complex(site["u_min"], site["v_min"]), complex(site["u_max"], site["v_max"])
    if not all(world.wall.contains(corner) for corner in corners):
        yield "work_area: reaches past the wall"


def load_world(path: Path) -> World:
    """Reads and checks a world file. Raises InputError for the first problem in it."""
    world = validate(World, read_yaml(path), path)
    problem = next(_problems(world), None)
    if problem:
        raise InputError(path, problem)
    return world


def find_world(name: str) -> Path:
    """Returns the world file that `name` means: a path, or the name of a shipped world."""
    shipped = {file.stem: file for file in sorted(resource("sim/worlds").glob("*.yaml"))}
    if Path(name).is_file():
        return Path(name)
    if name.lower() not in shipped:
        raise InputError(name, f"no such file, and not one of {', '.join(shipped)}")
    return shipped[name.lower()]
