"""A request for a run."""

from __future__ import annotations

from dataclasses import dataclass, field

from weldcrawler.core.area import Area
from weldcrawler.mission.resume import Checkpoint
from weldcrawler.settings.job import Job


@dataclass(frozen=True)
class Goal:
    """An action's goal, with the files that it names already read."""

    speed: float = 0.0  # 0 takes the parameter's
    job: Job = field(default_factory=Job)
    resume: str = ""  # the folder of a survey to carry on with
    saved: Checkpoint | None = None  # the last state that its record holds
    lifted: bool = False  # the robot was taken off the wall since, and put at the start
    job_area: Area | None = None  # of the saved job, if that was read anew
    name: str = ""  # for a new run; empty for the usual one
