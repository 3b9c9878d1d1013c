"""Measures the bring-up on mock pins: its load, and how fast an e-stop or a dead node brakes."""

from __future__ import annotations

import argparse
import re
import signal
import time
from functools import partial

import numpy as np
from std_srvs.srv import Trigger

from mocked import AREA, Mocked, cpu_seconds
from weldcrawler.stack.wiring import NODES

CRUISING_SPEED = 6  # rad/s of the wheels


def describe_load(robot: Mocked, seconds: float) -> str:
    """Measures each process's share of a core for some seconds, and the memory of all."""
    processes = {"supervisor": robot.process, **robot.nodes()}
    before = {name: cpu_seconds(process) for name, process in processes.items()}
    time.sleep(seconds)
    shares = {
        name: (cpu_seconds(process) - before[name]) / seconds for name, process in processes.items()
    }
    memory = [process.memory_full_info() for process in processes.values()]
    rss = sum(info.rss for info in memory) / 1e6
    pss = sum(info.pss for info in memory) / 1e6
    each = ", ".join(f"{name} {share:.1%}" for name, share in shares.items())
    return f"{sum(shares.values()):.1%} of a core ({each}); RSS {rss:.0f} MB, PSS {pss:.0f} MB"


def measure_load(seconds: float) -> None:
    with Mocked(AREA, "--no-surface") as robot:
        time.sleep(8)
        print("disarmed:", describe_load(robot, seconds))
        robot.arm()
        run = robot.follow()
        robot.until(lambda: robot.speed() > CRUISING_SPEED)
        print("following at 30 frames a second:", describe_load(robot, seconds))
        texts: list[str] = []
        kind = "diagnostic_msgs/msg/DiagnosticArray"
        robot.listen("/diagnostics", kind, lambda m: texts.extend(s.message for s in m.status))
        time.sleep(seconds)
        late = [float(ms) for ms in re.findall(r"([\d.]+) ms late", " ".join(texts))]
        print(f"the control loop was at most {max(late)} ms late; run ended: {run.done()}")
        print(f"{robot.bench.v:.1f} m driven, {robot.bench.u * 1000:.1f} mm off the seam")


def measure_estop(count: int) -> None:
    with Mocked(AREA, "--no-surface") as robot:
        delays: list[float] = []
        for _ in range(count):
            robot.arm()
            robot.follow()
            robot.until(lambda: robot.speed() > 1)
            time.sleep(np.random.default_rng(len(delays)).uniform(0, 0.03))
            client = robot.client("estop", Trigger)
            start = time.monotonic()
            client.call_async(Trigger.Request())
            time.sleep(0.1)
            delays.append(robot.until(lambda: robot.bench.shorted) - start)
    median, tail, worst = np.percentile(delays, [50, 99, 100]) * 1000
    print(f"estop to shorted pins: median {median:.1f} ms, p99 {tail:.1f} ms, worst {worst:.1f} ms")


def measure_node_failures(repeats: int) -> None:
    def attempt(name: str, sent: signal.Signals | None) -> float:
        """Seconds to brake after a node is sent a signal, the clock steps or the camera freezes."""
        with Mocked(AREA, "--no-surface") as robot:
            robot.arm()
            robot.follow()
            robot.until(lambda: robot.speed() > CRUISING_SPEED)
            time.sleep(0.3)
            if name == "clock":
                return robot.time_to_brake(robot.set_clock_back)
            if sent is None:
                return robot.time_to_brake(partial(setattr, robot.bench, "camera_frozen", True))
            node = robot.nodes()[name]
            seconds = robot.time_to_brake(partial(node.send_signal, sent))
            if sent == signal.SIGSTOP:
                node.resume()
            return seconds

    cases = [(name, sent) for name in NODES for sent in (signal.SIGKILL, signal.SIGSTOP)]
    for name, cause in (*cases, ("camera", None), ("clock", None)):
        worst = max(attempt(name, cause) for _ in range(repeats))
        print(f"{name} {cause.name if cause else 'fault'}: {worst * 1000:.0f} ms", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=("load", "estop", "deaths"))
    what = parser.parse_args().what
    if what == "load":
        measure_load(seconds=15)
    elif what == "estop":
        measure_estop(count=200)
    else:
        measure_node_failures(repeats=2)


if __name__ == "__main__":
    main()
