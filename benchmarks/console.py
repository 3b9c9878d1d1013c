"""Measures the operator's page in Chromium on a mock robot: braking, video delay and load."""

from __future__ import annotations

import argparse
import contextlib
import time
from collections.abc import Callable

import numpy as np
from playwright.sync_api import Browser, Page

from browsing import PHONE, ConsoleRobot, Relay, Tab, chromium, open_page
from mocked import cpu_seconds
from weldcrawler.messages import seconds

CRUISING_SPEED = 7.5  # rad/s, nine tenths of the top speed
MEASURING_TIME = 4.0  # s; a stalled page is dropped after five

# Collects each frame's delay, from its capture until the browser paints it.
MEASURE_DELAYS_JS = """(seconds) => new Promise((done) => {
  const delays = [], video = document.querySelector("#video");
  const observer = new MutationObserver(() => {
    const captured = video.dataset.stamp * 1000;
    requestAnimationFrame(() => setTimeout(() => delays.push(Date.now() - captured)));
  });
  observer.observe(video, { attributeFilter: ["data-stamp"] });
  setTimeout(() => done(delays, observer.disconnect()), seconds * 1000);
})"""


def percentiles(milliseconds: list[float]) -> str:
    if not milliseconds:
        return "none came"
    median, tail, worst = np.percentile(milliseconds, [50, 95, 100])
    return f"median {median:.0f} ms, p95 {tail:.0f} ms, worst {worst:.0f} ms"


def measure_braking(robot: ConsoleRobot, browser: Browser, repeats: int) -> None:
    causes: dict[str, Callable[[Tab, Relay], None]] = {
        "page closed": lambda tab, _: tab.close(),
        "page hidden": lambda tab, _: tab.hide(),
        "page frozen": lambda tab, _: tab.freeze(),
        "link cut": lambda _, relay: relay.cut(),
        "link cut towards the robot": lambda _, relay: relay.to_robot.clear(),
    }
    robot.arm()
    for name, cause in causes.items():
        delays = []
        afterwards = 0.0  # the highest wheel speed once the link is back
        for attempt in range(repeats):
            with Relay(robot.port) as relay:
                tab = Tab(browser, relay.port, robot.token)
                robot.get_under_way(tab.drive, CRUISING_SPEED)
                time.sleep(0.04 * attempt / repeats)
                delays.append(1000 * robot.time_to_brake(lambda: cause(tab, relay)))  # noqa: B023
                robot.until(lambda: robot.gate.mode != "manual")  # and not just slow for a moment
                relay.restore()  # what was held up arrives, and the key is still down
                for _ in range(60):
                    afterwards = max(afterwards, robot.speed())
                    time.sleep(0.01)
                tab.close()
        print(f"{name}: braked in {percentiles(delays)}; then at most {afterwards:.2f} rad/s")


def describe_load(robot: ConsoleRobot, work: Callable[[], object]) -> str:
    node = robot.nodes()["console"]
    before = cpu_seconds(node)
    start = time.monotonic()
    work()
    share = (cpu_seconds(node) - before) / (time.monotonic() - start)
    return f"the node takes {share:.1%} of a core and {node.memory_info().rss / 1e6:.0f} MB"


def measure_latency(robot: ConsoleRobot, page: Page, title: str) -> None:
    delays: list[float] = []
    ages: list[float] = []
    commands = robot.listen(
        "cmd_vel_auto",
        "geometry_msgs/msg/TwistStamped",
        lambda command: ages.append(1000 * (time.time() - seconds(command.header.stamp))),
    )
    cost = describe_load(
        robot, lambda: delays.extend(page.evaluate(MEASURE_DELAYS_JS, MEASURING_TIME))
    )
    commands.callback = lambda _: None
    print(f"{title}: {len(delays) / MEASURING_TIME:.0f} frames a second; {cost}")
    print(f"  camera to page: {percentiles(delays)}\n  camera to command: {percentiles(ages)}")


def measure_video(robot: ConsoleRobot, browser: Browser) -> None:
    print("no page open:", describe_load(robot, lambda: time.sleep(MEASURING_TIME)))
    page = open_page(browser, robot.port, robot.token, PHONE)
    robot.arm()
    run = robot.follow()
    robot.until(lambda: robot.speed() > 1 or run.done())
    measure_latency(robot, page, "one page, following")
    with Relay(robot.port) as relay, contextlib.ExitStack() as pages:
        for _ in range(2):
            pages.callback(open_page(browser, relay.port, robot.token, PHONE).close)
        relay.cut()
        measure_latency(robot, page, "beside two stalled pages")
    print("the run", f"ended: {run.result().result.reason}" if run.done() else "went on")
    page.close()
    robot.call("arm", False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=5, help="trials for each cause of braking")
    repeats = parser.parse_args().repeats
    with ConsoleRobot() as robot, chromium() as browser:
        measure_video(robot, browser)
        measure_braking(robot, browser, repeats)


if __name__ == "__main__":
    main()
