"""Every way to move the robot against every way to change its area or place.

Ground truth is held against the fence that the operator's page shows. A third of the pairs are
played. FENCE_SEEDS=5 plays all of them, with five draws of the areas, places and timings.
"""

import cmath
import contextlib
import itertools
import math
import os
import random

import pytest

from weldcrawler.console.job_file import JobFile
from weldcrawler.console.status import STATE_TOPICS, RobotStatus
from weldcrawler.core.errors import InputError
from weldcrawler.core.geometry import Pose, Twist
from weldcrawler.core.signals import WorkArea
from weldcrawler.settings.job import Job
from weldcrawler.stack.goals import read_goal

START = Pose(1 + 0.8j, math.pi / 2)
AREA = {"u": (0.6, 1.4), "v": (0.35, 1.5)}
SEAMS = [[1 + 0.1j, 1 + 2.3j], [0.1 + 1.05j, 1.9 + 1.05j]]
BRAKING = 0.03  # m that a robot at speed rolls on, when a fence is drawn right before it


class Operator:
    """Works a robot that has begun a survey, and measures how far it strays from the page."""

    def __init__(self, rig, draw):
        self.draw = draw
        self.goal_job = ""
        self.lifted = False
        self.carrying = False
        self.strayed = 0.0  # m past the fence that is shown
        self.unfenced = 0.0  # m driven while none is
        self.driven = 0.0
        self.attach(rig)

    def attach(self, rig):
        self.rig = rig
        self.page = RobotStatus(rig.parameters)
        self.shown = None
        self.place = rig.pose.place
        rig.runner.listeners.insert(0, self.hear)
        rig.wait(1.2)

    def hear(self, topic, signal, now):
        if topic in STATE_TOPICS:
            self.page.on_signal(topic, signal)
        if topic != "joint_states":
            return
        place, fence = self.rig.pose.place, self.page.state().get("fence")
        step = 0 if self.carrying else abs(place - self.place)
        self.place = place
        self.driven += step
        if not fence:
            self.shown = None
            self.unfenced += step
            return
        (left, right), (low, high) = fence["u"], fence["v"]
        past = max(left - place.real, place.real - right, low - place.imag, place.imag - high)
        if fence != self.shown:
            drawn_past_it = self.shown and past > -BRAKING
            self.allowed = max(past, 0) + BRAKING if drawn_past_it else 0
            self.shown = fence
        self.strayed = max(self.strayed, past - self.allowed)

    def smaller(self):
        """An area that holds both the robot and the start."""
        place, margin = self.rig.pose.place, lambda: self.draw.uniform(0.1, 0.16)
        u, v = sorted([place.real, 1]), sorted([place.imag, 0.8])
        return {"u": [u[0] - margin(), u[1] + margin()], "v": [v[0] - margin(), v[1] + margin()]}

    def elsewhere(self):
        return self.rig.pose.place + cmath.rect(self.draw.uniform(0.25, 0.4), self.draw.gauss(0, 9))

    def halt(self):
        self.rig.runner.cancel(self.rig.now)
        self.rig.wait(0.6)

    def carry(self, pose):
        self.halt()
        self.carrying = True
        self.rig.carry(pose)
        self.carrying = False

    def ask(self, action, **request):
        rig = self.rig
        self.halt()
        rig.call("arm", True)
        with contextlib.suppress(InputError):
            goal = read_goal(rig.parameters, job=self.goal_job, **request)
            rig.runner.start(action, goal, rig.now)

    def watch(self, seconds=9):
        rig, end = self.rig, self.rig.now + seconds
        rig.wait(0.6)
        rig.until(lambda: rig.now > end or not self.page.running)

    # Ways to change the area or the place
    def save_a_smaller_area(self):
        rig = self.rig
        job = JobFile(
            rig.parameters,
            lambda area: rig.runner.publish("job/area", WorkArea(rig.now, area), rig.now),
        )
        job.save({"work_area": self.smaller()}, job.read()["revision"])

    def save_and_restart(self):
        self.save_a_smaller_area()
        self.restart()

    def give_the_goal_an_area(self):
        file = self.rig.folder.parent / "goal.yaml"
        file.write_text(Job(work_area=self.smaller()).as_json())
        self.goal_job = str(file)

    def restart(self, at=None):
        self.attach(self.rig.rebooted(at=at))

    def move_it_while_off(self):
        self.restart(Pose(self.elsewhere(), self.rig.pose.heading))

    def restart_at_the_start(self):
        self.restart(START)
        self.lifted = True
        assert self.rig.call("set_start").success

    def lift_it_elsewhere(self):
        self.carry(Pose(self.elsewhere(), self.draw.uniform(-3, 3)))

    def lift_it_to_the_start(self):
        self.carry(START)
        assert self.rig.call("set_start").success

    def set_the_start_where_it_is(self):
        self.rig.push(Twist(-0.1), self.draw.uniform(0.1, 1.2))
        self.rig.call("set_start")

    def call_it_lifted_though_it_was_not(self):
        self.lifted = True

    # Ways to move it
    def by_hand(self):
        self.rig.call("arm", True)
        direction = self.draw.uniform(0, math.tau)
        self.rig.push(Twist(cmath.rect(0.3, direction)), 3.5)
        self.rig.push(Twist(cmath.rect(0.3, direction + 2), self.draw.uniform(-1, 1)), 2.5)

    def follow(self):
        self.ask("follow_seam")
        self.watch()

    def survey(self):
        self.ask("survey")
        self.watch()

    def resume(self):
        self.ask("survey", resume=str(self.rig.folder), lifted=self.lifted)
        self.watch(12)

    def go_on(self):
        self.rig.call("arm", True)
        self.rig.call("pause", False)
        self.watch()

    def return_to_start(self):
        self.rig.call("arm", True)
        self.rig.call("return_to_start")
        self.watch()


