"""Turns a request for a run into its goal, by reading the job and any record that it resumes."""

from __future__ import annotations

from pathlib import Path

from weldcrawler.core.area import Area
from weldcrawler.core.errors import InputError
from weldcrawler.mission.goal import Goal
from weldcrawler.settings.job import current_job, job_file, saved_area
from weldcrawler.settings.last_start import is_job_left_over
from weldcrawler.settings.parameters import Parameters

LEFT_OVER = (
    "the job is left from an earlier start, and may be another item's; "
    "check it and save it again, or delete it"
)


def run_folder(parameters: Parameters, run: str) -> Path:
    return (Path(parameters.record.folder).expanduser() / run).absolute()


def read_goal(
    parameters: Parameters,
    speed: float = 0.0,
    job: str = "",
    resume: str = "",
    lifted: bool = False,
) -> Goal:
    """The arguments are the fields of the `survey` action's goal. Raises `InputError`."""
    usual = parameters.files.job
    area = saved_area(usual)
    if resume:
        from weldcrawler.record.checkpoint import (
            load_checkpoint,  # only a resume needs the bag reader
        )

        folder = run_folder(parameters, resume)
        saved = load_checkpoint(folder)
        return Goal(speed, current_job(job) if job else saved.job, str(folder), saved, lifted, area)
    goal = Goal(speed, current_job(job or usual), job_area=area)
    # A job from an earlier start names or fences no run, unless the request asks for it.
    unasked = not job or (area != Area() and job_file(job) != job_file(usual))
    if unasked and is_job_left_over(parameters):
        raise InputError(job_file(usual), LEFT_OVER)
    return goal
