import cmath

import numpy as np
import pytest

from rig import Watched, points
from weldcrawler.parameters import load_parameters
from weldcrawler.record.store import Store, checkpoint
from weldcrawler.resources import resource
from weldcrawler.signals import Pose
from weldcrawler.sim import survey_scoring
from weldcrawler.sim.loopback.observers import Observers
from weldcrawler.sim.world import World
from weldcrawler.survey.stage import Goal


class Survey(Watched):
    """With the real recorder. Weak patches weaken the sensor's reading."""

    def __init__(self, world, folder, tamper=None, inspecting=False, at=None, **changes):
        (robot := folder / "robot.yaml").write_text("camera: {rate: 12}")
        self.folder, self.changes = folder / "run", changes
        changes = {f"site.{name}": value for name, value in world.safe_site().items()} | changes
        record = {"folder": str(folder), "run": "run", "room": 0.01}
        self.parameters = load_parameters(
            changes={"files.robot": str(robot), "record": record, "follower.turn_rate": 1}
            | changes,
            base=resource("config/sim.yaml"),
        )
        super().__init__(world, self.parameters, tamper)
        self.pose = at or self.pose
        self.observers = Observers(self.runner, self.parameters, inspecting)
        self.grip = lambda place: sum(
            self.robot.magnets.pull * module.share
            * world.strength(place + cmath.rect(module.x, self.pose.heading))
            for module in self.robot.magnets.modules
        )  # fmt: skip

    def step(self):
        super().step()
        if self.observers:
            self.observers.step(self.now)

    def ask(self, **goal):
        self.wait(1.2)
        self.runner.call("arm", True, now=self.now)
        return self.runner.start("survey", Goal(**goal), self.now)

    def begin(self, **goal):
        assert (reply := self.ask(**goal)).success, reply.message
        return self

    def wait(self, seconds):
        end = self.now + seconds
        self.until(lambda: self.now >= end)

    def finish(self, seconds=150):
        result = super().finish(seconds)
        self.close()
        return result

    def close(self):
        if self.observers:
            self.observers.close()
            self.runner.listeners.pop()
            self.observers = None

    def restarted(self, at: Pose | None = None):
        """After a power cut, and perhaps put down somewhere else."""
        seams, motion, job = checkpoint(self.folder)
        self.close()
        self.wait(0.6)  # it drives on, unrecorded
        again = Survey(self.world, self.folder.parent, at=at or self.pose, **self.changes)
        again.trail = self.trail
        return again.begin(job=job, resume=str(self.folder), saved=(seams, motion), lifted=bool(at))

    @property
    def seams(self):
        with Store(self.folder) as store:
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
        return made[-1]

    yield make
    for one in made:
        one.close()
