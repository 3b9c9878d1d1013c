import cv2
import numpy as np
import pytest
from PIL import Image

from weldcrawler.core.errors import InputError
from weldcrawler.datasets.thermal import generated
from weldcrawler.inspection.thermal import ThermalInspector, files, pipeline
from weldcrawler.inspection.thermal.pipeline import CoolingVideo
from weldcrawler.inspection.thermal.stream import VideoSplitter

WELD = generated.weld(np.random.default_rng(100), 300)


def test_the_papers_instances():
    assert abs(CoolingVideo(WELD.frames).lift - WELD.lift) <= 2
    kept = pipeline.informative(pipeline.normalised(WELD.frames))
    assert 11 <= len(kept) <= 300 - WELD.lift
    assert kept.min() > 0.05  # the electrodes, which are near 0, are in none
    instances = pipeline.paper_instances(CoolingVideo(WELD.frames))
    assert instances.shape == (len(kept) - 10, 64, 64, 15)
    assert instances.mean((0, 1, 2)) == pytest.approx([0.5, 0.4, 0.3, 0.2, 0.1] * 3, abs=0.01)
    assert np.array_equal(instances[0, ..., 5:10], instances[5, ..., :5])
    assert np.allclose(
        instances, pipeline.paper_instances(CoolingVideo(WELD.frames * 4)), atol=1e-6
    )


def test_a_spark_is_not_the_lift():
    (frames := WELD.frames.copy())[40:42] = 500
    assert CoolingVideo(frames).lift == CoolingVideo(WELD.frames).lift


def test_electrodes_that_lift_off_a_cold_sheet_are_no_heating():
    with pytest.raises(InputError, match="no heating"):
        CoolingVideo(WELD.frames[:100] + 14 * (np.arange(100) > 40)[:, None, None])


@pytest.mark.torch
def test_new_welds_are_estimated_and_none_is_misjudged(thermal_model):
    inspector, rng = ThermalInspector(thermal_model, k=3.5), np.random.default_rng(9)
    scores, verdicts, covered = inspector.metadata["rmse_in_folds"], set(), []
    assert (
        scores["contours"]["d_min_mm"] < scores["hot_area"]["d_min_mm"] < scores["mean"]["d_min_mm"]
    )
    for _ in range(30):
        report = inspector((made := generated.weld(rng, 140)).frames)
        verdicts.add(report.verdict)
        if interval := report.details["d_min_interval_mm"]:
            covered.append(interval[0] <= made.d_min <= interval[1])
            assert report.verdict != ("accept" if made.d_min < 3.5 * 0.92**0.5 else "reject")
            assert "generated" in report.reason
    assert {"accept", "reject"} <= verdicts
    assert len(covered) > 24
    assert np.mean(covered) > 0.75


@pytest.mark.parametrize(
    "frames",
    [
        generated.weld(np.random.default_rng(1), 200, diffusivity=25).frames,
        WELD.frames * 5,
        WELD.frames[::2],
        WELD.frames[:, :50],
        np.roll(WELD.frames, 34, 2),
    ],
    ids=["another metal", "another gain", "another rate", "another size", "off the frame"],
)
@pytest.mark.torch
def test_a_video_unlike_the_training_set_is_not_assessed(thermal_model, frames):
    report = ThermalInspector(thermal_model)(frames)
    assert (report.verdict, report.details["d_min_mm"]) == ("not assessed", None)
    assert "unlike" in report.reason


@pytest.mark.torch
def test_another_sheet_is_not_assessed(thermal_model):
    assert "0.92 mm sheet" in ThermalInspector(thermal_model, thickness=0.3)(WELD.frames).reason


@pytest.mark.torch
def test_the_command_reads_every_form(crawler, thermal_model, tmp_path):
    (tmp_path / "in/frames").mkdir(parents=True)
    np.save("in/a.npy", WELD.frames)
    np.save("in/cold.npy", WELD.frames[:100])
    first, *rest = map(Image.fromarray, WELD.frames)
    first.save("in/b.TIF", save_all=True, append_images=rest)
    video = cv2.VideoWriter("in/c.avi", cv2.VideoWriter.fourcc(*"FFV1"), 100, (80, 60), False)
    for number, frame in enumerate(WELD.frames):
        rows = "\n".join(";".join(f"{v:.2f}".replace(".", ",") for v in row) for row in frame)
        (tmp_path / f"in/frames/f{number}.csv").write_text(f"File: weld 7\nRate = 100\n\n{rows}")
        video.write(frame[:60, :80].round().astype(np.uint8))
    video.release()
    status, results, _ = crawler(
        "inspect", "thermal", "in", f"--model={thermal_model}", "--overlays=out"
    )
    a, b, _, cold, frames = results
    assert (status, cold["error"]) == (2, "it shows no heating")
    assert [b["d_min_mm"], frames["d_min_mm"]] == pytest.approx([a["d_min_mm"]] * 2, abs=0.01)
    assert a["d_min_mm"] == pytest.approx(WELD.d_min, abs=0.4)
    assert np.abs(files.read(tmp_path / "in/c.avi") - WELD.frames[:, :60, :80]).max() < 1
    assert cv2.imread("out/frames.jpg").std() > 20


def test_with_no_model_it_says_how_to_make_one(crawler):
    status, _, error = crawler("inspect", "thermal", "a.npy")
    assert status == 2
    assert "crawler train thermal" in error


@pytest.mark.torch
def test_evaluate(crawler, thermal_model, welds):
    _, (scores,), _ = crawler("evaluate", "thermal", welds, f"--model={thermal_model}")
    assert (scores["estimated"], scores["generated"]) == (20, True)
    assert scores["sizes"]["d_max_mm"]["rmse"] < 0.25


def test_a_stream_is_cut_into_welds_and_lost_frames_are_noticed():
    splitter = VideoSplitter(15, 100, 60)
    stream = enumerate(np.concatenate([WELD.frames] * 2))
    clips = [clip for n, frame in stream if (clip := splitter.add(n / 100, frame)) is not None]
    assert [clip.shape for clip in clips] == [(160, 61, 81)] * 2
    assert np.array_equal(CoolingVideo(clips[1]).snapshots, CoolingVideo(WELD.frames).snapshots)
    for n, frame in enumerate(WELD.frames[: WELD.lift + 50]):
        splitter.add((n + (n > WELD.lift + 9)) / 100, frame)
    with pytest.raises(InputError, match="lost"):
        splitter.flush()
