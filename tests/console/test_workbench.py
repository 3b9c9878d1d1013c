"""`crawler review RUN` in Chromium, at the sizes of a desktop and of a phone."""

import json
import os
import signal
import sqlite3
import time
from contextlib import closing, suppress
from urllib.parse import urlsplit

import cv2
import numpy as np
import psutil
import pytest
from playwright.sync_api import expect

from browsing import DESKTOP, PHONE
from drives import Defect, line
from weldcrawler.record.store import RunRecord
from workbench import Workbench

pytestmark = [pytest.mark.system, pytest.mark.unhurried]

WELDS = [line(1 + 0.2j, 1 + 1j), line(1.5 + 0.2j, 1.5 + 1j)]
FLAWS = [Defect(1 + v * 1j) for v in (0.4, 0.46, 0.6, 0.8)]
# What is visible and cut off at the side, or too small to press
MISFITS = """() => [...document.querySelectorAll("button, input, select, h2, p")].filter((e) => {
  const { width, height, left, right } = e.getBoundingClientRect();
  const small = e.matches("button, input, select") && Math.min(width, height) < 44;
  return e.checkVisibility() && (small || left < 0 || right > innerWidth);
}).map((e) => e.outerHTML)"""


class Inspector:
    """Works with keys at a desktop, and with taps on a phone."""

    def __init__(self, browser, workbench, device, name):
        self.page = browser.new_page(**device)
        self.on_phone = device is PHONE
        self.errors, self.requests = [], []
        self.page.on("pageerror", self.errors.append)
        self.page.on("request", lambda request: self.requests.append(request.url))
        workbench.open(self.page)
        self.page.fill("#reviewer", name)
        self.page.press("#reviewer", "Enter")

    def press(self, key):
        if self.on_phone:
            self.page.tap(f"[data-key='{key}']:visible")
        else:
            self.page.keyboard.press(key)

    def tab(self, name):
        if self.on_phone:
            self.page.tap(f"nav >> text={name}")
        assert self.page.evaluate(MISFITS) == []

    def choose(self, text):
        self.tab("List")
        self.page.click(f"#rows >> text={text}")

    def edit(self, key, **fields):
        self.press(key)
        for name, value in fields.items():
            field = self.page.locator(f"#edit [name={name}]")
            field.select_option(value) if name == "label" else field.fill(str(value))
        self.save()

    def save(self):
        assert self.page.evaluate(MISFITS) == []
        self.page.tap("#apply") if self.on_phone else self.page.keyboard.press("Enter")
        expect(self.page.locator("#edit")).to_be_hidden()

    def sees(self, selector, text):
        expect(self.page.locator(selector)).to_contain_text(text)

    def is_saved(self):
        expect(self.page.locator("#progress")).not_to_contain_text("saving")


@pytest.fixture
def serve(browser, tmp_path):
    """Starts `crawler review`. Calling the result opens a page on it."""
    servers, inspectors = [], []

    def start(run, *options):
        def inspector(device=DESKTOP, name="Shift A"):
            inspectors.append(Inspector(browser, inspector.server, device, name))
            return inspectors[-1]

        inspector.server = Workbench(run, tmp_path / "config", *options)
        servers.append(inspector.server)
        return inspector

    yield start
    for each in inspectors:
        each.page.close()
    for server in servers:
        server.__exit__()
    assert [error for each in inspectors for error in each.errors] == []


@pytest.fixture
def wall(drive):
    return drive(FLAWS, welds=WELDS).go(1, 1 + 0.8j).end()


def findings(run):
    with RunRecord(run) as store:
        return {finding.id: finding for finding in store.findings()}


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def darkest_spot(page):
    """Where the strip is darkest, from the middle of its view, and how dark that is."""
    shot = cv2.imdecode(np.frombuffer(page.locator("#strip").screenshot(), np.uint8), 0)
    y, x = np.array(shot.shape) // 2
    level, _, spot, _ = cv2.minMaxLoc(cv2.blur(shot[y - 40 : y + 40, x - 40 : x + 40], (9, 9)))
    return np.hypot(*np.subtract(spot, 40)), level