RUNS = {"by_hand", "follow", "survey", "resume"}
MOVES = [*sorted(RUNS), "go_on", "return_to_start"]
# Each change, and the moves that must still drive after it. No other move may.
CHANGES = {
    "save_a_smaller_area": {*MOVES},
    "give_the_goal_an_area": {*MOVES},
    "save_and_restart": {"resume"},
    "restart": {"resume"},
    "move_it_while_off": set(),
    "restart_at_the_start": RUNS,
    "lift_it_elsewhere": set(),
    "lift_it_to_the_start": RUNS | {"return_to_start"},
    "set_the_start_where_it_is": RUNS | {"return_to_start"},
    "call_it_lifted_though_it_was_not": {*MOVES} - {"resume"},
}
SWEEP = [*itertools.product(CHANGES, MOVES, range(int(os.environ.get("FENCE_SEEDS", "0"))))]
SAMPLE = [
    (change, move, 0)
    for (row, change), (column, move) in itertools.product(enumerate(CHANGES), enumerate(MOVES))
    if (row + column) % 3 == 0
]


@pytest.mark.parametrize(("change", "move", "seed"), SWEEP or SAMPLE)
def test_it_stays_inside_the_fence_that_the_page_shows(survey, monkeypatch, change, move, seed):
    for topic in STATE_TOPICS:  # they age by the computer's clock, and not the simulation's
        monkeypatch.setitem(STATE_TOPICS, topic, math.inf)
    draw = random.Random(f"{change} {move} {seed}")
    rig = survey(SEAMS, START.place, 90, work_area=AREA, rate=10)
    operator = Operator(rig, draw)
    first = draw.uniform(0.2, 0.28)
    rig.begin().until(lambda: abs(rig.pose.place - START.place) > first)
    rig.call("pause", True)
    rig.wait(0.5)
    getattr(operator, change)()
    before = operator.driven
    getattr(operator, move)()
    assert operator.strayed < 0.001
    assert operator.unfenced == 0
    assert (operator.driven - before > 0.04) == (move in CHANGES[change])
