"""`crawler import`, on generated hand-held footage whose flaws are at known distances."""

import csv
import json
import re
import shutil
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import pytest

from drives import Drive, line
from handheld import SAMPLE_FLAWS, Camera, Flaw, add_flaws, generated_wall, wandering, write_video

SAMPLE = Path(__file__).parents[2] / "samples/weld.mp4"
SPACING = "--spacing=0.25"
FLAWS = Flaw(0.05, "porosity", 0.003), Flaw(0.32, "crack", 0.01), Flaw(0.62, "porosity", 0.002)


@cache
def wall(bead=True):
    plate = generated_wall(0.7, "bare", 2, bead)
    return add_flaws(plate, FLAWS) if bead else plate


def walk(length, bead=True):
    return [*Camera().frames(wall(bead), np.arange(0, length, 0.008), 1)]


def report(run="run"):
    return json.loads(Path(run, "report.json").read_text())


def page_text(run="run"):
    body = Path(run, "report.html").read_text().partition("<body>")[2]
    return " ".join(re.sub("<[^>]*>", " ", body).replace("&nbsp;", " ").split())


def assert_lists(findings, flaws):
    assert [each["label"] for each in findings] == [flaw.kind for flaw in flaws]
    for finding, flaw in zip(findings, flaws, strict=True):
        assert finding["distance_m"] == pytest.approx(flaw.distance, rel=0.02, abs=0.005)
        assert finding["length_mm"] == pytest.approx(flaw.size * 1000, rel=0.2, abs=0.5)


def test_the_sample_gives_a_report_that_can_be_reviewed(crawler):
    Path("job.yaml").write_text("item: Tank 7\ndatum: {u: 3, v: 1}")
    status, [summary], _ = crawler("import", SAMPLE, SPACING, "--job=job.yaml", "--out=run")
    assert (status, summary["source"], summary["status"]) == (0, "import", "draft")
    assert_lists(report()["findings"], SAMPLE_FLAWS)
    [weld] = report()["welds"]
    assert (weld["from_m"], weld["to_m"]) == pytest.approx((-0.08, 0.68), abs=0.01)
    assert summary["coverage"]["surface"]["share"] > 0.95
    assert report()["findings"][0]["seen_at"].startswith("0:00.")
    assert "Tank 7" in page_text()
    assert not re.search("robot (finished|stops)|Adhesion|Work area", page_text())
    assert crawler("review", "run", "1,2,3", "confirm")[0] == 0
    assert crawler("report", "run")[1][0]["status"] == "reviewed"
    assert crawler("dataset", "run", "--out=data")[0] == 0


@pytest.mark.parametrize(
    "camera",
    [
        Camera(focal_length=1.3, roll_deg=160, tilt_deg=20),
        Camera((360, 640), roll_deg=90, shake=1.5),
    ],
    ids=["tilted, zoomed and backwards", "upright and shaky"],
)
def test_each_flaw_is_listed_once_however_the_camera_is_held(camera, crawler):
    video = write_video(Path("a.mp4"), camera.frames(wall(), wandering(0.7, 0.25), 3))
    assert crawler("import", video, SPACING, "--out=run")[0] == 0
    assert_lists(report()["findings"], FLAWS)
    assert not any(each["uncertain"] for each in report()["findings"])


def test_a_borescopes_round_picture_and_its_caption_do_not_hold_the_camera_back(crawler):
    eye = cv2.circle(np.zeros((360, 640, 3), np.uint8), (320, 180), 178, (1, 1, 1), -1)
    frames = [cv2.putText(x * eye, "REC 12:00", (240, 50), 0, 1, (255,) * 3, 2) for x in walk(0.4)]
    crawler("import", write_video(Path("a.avi"), frames, "MJPG"), SPACING, "--out=run")
    assert_lists(report()["findings"], FLAWS[:2])


def test_a_video_that_goes_all_the_way_back_keeps_its_length(crawler):
    there = walk(0.4)
    write_video(Path("a.mp4"), [*there, *there[::-1], *there[:20]])
    crawler("import", "a.mp4", SPACING, "--out=run")
    assert_lists(report()["findings"], FLAWS[:2])
    assert report()["welds"][0]["to_m"] == pytest.approx(0.39 + 0.08, abs=0.02)


def test_a_lost_stretch_is_not_inspected_and_later_distances_are_uncertain(crawler):
    frames = walk(0.7)
    frames[20:62] = [np.full_like(frames[0], 90)] * 42
    crawler("import", write_video(Path("a.mp4"), frames), SPACING, "--out=run")
    found = [(each["label"], each["uncertain"]) for each in report()["findings"]]
    assert found == [("porosity", False), ("porosity", True)]
    missed = report()["coverage"]["surface"]["not_inspected"]
    [gap] = [each for each in missed if "place was lost" in each["reason"]]
    assert gap["from_m"] < FLAWS[1].distance < gap["to_m"]
    assert "Distances on W1 are uncertain" in page_text()


def test_a_moment_of_darkness_loses_nothing(crawler):
    frames = walk(0.4)
    frames[20:24] = [np.zeros_like(frames[0])] * 4
    crawler("import", write_video(Path("a.mp4"), frames), SPACING, "--out=run")
    assert_lists(report()["findings"], FLAWS[:2])
    assert not report()["footage"][0]["uncertain"]


