"""Arms the loopback robot, sends it its goal, and writes the same folder as a run in Gazebo."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

from weldcrawler.core.states import Outcome
from weldcrawler.mission.goal import Goal
from weldcrawler.settings.job import current_job
from weldcrawler.sim.camera_video import CameraVideo
from weldcrawler.sim.endings import SimEndCause
from weldcrawler.sim.loopback.engine import Loopback
from weldcrawler.sim.run_folder import RunFolder
from weldcrawler.sim.truth import TRUTH_HEADER, truth_row
from weldcrawler.stack.processes import caught_interrupts

SETTLE = 0.6  # s until every input has been heard


def run_loopback(run: RunFolder, photos: Path, progress: Callable[[], None]) -> dict[str, Any]:
    settings = run.settings
    background = ["recorder", "surface"] if settings.inspect else ["recorder"]
    engine = Loopback(run.world, run.parameters, settings.seed, settings.faults, photos, background)
    with (
        caught_interrupts() as interrupts,
        closing(engine),
        closing(CameraVideo(run)) as film,
        run.truth.open("w", buffering=1) as truth,
    ):
        engine.runner.listeners.append(lambda topic, signal, now: film.update(signal))
        print(TRUTH_HEADER, file=truth)

        def step() -> None:
            engine.step()
            print(truth_row(engine.now, engine.pose, engine.robot.magnets.clearance), file=truth)
            progress()

        ending = _operate(run, engine, step, interrupts)
    return run.finish(*ending)


def _operate(
    run: RunFolder, engine: Loopback, step: Callable[[], None], interrupts: list[int]
) -> tuple[Outcome, str]:
    runner = engine.runner
    settings = run.settings
    while engine.now < SETTLE:
        step()
    run.started.write_text(str(engine.now))
    runner.call("arm", True, now=engine.now)
    goal = Goal(job=current_job(run.parameters.files.job))
    reply = runner.start("survey" if settings.survey else "follow_seam", goal, engine.now)
    if not reply.success:
        return Outcome.FAULT, reply.message
    while not (outcome := runner.progress.outcome):
        step()
        if interrupts or engine.now > settings.timeout:
            runner.cancel(engine.now)
            return SimEndCause.STOPPED.ending() if interrupts else settings.timed_out
    return outcome, runner.progress.reason
