import csv
import signal
import subprocess
import time

import pytest
from playwright.sync_api import expect

from browsing import FORWARD, chromium, logged_port, open_page, write_settings
from mocked import CRAWLER


@pytest.mark.system
@pytest.mark.gazebo
def test_the_page_drives_the_simulated_robot_and_stops_it(tmp_path):
    run, deadline = tmp_path / "run", time.monotonic() + 200
    words = "sim", "--manual", "--console", f"--params={write_settings(tmp_path)}", f"--out={run}"

    def climbed():
        rows = [*csv.DictReader((run / "truth.csv").read_text().splitlines()[:-1])]
        return float(rows[-1]["v"]) - float(rows[0]["v"]) if rows else 0

    def until(done, meanwhile=lambda: time.sleep(0.1)):
        while not (value := done()):
            assert time.monotonic() < deadline
            assert simulation.poll() is None
            meanwhile()
        return value

    def hold():
        page.keyboard.down("w")
        time.sleep(0.5)
        page.keyboard.up("w")

    with subprocess.Popen([*CRAWLER, *words]) as simulation, chromium() as browser:
        try:
            port = until(lambda: logged_port(run / "logs" / "console.log"))
            token = (tmp_path / "token").read_text().strip()
            page = open_page(browser, port, token)
            until(page.locator(FORWARD).is_enabled)
            expect(page.locator("#camera")).to_have_class("live")
            until(lambda: climbed() > 0.04, hold)
            page.click("#stop")
            expect(page.locator("#mode")).to_have_text("Stopped")
            time.sleep(0.5)
            stopped = climbed()
            hold()
            assert climbed() == pytest.approx(stopped, abs=0.002)
        finally:
            simulation.send_signal(signal.SIGINT)
    assert not any(token.encode() in f.read_bytes() for f in run.rglob("*") if f.is_file())
