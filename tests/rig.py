"""The loopback engine on a small flat wall, with handles for tests."""

import numpy as np

from weldcrawler.mission.goal import Goal
from weldcrawler.settings.parameters import load_parameters
from weldcrawler.sim.loopback.engine import Loopback
from weldcrawler.sim.world import World

SIDE = 1.6


def line(*corners):
    return np.array(corners, complex)


def points(places):
    return [[place.real, place.imag] for place in places]


class Watched(Loopback):
    """`tamper(rig, frame)` may change a frame, or drop it with None."""

    def __init__(self, world, parameters, tamper=None, background=()):
        super().__init__(world, parameters, background=background)
        self.tamper, self.frames, self.trail, self.speeds = tamper, 0, [], {}
        self.grip = None  # or the pull at a place, instead of the world's

    def pull(self):
        return self.grip(self.pose.place) if self.grip else super().pull()

    def picture(self, stamp, pose):
        self.frames += 1
        image = super().picture(stamp, pose)
        return self.tamper(self, image.copy()) if self.tamper else image

    def step(self):
        super().step()
        self.trail.append(self.pose.place)
        self.speeds[round(self.now, 3)] = abs(self.twist.linear)

    def until(self, done, seconds=40):
        deadline = self.now + seconds
        while not done():
            assert self.now < deadline, self.runner.latest.get("run/state")
            self.step()

    def finish(self, seconds=40):
        self.until(lambda: self.runner.progress.outcome, seconds)
        return self.runner.progress


class Rig(Watched):
    """For following one seam. Its clock starts at 1 s."""

    def __init__(self, seams, start=0.8 + 0.2j, heading=90, slip=0.0, tamper=None, **site):
        world = World(
            wall={"shape": "flat", "width": SIDE, "height": SIDE + 0.4},
            seams=[{"points": points(seam)} for seam in seams],
            work_area={"u": (0, SIDE), "v": (0, SIDE)},
            conditions={"slip": slip},
            start={"u": start.real, "v": start.imag, "heading_deg": heading},
        )
        changes = {
            f"site.{name}": value for name, value in (world.site_parameters() | site).items()
        }
        super().__init__(world, load_parameters(changes=changes), tamper)
        self._steps, self._frames = 50, 21

    def begin(self):
        self.step()
        self.runner.call("arm", True, now=self.now)
        assert self.runner.start("follow_seam", Goal(), self.now).success
        return self

    def worst_error(self, seam):
        """In mm, after the first 0.2 m."""
        trail, distance = np.array(self.trail), np.r_[0, np.abs(np.diff(seam)).cumsum()]
        dense = np.interp(np.arange(0, distance[-1], 0.0005), distance, seam)
        counted = trail[1:][np.abs(np.diff(trail)).cumsum() > 0.2]
        return np.abs(counted[:-20, None] - dense).min(1).max() * 1000
