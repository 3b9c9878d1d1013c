import math

import numpy as np
import pytest

from rig import Watched, points
from weldcrawler.core.geometry import Pose
from weldcrawler.core.resources import resource
from weldcrawler.core.signals import Command
from weldcrawler.mission.goal import Goal
from weldcrawler.record.store import RunRecord
from weldcrawler.settings.last_start import mark_leftovers, remember_start
from weldcrawler.settings.parameters import load_parameters
from weldcrawler.sim import survey_scoring
from weldcrawler.sim.world import World
from weldcrawler.stack.goals import read_goal


class Survey(Watched):
    """With the real recorder. Weak patches weaken the sensor's reading."""

    spin = 0.0  # rad a step, while it is carried

    def __init__(self, world, folder, tamper=None, inspecting=False, at=None, rate=12, **changes):
        (robot := folder / "robot.yaml").write_text(f"camera: {{rate: {rate}}}")
        self.folder = folder / "run"
        self.changes = changes | {"rate": rate}
        changes = {
            f"site.{name}": value for name, value in world.safe_site_parameters().items()
        } | changes
        record = {"folder": str(folder), "run": "run", "room": 0.01}
        self.parameters = load_parameters(
            changes={"files.robot": str(robot), "record": record, "follower.turn_rate": 1}
            | changes,
            base=resource("config/sim.yaml"),
        )
        mark_leftovers(self.parameters, job_named=False)
        remember_start(self.parameters)
        background = ["recorder", "surface"] if inspecting else ["recorder"]
        super().__init__(world, self.parameters, tamper, background)
        self.pose = at or self.pose

    def ask(self, **goal):
        self.wait(1.2)
        self.runner.call("arm", True, now=self.now)
        return self.runner.start("survey", Goal(**goal), self.now)

    def begin(self, **goal):
        assert (reply := self.ask(**goal)).success, reply.message
        return self

    def resume(self, lifted=False):
        self.wait(1.2)
        self.call("arm", True)
        goal = read_goal(self.parameters, resume=str(self.folder), lifted=lifted)
        return self.runner.start("survey", goal, self.now)

    def call(self, service, *arguments):
        return self.runner.call(service, *arguments, now=self.now)

    def push(self, twist, seconds):
        """Drives by hand."""
        end = self.now + seconds
        while self.now < end:
            self.runner.publish("cmd_vel", Command(self.now, twist), self.now)
            self.wait(0.05)
        self.wait(0.4)

    def carry(self, pose):
        """Lifts the robot off the wall while it is on, and puts it down again."""
        grip, self.grip = self.grip, lambda place: 0.0
        self.wait(0.5)
        self.turn_to(pose)
        self.grip = grip
        self.wait(2)
        self.call("reset")  # a turn that the wheels did not make latches `slip`

    def turn_to(self, pose):
        """The IMU feels the turn, and the wheels feel nothing."""
        steps = 50
        self.spin = math.remainder(pose.heading - self.pose.heading, math.tau) / steps
        for _ in range(steps):
            self.step()
        self.spin = 0.0
        self.pose = Pose(pose.place, self.pose.heading)

    def _sense(self, before):
        self.pose = Pose(self.pose.place, self.pose.heading + self.spin)
        super()._sense(before)

    def wait(self, seconds):
        end = self.now + seconds
        self.until(lambda: self.now >= end)

    def until_end(self, seconds=150):
        return super().finish(seconds)

    def finish(self, seconds=150):
        result = self.until_end(seconds)
        self.close()
        return result

    def rebooted(self, moved=0j, at=None):
        """After a power cut, and perhaps moved by so much, or put down at a pose."""
        self.close()
        self.wait(0.3)  # the last of the drive is not on the disk
        at = at or Pose(self.pose.place + moved, self.pose.heading)
        again = Survey(self.world, self.folder.parent, at=at, **self.changes)
        again.trail = self.trail
        self.made.append(again)
        again.made = self.made
        return again

    def restarted(self, at=None):
        """And resumed: in place, or as lifted to this pose."""
        again = self.rebooted(at=at)
        assert (reply := again.resume(lifted=bool(at))).success, reply.message
        return again

    @property
    def seams(self):
        with RunRecord(self.folder) as store:
            return store.seam_map()

    @property
    def figures(self):
        truth = np.column_stack([np.zeros(len(self.trail)), points(self.trail)])
        return survey_scoring.figures(self.world, self.parameters.site, truth)

    @property
    def error(self):
        """Of the robot's place on its map."""
        latest = self.runner.latest
        return abs(latest["map/fix"].applied(latest["odom"]).pose.place - self.pose.place)


@pytest.fixture
def survey(tmp_path):
    made = []

    def make(seams, start, heading, wall=None, **options):
        fields = {name: options.pop(name) for name in World.__annotations__ if name in options}
        world = World(
            wall=wall or {"shape": "flat", "width": 2.0, "height": 2.4},
            seams=[seam if isinstance(seam, dict) else {"points": points(seam)} for seam in seams],
            start={"u": start.real, "v": start.imag, "heading_deg": heading},
            **{"conditions": {"slip": 0.003}} | fields,
        )
        made.append(Survey(world, tmp_path, **options))
        made[-1].made = made
        return made[-1]

    yield make
    for one in made:
        one.close()
