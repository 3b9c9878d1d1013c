"""Chromium drives the whole bring-up on mock pins. Times here are loose: see the benchmark."""

import time

import pytest
from playwright.sync_api import expect

from browsing import FORWARD, PHONE, ConsoleRobot, Relay, Tab, chromium, open_page

pytestmark = pytest.mark.system

LINE = """() => {
  const { data } = video.getContext("2d").getImageData(0, 0, video.width, video.height);
  return new Uint32Array(data.buffer).filter((pixel) => pixel === 0xff66ff00).length > 200;
}"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def robot():
    with ConsoleRobot() as robot:
        yield robot
    assert robot.process.returncode == 0
    assert "Traceback" not in robot.output
    assert robot.token not in robot.output


def subscribed(robot):
    topics = robot.node.get_subscriber_names_and_types_by_node("console", "/")
    return {name for name, _ in topics if "_action" not in name} - {"/map/fix", "/run/state"}


def test_an_operator_arms_drives_aims_and_follows_until_a_viewer_stops_it(robot, browser):
    page = open_page(browser, robot.port, robot.token, PHONE)
    expect(page.locator("#mode")).to_have_text("Disarmed")
    expect(page.locator("#volts")).to_contain_text("12.")
    expect(page.locator("#margin")).to_contain_text("1.8")
    robot.until(lambda: page.evaluate(LINE))
    assert "/camera/image_raw/compressed" in subscribed(robot)
    page.click("[data-order=arm]")
    expect(page.locator(FORWARD)).to_be_enabled()

    box, screen = page.locator(FORWARD).bounding_box(), page.context.new_cdp_session(page)
    spot, lifted = {"x": box["x"] + 30, "y": box["y"] + 30}, []

    def touch(down):
        if down or lifted == [False]:
            kind, points = ("touchStart", [spot]) if down else ("touchEnd", [])
            screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
            lifted[:] = [not down]

    def mouse(down):
        page.mouse.move(**spot)
        page.mouse.down() if down else page.mouse.up()

    def key(down):
        page.keyboard.down("ArrowUp") if down else page.keyboard.up("ArrowUp")

    for hand in (touch, mouse, key):
        robot.get_under_way(lambda hand=hand: (hand(False), hand(True)))
        assert min(robot.bench.speeds) > 0
        assert robot.time_to_brake(lambda hand=hand: hand(False)) < 1

    for button, angles in ("Pan left", "pan 5°, tilt 0°"), ("Centre the camera", "pan 0°, tilt 0°"):
        page.get_by_label(button).click()
        expect(page.locator("#angles")).to_have_text(angles)

    page.click("nav >> text=Run")
    page.click("[data-order=follow]")
    robot.until(lambda: robot.speed() > 3)
    page.click("[data-order=end]")
    expect(page.locator("#run")).to_contain_text("Follow: interrupted")

    viewer = open_page(browser, robot.port, robot.token)
    expect(viewer.locator("#taken")).to_be_visible()
    page.click("[data-order=follow]")
    robot.until(lambda: robot.speed() > 3)
    viewer.click("#stop")
    robot.until(lambda: robot.bench.shorted)
    expect(page.locator("#mode")).to_have_text("Stopped")
    viewer.click("[data-order=reset]")
    expect(page.locator("#mode")).to_have_text("Disarmed")
    page.close()
    viewer.close()
    robot.until(lambda: not subscribed(robot))


@pytest.mark.parametrize("how", ["close", "hide", "freeze", "cut"])
def test_losing_the_page_brakes_and_it_stays_braked(robot, browser, how):
    robot.arm()
    with Relay(robot.port) as relay:
        tab = Tab(browser, relay.port, robot.token)
        robot.get_under_way(tab.drive, 5)
        assert (
            robot.time_to_brake(relay.to_robot.clear if how == "cut" else getattr(tab, how)) < 0.65
        )
        robot.until(lambda: robot.gate.mode != "manual")
        relay.restore()
        for _ in range(50):
            assert robot.speed() < 1
            time.sleep(0.01)
        tab.close()
