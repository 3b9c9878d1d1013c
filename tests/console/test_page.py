"""The page in Chromium, on a real record."""

import json
import re
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest
from playwright.sync_api import expect

from browsing import DESKTOP, PHONE, open_page
from weldcrawler.console import status
from weldcrawler.core.area import Area
from weldcrawler.core.signals import FenceState, GateState, RunState
from weldcrawler.core.states import BrakeCause, FenceStatus, Hazard, Mode, Phase, RunKind
from weldcrawler.record.store import RunRecord
from weldcrawler.settings.calibration import config_folder
from weldcrawler.settings.job import load_job
from weldcrawler.settings.last_start import mark_leftovers, remember_job

pytestmark = pytest.mark.system

# What is visible and can be pressed, but is small, cut off at the side or over the stop button.
MISFITS = """() => [...document.querySelectorAll("button, input, select, summary")].filter((e) => {
  const { width, height, left, right, top } = e.getBoundingClientRect();
  if (!e.checkVisibility()) return false;
  if (e.id === "stop") return document.elementFromPoint(left + 20, top + height - 20) !== e;
  return height < 56 || width < 56 || left < 0 || right > innerWidth;
}).map((e) => e.outerHTML)"""
COLOURS = """() => {
  const map = document.querySelector("#map");
  const { data } = map.getContext("2d").getImageData(0, 0, map.width, map.height);
  return [...new Set(new Uint32Array(data.buffer))].map((n) => n.toString(16));
}"""


def braking(mode, cause):
    return GateState(0, mode, cause.text, cause=cause)


@pytest.fixture
def page(server, browser, monkeypatch):
    monkeypatch.setattr(status, "STATE_TOPICS", dict.fromkeys(status.STATE_TOPICS, 600))
    server.on_signal("gate/state", braking(Mode.ARMED, BrakeCause.NO_COMMAND))
    errors = []
    (page := open_page(browser, server.port, server.token, PHONE)).on("pageerror", errors.append)
    yield page
    page.close()
    assert errors == []


def eventually(done):
    deadline = time.monotonic() + 20
    while not done():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_it_asks_for_the_token_and_sends_it_in_no_address(server, browser):
    page, requests = browser.new_page(), []
    page.on("request", requests.append)
    page.on("websocket", requests.append)
    page.goto(server.address)
    page.fill("#token", "not-the-right-one")
    page.click("text=Connect")
    expect(page.locator("#token-error")).to_have_text("The token is missing or wrong")
    expect(page.locator("#stop")).to_be_hidden()
    page.goto(f"{server.address}/#token={server.token}")
    expect(page.locator("#mode")).to_have_text("No gate")
    assert page.url == f"{server.address}/"
    for request in requests:
        assert re.match(rf"(http|ws)://127.0.0.1:{server.port}/", request.url)
        assert server.token not in request.url
    page.close()


