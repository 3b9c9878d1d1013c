"""The monitor and the gate on a robot that is driven by hand into dead steel. No physics engine.

The robot goes where the gate says, late and with the gate's acceleration. It counts as fallen once
the cells' true pulls break a condition against sliding or overturning.
"""

from __future__ import annotations

import cmath
import math
from collections import deque
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from weldcrawler.control import limits
from weldcrawler.core.area import Area
from weldcrawler.core.arrays import FloatArray
from weldcrawler.core.geometry import Pose, Twist, advance
from weldcrawler.core.signals import Command, GateState, Gravity, MotionEstimate, PullReading
from weldcrawler.core.states import Hazard
from weldcrawler.hardware.adhesion_sensors import PULL_EXPONENTS, pull_in_newtons
from weldcrawler.safety.adhesion_monitor import AdhesionMonitor
from weldcrawler.safety.gate import Gate
from weldcrawler.safety.magnets import CELL_COLUMNS, CELL_ROWS, MagnetFootprint, Plate
from weldcrawler.safety.stability import StabilityConditions
from weldcrawler.settings.calibration import AdhesionCalibration, robot_of
from weldcrawler.settings.parameters import Parameters, load_parameters
from weldcrawler.settings.robot import GRAVITY
from weldcrawler.sim.grip_sensor import GripSensor
from weldcrawler.sim.timing import SENSOR_RATE
from weldcrawler.sim.world import World

STEP = 1 / SENSOR_RATE  # s
COMMAND_DELAY = 3  # steps from the gate's command to the wheels
AREA = {"site.u_min": -1e3, "site.u_max": 1e3, "site.v_min": -1e3, "site.v_max": 1e3}
START = 100 + 25j
# At the gate's full speed.
MOTIONS = {
    "ahead": Twist(0.25),
    "back": Twist(-0.25),
    "strafing": Twist(0.25j),
    "diagonal": Twist(0.18 - 0.18j),
    "turning": Twist(0.2, 0.6),
}
WALLS: dict[str, dict[str, Any]] = {
    "flat": {},
    "4 m": {"site.diameter": 4.0},
    "1.5 m": {"site.diameter": 1.5},
    "inside 4 m": {"site.diameter": 4.0, "site.inside": True},
    "3 mm of coating": {"site.coating": 0.003},
    "5 mm plate": {"site.thickness": 0.005},
}


