"""The operator's page in Chromium against the mock bring-up: braking, video delay and load."""

from __future__ import annotations

import argparse
import contextlib
import time
from collections.abc import Callable

import numpy as np
from playwright.sync_api import Browser, Page

from browsing import PHONE, Relay, Served, Tab, chromium, visit
from weldcrawler.messages import seconds

AT_SPEED = 7.5  # rad/s, nine tenths of the top speed
WINDOW = 4.0  # s; a stalled page is dropped after five

# From a frame's stamp, which is its capture, until the browser paints it.
DELAYS = """(seconds) => new Promise((done) => {
  const delays = [], video = document.querySelector("#video");
  const observer = new MutationObserver(() => {
    const captured = video.dataset.stamp * 1000;
    requestAnimationFrame(() => setTimeout(() => delays.push(Date.now() - captured)));
  });
  observer.observe(video, { attributeFilter: ["data-stamp"] });
  setTimeout(() => done(delays, observer.disconnect()), seconds * 1000);
})"""


def spread(milliseconds: list[float]) -> str:
    if not milliseconds:
        return "none came"
    median, tail, worst = np.percentile(milliseconds, [50, 95, 100])
    return f"median {median:.0f} ms, p95 {tail:.0f} ms, worst {worst:.0f} ms"


def braking(robot: Served, browser: Browser, repeats: int) -> None:
    causes: dict[str, Callable[[Tab, Relay], None]] = {
        "page closed": lambda tab, _: tab.close(),
        "page hidden": lambda tab, _: tab.hide(),
        "page frozen": lambda tab, _: tab.freeze(),
        "link cut": lambda _, relay: relay.cut(),
        "link cut towards the robot": lambda _, relay: relay.up.clear(),
    }
    robot.arm()
    for name, cause in causes.items():
        delays, afterwards = [], 0.0
        for attempt in range(repeats):
            with Relay(robot.port) as relay:
                tab = Tab(browser, relay.port, robot.token)
                robot.under_way(tab.drive, AT_SPEED)
                time.sleep(0.04 * attempt / repeats)
                delays.append(1000 * robot.time_to_brake(lambda: cause(tab, relay)))  # noqa: B023
                robot.until(lambda: robot.gate.mode != "manual")  # and not just slow for a moment
                relay.mend()  # what was held up arrives, and the key is still down
                for _ in range(60):
                    afterwards = max(afterwards, robot.speed())
                    time.sleep(0.01)
                tab.close()
        print(f"{name}: braked in {spread(delays)}; then at most {afterwards:.2f} rad/s")


def load(robot: Served, work: Callable[[], object]) -> str:
    node = robot.nodes()["console"]
    before, start = sum(node.cpu_times()[:2]), time.monotonic()
    work()
    share = (sum(node.cpu_times()[:2]) - before) / (time.monotonic() - start)
    return f"the node takes {share:.1%} of a core and {node.memory_info().rss / 1e6:.0f} MB"


def watch(robot: Served, page: Page, title: str) -> None:
    delays: list[float] = []
    ages: list[float] = []
    commands = robot.listen(
        "cmd_vel_auto",
        "geometry_msgs/msg/TwistStamped",
        lambda command: ages.append(1000 * (time.time() - seconds(command.header.stamp))),
    )
    cost = load(robot, lambda: delays.extend(page.evaluate(DELAYS, WINDOW)))
    commands.callback = lambda _: None
    print(f"{title}: {len(delays) / WINDOW:.0f} frames a second; {cost}")
    print(f"  camera to page: {spread(delays)}\n  camera to command: {spread(ages)}")


def video(robot: Served, browser: Browser) -> None:
    print("no page open:", load(robot, lambda: time.sleep(WINDOW)))
    page = visit(browser, robot.port, robot.token, PHONE)
    robot.arm()
    run = robot.follow()
    robot.until(lambda: robot.speed() > 1 or run.done())
    watch(robot, page, "one page, following")
    with Relay(robot.port) as relay, contextlib.ExitStack() as pages:
        for _ in range(2):
            pages.callback(visit(browser, relay.port, robot.token, PHONE).close)
        relay.cut()
        watch(robot, page, "beside two stalled pages")
    print("the run", f"ended: {run.result().result.reason}" if run.done() else "went on")
    page.close()
    robot.call("arm", False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=5, help="of each way of braking")
    repeats = parser.parse_args().repeats
    with Served() as robot, chromium() as browser:
        video(robot, browser)
        braking(robot, browser, repeats)


if __name__ == "__main__":
    main()