def test_findings_are_reviewed_and_text_stays_text(server, page, markup):
    server.record("done", "completed")
    for topic, signal in server.record("tank & 7", "low_battery").items():
        server.on_signal(topic, signal)
    folder = Path(server.parameters.record.folder, "tank & 7")
    page.click("nav >> text=Findings")
    expect(page.locator("#count")).to_have_text("1 of 2 · unreviewed")
    expect(page.locator("#facts")).to_contain_text(f"{markup} at 0.1")
    expect(page.locator("#picture")).not_to_have_js_property("naturalWidth", 0)
    page.fill("#reviewer", markup)
    page.fill("#comment", markup)
    page.click("[data-review=comment]")
    expect(page.locator("#reviews")).to_contain_text(f"Comment by {markup}, 2")
    page.dblclick("[data-review=confirm]")
    page.fill("#comment", "about the one just decided")
    page.click("[data-review=comment]")
    expect(page.locator("#reviews li")).to_have_count(3)
    page.click("#next")
    expect(page.locator("#count")).to_have_text("2 of 2 · unreviewed")

    page.click("nav >> text=Map")
    expect(page.locator("#skipped")).to_have_text(f"Skipped: {markup}")
    weld, skipped, waiting, confirmed, robot = "222222", "005ce6", "00c4ff", "0000c0", "ff751a"
    drawn = {f"ff{colour}" for colour in (weld, skipped, waiting, confirmed, robot)}
    eventually(lambda: drawn <= set(page.evaluate(COLOURS)))

    page.click("nav >> text=Findings")
    page.click("[data-review=dismiss]")
    expect(page.locator("#to-review")).to_be_hidden()
    expect(page.locator("#reviews")).to_contain_text("Dismissed")
    page.click("nav >> text=Job")
    page.select_option("#job-for", "run")
    expect(page.locator("[name=item]")).to_have_value(markup)
    page.fill("[name=material]", "S355")
    page.dblclick("#save")
    expect(page.locator("#saved")).to_have_text("Saved in run tank & 7")
    page.click("nav >> text=Findings")
    with page.expect_popup() as opened:
        page.click("#workbench")
    expect(opened.value.locator("#progress")).to_have_text("2 of 2 decided")
    opened.value.click("#stop")
    eventually(lambda: ("estop", None) in server.asked)
    server.asked.clear()
    opened.value.close()
    with RunRecord(folder) as store:
        first, second = store.findings()
        assert (store.job().material, store.job().item) == ("S355", markup)
    assert (first.reviews[2].comment, len(second.reviews)) == ("about the one just decided", 1)
    assert (first.state, first.label, second.state) == ("confirmed", "porosity", "dismissed")
    assert first.reviews[0][:3] == ("comment", markup, markup)
    assert page.locator("img[src=x]").count() == 0

    with page.expect_download(timeout=90_000) as download:
        page.click("#report")
    assert download.value.path().read_bytes() == (folder / "report.html").read_bytes()

    page.click("nav >> text=Run")
    page.click("text=Resume a survey")
    expect(page.locator("#unfinished option")).to_have_text([f"simulation · tank & 7 · {markup}"])
    page.click("text=It was lifted off")
    eventually(lambda: server.asked == [("survey", {"resume": str(folder), "lifted": True})])

    for size in (PHONE["viewport"], {"width": 360, "height": 640}, DESKTOP["viewport"]):
        page.set_viewport_size(size)
        for tab in page.locator("nav button:visible").all():
            tab.click()
            assert page.evaluate(MISFITS) == []

    def refusal(method, path, **options):
        address = f"{server.address}/api/runs/{path}"
        answer = page.request.fetch(address, method=method, headers=server.credentials, **options)
        assert answer.status == 400
        return answer.text()

    review = {"finding": first.id, "action": "comment", "comment": "x" * 2001, "reviewer": "A"}
    assert "limit of 2000" in refusal("POST", "tank & 7/reviews", data=json.dumps(review))
    assert "no record of that name" in refusal("GET", "..%2Fruns%2Fdone")
    with closing(sqlite3.connect(folder.with_name("done") / "record.sqlite")) as newer:
        newer.execute("PRAGMA user_version = 99")
    assert "newer than this crawler" in refusal("GET", "done")