class Crawler:
    """A kinematic robot with the real adhesion monitor and gate, which tracks its true margin.

    `strength` multiplies the pull of all sound steel, unknown to the monitor.
    """

    def __init__(
        self, parameters: Parameters, heading: float, seed: int = 0, strength: float = 1.0
    ) -> None:
        self.robot = robot_of(parameters)
        self._plate = Plate.of(parameters.site)
        self._strength = strength
        self._acceleration = parameters.gate.acceleration
        self._footprint = MagnetFootprint(self.robot)
        self._conditions = StabilityConditions(self.robot, self._footprint.places)
        self._monitor = AdhesionMonitor(self.robot, parameters)
        self._gate = Gate(
            parameters, self.robot.wheels.lever_arm, Area(), self.robot.bounding_radius
        )
        self._gate.arm(True)
        self._sensor = GripSensor({}, seed)
        self.hall = parameters.grip.kind == "hall"
        self._commands = deque([Twist()] * COMMAND_DELAY, COMMAND_DELAY)
        self._gate_output = Twist()
        self.twist = Twist()
        self.now = 1.0
        self.pose = Pose(START, heading)
        self.hazard = Hazard.NONE
        self.least_margin = math.inf  # the true one
        self.world: World | None = None
        self.lift = 0.0, 0.0  # of the front and the rear axle

    def step(self, wanted: Twist) -> None:
        """Moves for one sensor period, then gives the gate the readings and the wanted velocity."""
        pulls = self._move()
        self._run_stages(pulls, wanted)

    def _move(self) -> FloatArray:
        """Applies the command that is due, and returns each magnet cell's true pull."""
        self.now += STEP
        due = self._commands[0]
        before = self.twist
        change = Twist(due.linear - before.linear, due.turn - before.turn)
        change = limits.limit_speed(change, self._acceleration * STEP, self.robot.wheels.lever_arm)
        self.twist = Twist(before.linear + change.linear, before.turn + change.turn)
        self.pose = advance(self.pose, self.twist, STEP)
        place, heading = self.pose
        pulls = self._strength * self._footprint.sound_pulls(self._plate, heading, self.lift)
        if self.world:
            cells = place + self._footprint.places * cmath.rect(1, heading)
            pulls *= self.world.strength(cells, self._footprint.cell_size)
        loads = self._conditions.loads(self.robot.max_payload, heading, change.linear / STEP)
        self.least_margin = min(self.least_margin, self._conditions.margin(pulls, loads))
        return pulls

    def _run_stages(self, pulls: FloatArray, wanted: Twist) -> None:
        now = self.now
        motion = MotionEstimate(now, self.pose, self.twist)
        self._monitor.on_gravity(
            Gravity(now, cmath.rect(GRAVITY, -math.pi / 2 - self.pose.heading)), now
        )
        self._monitor.on_motion(motion, now)
        self._on_gate_signals(self._gate.on_motion(motion, now))
        reading = PullReading(now, self._sensor(self._sensed_pull(pulls), now) or 0.0)
        for adhesion in self._monitor.on_pull(reading, now):
            self._on_gate_signals(self._gate.on_adhesion(adhesion, now))
        self._on_gate_signals(self._gate.on_operator(Command(now, wanted), now))
        self._commands.append(self._gate_output)

    def drive(self, wanted: Twist, seconds: float) -> None:
        """Drives for that long, or until the gate has stopped the robot for low adhesion."""
        for _ in range(round(seconds / STEP)):
            self.step(wanted)
            if self.hazard == Hazard.LOW_ADHESION and self.twist == Twist():
                return

    def _sensed_pull(self, pulls: FloatArray) -> float:
        """Returns the sensor's pull. A Hall sensor feels only the middle cells of its module."""
        if not self.hall:
            return float(pulls.sum())
        magnets = self.robot.magnets
        shares = [module.share for module in magnets.modules]
        modules = pulls.reshape(-1, CELL_ROWS, CELL_COLUMNS)
        middles = modules[
            :,
            CELL_ROWS // 2 - 1 : CELL_ROWS // 2 + 1,
            CELL_COLUMNS // 2 - 1 : CELL_COLUMNS // 2 + 1,
        ]
        parts = middles.mean((1, 2)) * CELL_ROWS * CELL_COLUMNS / shares / magnets.pull
        span = AdhesionCalibration(
            kind="hall", free=[0] * len(shares), held=[1] * len(shares), pull=magnets.pull
        )
        return pull_in_newtons((parts ** (1 / PULL_EXPONENTS["hall"])).tolist(), span, shares)

    def _on_gate_signals(self, signals: Iterable[Any]) -> None:
        for signal in signals:
            if isinstance(signal, Command):
                self._gate_output = signal.twist
            elif isinstance(signal, GateState):
                self.hazard = signal.hazard


class Trial(NamedTuple):
    """The result of one drive into dead steel. A margin under 1 is a fall."""

    label: str
    least_margin: float
    stopped: bool


def dead_patch(centre: complex, radius: float, edge: float) -> World:
    """Returns a large flat wall with one disc that gives the magnets no pull."""
    patch = {"u": centre.real, "v": centre.imag, "radius": radius, "strength": 0, "edge": edge}
    wall = {"shape": "flat", "width": 200, "height": 50}
    start = {"u": START.real, "v": START.imag, "heading_deg": 0}
    return World.model_validate({"wall": wall, "weak_patches": [patch], "start": start})


def trial(seed: int, **changes: Any) -> Trial:
    """Drives into an edge at up to 75 degrees from square. `changes` are to the parameters."""
    rng = np.random.default_rng(seed)
    motion = list(MOTIONS)[seed % len(MOTIONS)]
    wall = list(WALLS)[seed % len(WALLS)]
    heading = rng.uniform(0, 360)
    slant = rng.uniform(-75, 75)
    edge = rng.choice([0, 0.01, 0.01, 0.03, 0.15])
    radius = rng.choice([0.3, 1, 10])
    strength = rng.choice([1, 1, 1.3])
    parameters = load_parameters(changes=AREA | WALLS[wall] | changes)
    robot = Crawler(parameters, math.radians(heading), seed, strength)
    robot.drive(Twist(), 1.5 if strength > 1 else 0.1)
    wanted = MOTIONS[motion]
    # It would reach the patch's rim after 2 s. The normal there is kept clear of the start.
    rim = advance(robot.pose, wanted, 2).place
    away = rim - START
    slant = math.copysign(min(abs(slant), math.degrees(math.acos(0.14 / abs(away)))), slant)
    inward = away / abs(away) * cmath.rect(1, math.radians(slant))
    robot.world = dead_patch(rim + inward * (radius + edge), radius, edge)
    robot.drive(wanted, 30 if robot.hall else 6)
    label = f"{motion} on {wall}, facing {heading:.0f}°, edge {edge:g} m at {slant:.0f}°"
    return Trial(label, robot.least_margin, robot.hazard == Hazard.LOW_ADHESION)
