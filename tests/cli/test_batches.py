"""Folders and videos on several cores."""

import itertools
import json
import os
import signal
import subprocess
import sys

import cv2
import numpy as np
import psutil
import pytest

from samples import film
from walls import photo
from weldcrawler import InputError, SeamDetector, read_video
from weldcrawler.cli import workers

PHOTO = cv2.resize(photo()[0], (320, 240))


def write_clip(frames, size=(320, 240)):
    video = cv2.VideoWriter("clip.avi", cv2.VideoWriter.fourcc(*"MJPG"), 10, size)
    for number in range(frames):
        video.write(cv2.resize(np.roll(PHOTO, number % 70, 0), size))
    video.release()


def test_every_frame_is_as_the_library_gives_it_and_in_order(crawler):
    write_clip(3 * workers.AHEAD, (240, 320))
    cv2.imwrite("a.png", PHOTO)
    detector, words = SeamDetector(precision="int8"), ("a.png", "clip.avi", "gone.avi", "a.png")
    frames = [detector(frame).record() for frame in read_video("clip.avi")]
    still = {"file": "a.png", **detector("a.png").record()}
    status, records, _ = crawler("track", *words, "--precision=int8", "--threads=2")
    assert (status, records[0], records[-1], records[-2]["file"]) == (2, still, still, "gone.avi")
    assert records[1:-2] == [{"file": "clip.avi", "frame": n, **f} for n, f in enumerate(frames)]


def test_an_inspection_is_the_same_on_any_number_of_cores(crawler):
    for seed in range(5):
        cv2.imwrite(f"{seed}.png", film(seed=seed))
    words = "inspect", "xray", ".", "--precision=int8"
    alone, shared = (crawler(*words, "--threads", cores)[1] for cores in (1, 3))
    assert alone == shared
    assert len({json.dumps(record["indications"]) for record in shared}) == 5


def test_workers_that_are_not_forked_get_the_same_model(crawler):
    write_clip(3)
    program = (
        "import multiprocessing, sys, weldcrawler.cli as cli;"
        "multiprocessing.set_start_method('spawn'); cli.main(sys.argv[1:])"
    )
    words = "track", "clip.avi", "--precision=fp32", "--threads=2"
    lines = subprocess.check_output([sys.executable, "-c", program, *words, "--json"]).splitlines()
    assert list(map(json.loads, lines)) == crawler(*words)[1]


def test_namesakes_from_two_folders_both_get_their_pictures(crawler, tmp_path):
    for name in ("day1/a.png", "day2/a.png", "day2/b.png"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        cv2.imwrite(name, PHOTO)
    for _ in range(2):  # the pictures are not taken for photos the second time
        status, records, _ = crawler("track", ".", "--overlays", "out")
        assert (status, len(records)) == (0, 3)
    made = {str(file.relative_to(tmp_path)) for file in tmp_path.rglob("*.jpg")}
    assert made == {"out/day1/a.jpg", "out/day2/a.jpg", "out/b.jpg"}


def test_an_endless_stream_is_drawn_only_a_little_ahead():
    cv2.setNumThreads(4)
    cv2.resize(PHOTO, (2000, 2000))  # which starts threads that a worker does not inherit
    stream = itertools.count()
    results = workers.in_order(abs, stream, 2)
    assert list(itertools.islice(results, 500)) == list(range(500))
    results.close()
    assert next(stream) <= 500 + 2 * workers.AHEAD


def test_a_worker_that_dies_is_one_line():
    with pytest.raises(InputError, match="died"):
        list(workers.in_order(os._exit, [1, 1], 2))


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_no_worker_outlives_the_command(tmp_path, how):
    cv2.imwrite(str(tmp_path / "a.png"), PHOTO)
    words = [sys.executable, "-m", "weldcrawler", "track", "--threads=2", *["a.png"] * 3000]
    with psutil.Popen(words, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as run:
        run.stdout.readline()
        assert len(run.children()) >= 2
        run.send_signal(how)
        assert run.communicate(timeout=60)[1] == b""  # which waits for all who hold the pipes


def test_a_phones_photo_that_cannot_be_read_is_not_passed_over(crawler, tmp_path):
    cv2.imwrite("a.JPG", PHOTO)
    for name in ("a.DNG", "b.HEIC", "notes.txt"):
        (tmp_path / name).write_bytes(b"ftyp")
    for words in (["track"], ["inspect", "surface"]):
        status, (read, unread), _ = crawler(*words, ".")
        assert (status, read["file"], unread["file"]) == (2, "a.JPG", "b.HEIC")
        assert "export it as JPEG" in unread["error"]


def test_a_folder_of_too_many_files_is_refused(crawler, tmp_path, monkeypatch):
    monkeypatch.setattr("weldcrawler.core.media.MAX_FILES", 2)
    for name in "abc":
        (tmp_path / name).touch()
    assert "limit of 2 files" in crawler("track", ".")[2]