@pytest.mark.parametrize("fault", ["no weld", "blurred", "black"])
def test_useless_footage_is_not_inspected_and_has_no_findings(fault, crawler):
    frames = walk(0.3, bead=fault != "no weld")
    spoil = {"blurred": lambda x: cv2.GaussianBlur(x, (0, 0), 6), "black": np.zeros_like}
    video = write_video(Path("a.mp4"), map(spoil.get(fault, np.copy), frames))
    status, [summary], _ = crawler("import", video, SPACING, "--out=run")
    assert (status, summary["status"], summary["findings"]) == (0, "not inspected", 0)


def test_a_damaged_video_is_imported_as_far_as_it_goes(crawler):
    video = write_video(Path("a.avi"), walk(0.7), "MJPG")
    video.write_bytes(video.read_bytes()[: video.stat().st_size // 4])
    status, (_, error), _ = crawler("import", video, SPACING, "--out=run")
    assert (status, "cut short" in error["error"]) == (2, True)
    assert_lists(report()["findings"], FLAWS[:1])
    assert "The video is damaged from here on" in page_text()


def test_with_no_scale_there_are_no_lengths(crawler):
    assert crawler("import", SAMPLE, "--out=run")[0] == 0
    content = report()
    assert [each["label"] for each in content["findings"]] == [each.kind for each in SAMPLE_FLAWS]
    results = json.dumps([content[part] for part in ("welds", "findings", "coverage", "footage")])
    assert not re.search(r'_mm?": [^n]', results)
    for table in ("findings.csv", "coverage.csv"):
        for row in csv.DictReader(Path("run", table).read_text("utf-8-sig").splitlines()):
            assert not any(row[name] for name in row if re.search("_mm?$|(^|_)[uv]$", name))
    assert not re.search(r"\d mm?\b|, m\b", page_text())
    assert re.search(r"W1 at 2[2-4]\.\d bw", page_text())  # 0.33 m of a 14 mm bead
    assert crawler("review", "run", "1", "confirm")[0] == 0
    added = "--label=crack", "--weld=W1", "--at=0.2", "--size=5"
    assert "no scale" in crawler("review", "run", "new", "confirm", *added)[1][0]["error"]


def test_the_beads_width_gives_the_scale(crawler):
    crawler("import", SAMPLE, "--bead-width=14", "--out=run")
    distances = [each["distance_m"] for each in report()["findings"]]
    assert distances == pytest.approx([flaw.distance for flaw in SAMPLE_FLAWS], rel=0.06)


def test_photos_that_overlap_are_one_weld_and_the_others_separate_spots(crawler):
    Path("photos").mkdir()
    for number, distance in enumerate([0, 0.09, 0.18, 0.27, 0.36, 0.62], 7):
        sway = np.random.default_rng(number).uniform(-1, 1, 6) * (distance not in (0, 0.62))
        cv2.imwrite(f"photos/IMG_{number}.JPG", Camera().picture(wall(), distance, sway))
    Path("photos/IMG_20.jpg").write_text("not a photo")
    status, (_, error), _ = crawler("import", "photos", SPACING, "--weld=V1", "--out=run")
    assert (status, error["file"]) == (2, "photos/IMG_20.jpg")
    *row, spot = report()["findings"]
    assert_lists(row, FLAWS[:2])
    assert [each["weld"] for each in (*row, spot)] == ["V1.1", "V1.1", "V1.2"]
    assert spot["seen_at"] == "IMG_12.JPG"


def test_several_clips_are_several_welds_and_names_stay_text(crawler):
    write_video(Path("<b>.mp4"), walk(0.1))
    shutil.copy("<b>.mp4", "b.mp4")
    names = ["=1+1", "<script>", "V3"]
    first = "<b>.mp4", "b.mp4", "--weld", names[0], "--weld", names[1]
    assert crawler("import", *first, SPACING, "--out=run")[0] == 0
    assert crawler("review", "run", "1", "dismiss")[0] == 0
    assert crawler("import", "b.mp4", "--weld=V3", SPACING, "--out=run")[0] == 0
    found = [(each["weld"], each["state"]) for each in report()["findings"]]
    assert found == [*zip(names, ["dismissed", "unreviewed", "unreviewed"], strict=True)]
    assert not re.search(r"<script>|<b>\.mp4", Path("run/report.html").read_text())
    assert ",'=1+1," in Path("run/findings.csv").read_text()

    before = Path("run/record.sqlite").read_bytes()
    for options, cause in [
        ([SPACING], "holds a run already"),
        ([SPACING, "--weld=V3"], "has a weld 'V3' already"),
        (["--weld=V4"], "have a scale, or none"),
    ]:
        status, [refusal], _ = crawler("import", "b.mp4", *options, "--out=run")
        assert (status, cause in refusal["error"]) == (2, True)
    assert Path("run/record.sqlite").read_bytes() == before


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["absent.mp4", "--out=run"], "no such file"),
        (["empty", "--out=run"], "no video or photo"),
        (["text.mp4", "--out=run"], "not a video"),
        ([SAMPLE, "--weld=A", "--weld=B", "--out=run"], "one name for each clip"),
        ([SAMPLE, "--out=."], "exists already"),
        ([SAMPLE, "--weld=A", "--out=robot"], "holds a run already"),
    ],
)
def test_bad_input_leaves_nothing_behind(words, cause, crawler):
    Path("empty").mkdir()
    Path("text.mp4").write_text("not a video")
    Drive(Path("robot").absolute(), [line(0j, 0.2j)], []).end()
    before = sorted(Path().rglob("*"))
    status, [refusal], _ = crawler("import", *words)
    assert (status, cause in refusal["error"]) == (2, True)
    assert sorted(Path().rglob("*")) == before