def test_the_job_is_edited_and_its_area_goes_to_the_gate(server, page, markup):
    page.click("nav >> text=Job")
    for name, text in {"item": markup, "thickness_mm": "12", "v0": "3", "datum_u": "0.5"}.items():
        page.fill(f"[name={name}]", text)
    page.select_option("[name=level]", "C")
    page.click("#add-weld")
    for field, text in zip(page.locator("#welds input").all(), ("was wet", "1", "2"), strict=True):
        field.press_sequentially(text)
    page.click("#save")
    expect(page.locator("#saved")).to_contain_text("Not saved: job: work_area.v")
    page.fill("[name=v0]", "0.25")
    page.dblclick("#save")
    eventually(lambda: len(server.areas) == 2)
    expect(page.locator("#saved")).to_contain_text("Saved")
    job = load_job(config_folder() / "job.yaml")
    assert (job.item, job.level, job.thickness_mm, job.datum.u) == (markup, "C", 12, 0.5)
    assert (job.edges(), job.welds[0].name) == ({"v_min": 0.25, "v_max": 2}, "was wet")
    assert server.driven == server.asked == [], "typing neither drives nor stops"
    assert server.areas == [job.area] * 2

    page.reload()
    expect(page.locator("[name=item]")).to_have_value(markup)
    page.click("nav >> text=Run")
    page.click("[data-order=survey]")
    eventually(lambda: server.asked == [("survey", {})])
    server.on_signal("run/state", RunState(0, phase=Phase.REFUSED, reason="no room"))
    expect(page.locator("#run")).to_have_text("Refused: no room")
    for phase, order in ("following", "pause"), ("paused", "go_on"), ("paused", "return"):
        server.on_signal("run/state", RunState(0, "a", RunKind.SURVEY, phase))
        page.click(f"[data-order={order}]")
    eventually(lambda: len(server.asked) == 4)
    assert server.asked[1:] == [("pause", True), ("pause", False), ("return_to_start", None)]
    expect(page.locator("#pad button:enabled")).to_have_count(0)


def test_the_map_shows_only_the_fence_that_the_gate_enforces(server, page):
    def drawn():
        return "ffb34700" in page.evaluate(COLOURS)

    page.click("nav >> text=Map")
    expect(page.locator("#place")).to_contain_text("No fence")
    assert not drawn()
    server.on_signal("gate/fence", FenceState(0, FenceStatus.ENFORCED, Area(-1, 1, -1, 1), 0.16))
    eventually(drawn)
    server.on_signal("gate/fence", FenceState(1, FenceStatus.UNLOCATED, Area(-1, 1, -1, 1), 0.16))
    eventually(lambda: not drawn())


def test_the_gates_tile_goes_by_the_cause_and_not_by_its_wording(server, page):
    reworded = GateState(0, Mode.ARMED, "other words", cause=BrakeCause.NO_COMMAND)
    stalled = GateState(0, Mode.FAULT, Hazard.STALL.text, Hazard.STALL)
    for state, text, level in (
        (braking(Mode.DISARMED, BrakeCause.DISARMED), "The wheels hold", ""),
        (braking(Mode.ESTOP, BrakeCause.ESTOP), "Reset, then arm", "bad"),
        (reworded, "No fence. Standing by", "good"),
        (
            braking(Mode.ARMED, BrakeCause.FENCE),
            f"No fence. Braked: {BrakeCause.FENCE.text}",
            "warn",
        ),
        (stalled, f"Braked: {Hazard.STALL.text}", "bad"),
        (GateState(0, Mode.MANUAL, "", Hazard.NO_ODOMETRY), "No fence. No odometry", "warn"),
    ):
        server.on_signal("gate/state", state)
        expect(page.locator("#why")).to_have_text(text)
        expect(page.locator("#gate")).to_have_class(f"tile {level}")


def test_the_start_is_set_only_once_it_is_confirmed(server, page):
    page.click("nav >> text=Run")
    page.click("text=Recover, or set the start")
    for answer in ("#keep-start", "[data-order=set_start]"):
        page.click("#ask-start")
        assert server.asked == []
        page.click(answer)
    eventually(lambda: server.asked == [("set_start", None)])


def test_a_job_from_an_earlier_start_is_marked_until_it_is_saved(server, page):
    (file := config_folder() / "job.yaml").write_text("item: Tank 7")
    remember_job(file)
    mark_leftovers(server.parameters, job_named=False)
    page.reload()
    page.click("nav >> text=Job")
    page.click("#left-over >> text=Empty the form")
    page.click("#save")
    expect(page.locator("#left-over")).to_be_hidden()
    assert load_job(file).item == ""