@pytest.mark.parametrize("device", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_a_run_is_reviewed_from_its_first_finding_to_the_signature(
    wall, serve, crawler, markup, device, tmp_path
):
    cv2.imwrite(str(film := tmp_path / "film.png"), np.full((200, 300), 90, np.uint8))
    assert crawler("attach", wall, film, "--kind=xray", "--weld=V1", "--at=0.5")[0] == 0
    open_page = serve(wall)
    user = open_page(device, markup)
    page = user.page

    user.sees("#label", "1. Surface pore")
    expect(page.locator("#picture")).not_to_have_js_property("naturalWidth", 0)
    page.wait_for_selector(".leaflet-tile-loaded img")
    expect(page.locator(".leaflet-tile:not(.leaflet-tile-loaded)")).to_have_count(0)
    off_centre, level = darkest_spot(page)
    assert (off_centre < 20, level < 50) == (True, True), "the strip shows the chosen pore"
    for _ in range(2):
        page.click("#strip .leaflet-control-zoom-in")
    page.wait_for_selector("#strip .leaflet-tile-loaded img")
    assert any("/tiles/3/" in url for url in user.requests), "at the record's own resolution"

    user.edit("j")
    user.sees("#facts", "65.")
    user.edit("s", percent=25)
    user.sees("#progress", "2 of 4 decided")
    user.edit("l", label="spatter")
    user.edit("e", along=8, across=3, distance=0.4)
    user.sees("#facts", "V1 at 0.400 m · 8.0 × 3.0 mm")  # noqa: RUF001
    user.choose("3. Surface pore")
    page.fill("#comment", markup)
    page.press("#comment", "Escape")
    user.press("d")
    if user.on_phone:
        user.press("d")  # a double tap
        user.press("n")
    user.sees("#label", "4. Surface pore")
    user.press("d")
    user.press("u")
    user.sees("#count", "unreviewed")
    user.press("r")

    user.press("a")
    strip = page.locator("#strip").bounding_box()
    page.mouse.click(strip["x"] + strip["width"] / 2 - 60, strip["y"] + strip["height"] / 2)
    along = float(page.input_value("[name=along]"))
    handle = page.locator(".handle").last.bounding_box()
    page.mouse.move(handle["x"] + 16, handle["y"] + 16)
    page.mouse.down()
    page.mouse.move(handle["x"] + 46, handle["y"] + 16, steps=3)
    page.mouse.up()
    assert float(page.input_value("[name=along]")) > along + 1
    page.focus("[name=along]")
    user.save()
    user.sees("#label", "6. Crack")
    user.sees("#verdict", "reject")
    user.press("y")
    user.sees("#notice", "cannot be accepted")
    user.press("r")
    user.is_saved()
    user.press("y")
    user.sees("#verdict", "accept")
    page.click("#attachments >> text=View")
    expect(page.locator("#attachment-picture")).not_to_have_js_property("naturalWidth", 0)
    page.click("#attachment-dialog >> text=Close")
    page.click("#attachments >> text=Remove")
    expect(page.locator("#attachments")).to_be_empty()

    user.tab("Map")
    name = page.locator("#map .name", has_text="V2").bounding_box()
    page.mouse.click(name["x"] - 7, name["y"] + 60)
    user.sees("#strip-title", "V2")
    user.press("x")
    user.sees("#verdict", "reject")

    user.tab("Finish")
    page.click("#open-job")
    page.fill("[name=client]", markup)
    assert page.evaluate(MISFITS) == []
    page.dblclick("#save")
    expect(page.locator("#job-dialog")).to_be_hidden()
    page.click("#open-signing")
    user.sees("#signing-summary", "Welds rejected: V2")
    page.fill("#qualification", "VT 2")
    page.click("#sign")
    user.sees("#status", "Signed")
    with page.expect_download() as download:
        page.click("#report-html")
    assert download.value.path().read_bytes() == (wall / "report.html").read_bytes()

    with page.expect_download() as download:
        page.click("#report-pdf")
    for pdf in (download.value.path(), wall / "signed/revision-1/report.pdf"):
        assert pdf.read_bytes().startswith(b"%PDF")

    report = json.loads((wall / "signed/revision-1/report.json").read_text())
    assert [(each["id"], each["label"], each["state"]) for each in report["findings"]] == [
        (1, "spatter", "confirmed"),
        (5, "porosity", "confirmed"),
        (3, "porosity", "dismissed"),
        (6, "crack", "repaired"),
        (4, "porosity", "repaired"),
    ]
    (dismissal,) = report["findings"][2]["reviews"]
    assert (dismissal["comment"], dismissal["reviewer"]) == (markup, markup)
    assert [weld["verdict"] for weld in report["welds"]] == ["accept", "reject"]
    assert (report["attachments"], report["job"]["client"]) == ([], markup)
    assert report["signatures"][0]["qualification"] == "VT 2"
    user.press("u")
    user.sees("#status", "Reviewed")
    page.click("#open-signing")
    user.sees("#signing-title", "revision 2")
    with page.expect_download() as download:
        page.click("#signatures >> text=Download")
    kept = wall / "signed/revision-1/report.html"
    assert download.value.path().read_bytes() == kept.read_bytes()
    assert page.locator("img[src=x]").count() == 0
    for url in user.requests:
        assert url.removeprefix("blob:").startswith(open_page.server.url)
        assert open_page.server.token not in url


def test_two_reviewers_and_a_kill_lose_no_decision(wall, serve):
    open_page = serve(wall)
    one, other = open_page(DESKTOP, "A"), open_page(PHONE, "B")
    server = open_page.server
    with closing(sqlite3.connect(wall / "record.sqlite")) as lock:
        lock.execute("BEGIN IMMEDIATE")  # so that the kill comes in the middle of the saves
        one.press("c")
        one.press("c")
        other.press("d")
        one.sees("#progress", "2 of 4 decided · saving")
        workers = psutil.Process(server.process.pid).children(recursive=True)
        os.kill(server.process.pid, signal.SIGKILL)
        one.sees("#trouble", "2 not saved yet")
        for _ in range(200):
            if not (alive := [each for each in workers if is_alive(each)]):
                break
            time.sleep(0.02)
    assert alive == []
    one.page.goto("about:blank")

    serve(wall, f"--port={urlsplit(server.url).port}").server.open(one.page)
    for user in (one, other):
        user.sees("#progress", "1 of 4 decided")
        user.is_saved()
    other.sees("#facts", "reviewers differ")
    stored = findings(wall)
    assert {review[::2][:2] for review in stored[1].reviews} == {("confirm", "A"), ("dismiss", "B")}
    assert [len(stored[n].reviews) for n in (1, 2, 3)] == [2, 1, 0]


@pytest.mark.parametrize("device", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_last_years_decisions_are_proposed_beside_both_pictures(drive, reviewing, serve, device):
    before = drive(FLAWS, "before").go(1, 1 + 0.8j).end()
    session = reviewing(before)
    session.do("dismiss", "Last year", finding=1, comment="paint")
    session.do("relabel", finding=2, label="crack")
    session.do("dismiss", finding=3)
    session.do("confirm", finding=4)
    session.do("reject", weld="V1")
    grown = FLAWS[2]._replace(size=0.01 + 0.01j)
    now = drive([*FLAWS[:2], grown], "now").go(1, 1 + 0.8j).end()

    user = serve(now, f"--since={before}")(device)
    user.sees("#proposal", "Dismissed by Last year")
    user.sees("#weld-reviews", "Last time: reject")
    for picture in ("#earlier-picture", "#picture"):
        expect(user.page.locator(picture)).not_to_have_js_property("naturalWidth", 0)
    assert [each.state for each in findings(now).values()] == ["unreviewed"] * 3
    for _ in range(2):
        user.press("p")
        user.is_saved()
        if user.on_phone:
            user.press("n")
    user.sees("#pictures", "Now: grown")
    expect(user.page.locator("#agree")).to_be_hidden()
    user.choose("Last time: surface pore") if user.on_phone else user.press("ArrowDown")
    user.sees("#missing-facts", "did not find it again")
    user.press("p")
    user.sees("#facts", "V1 at 0.80")
    assert [(each.label, each.state) for each in findings(now).values()] == [
        ("porosity", "dismissed"),
        ("crack", "confirmed"),
        ("porosity", "unreviewed"),
        ("porosity", "confirmed"),
    ]
