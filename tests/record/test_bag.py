import errno
import os
import resource
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import cv2
import numpy as np
import pytest
import yaml
from mcap.reader import make_reader
from rosbags.highlevel import AnyReader

from messages.samples import IMAGE, SAMPLES, T
from weldcrawler.core.errors import InputError
from weldcrawler.core.jpeg import to_jpeg
from weldcrawler.core.seam_map import SeamMap, Weld
from weldcrawler.core.signals import Frame, PullReading
from weldcrawler.messages import cdr
from weldcrawler.messages.topics import JPEG_FRAMES
from weldcrawler.record.bag import Bag, BagWriter, budget, read_signals, recover, recovery, writer
from weldcrawler.record.bag.files import is_ours

PULL = "adhesion/pull"


def write_pulls(folder, count, start=0, close=True):
    bag = BagWriter(folder)
    for n in range(start, start + count):
        bag.write(PULL, PullReading(n / 10, n), n / 10)
    bag.close() if close else bag.flush()
    return bag


@contextmanager
def file_size_limit(size):
    """Stands in for a full disk."""
    soft, hard = resource.getrlimit(resource.RLIMIT_FSIZE)
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, hard))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, (soft, hard))
        signal.signal(signal.SIGXFSZ, handler)


def pulls(folder):
    return [round(pull.newtons) for _, pull, _ in read_signals(folder, [PULL])]


def by_index(folder):
    """As other tools read a bag: through metadata.yaml, the indexes and the bag's own schemas."""
    with AnyReader([folder]) as reader:
        read = [reader.deserialize(data, link.msgtype) for link, _, data in reader.messages()]
        assert len(read) == reader.message_count
    return read


def test_other_tools_read_every_topic_by_the_schemas_in_the_bag(tmp_path):
    bag = BagWriter(tmp_path)
    for n, (topic, sample) in enumerate(SAMPLES):
        bag.write(topic, sample, T + n)
    bag.close()
    assert len(by_index(tmp_path)) == sum(topic != writer.UNSTORED_TOPIC for topic, _ in SAMPLES)
    listed = yaml.safe_load((tmp_path / "metadata.yaml").read_text())["rosbag2_bagfile_information"]
    topics = (topic["topic_metadata"] for topic in listed["topics_with_message_count"])
    durability = {t["name"]: t["offered_qos_profiles"][0]["durability"] for t in topics}
    assert (durability["/gate/state"], durability["/tf"]) == ("transient_local", "volatile")
    assert "/camera/image_raw" not in durability
    with (tmp_path / "bag_0.mcap").open("rb") as stream:
        assert make_reader(stream).get_header().profile == "ros2"


def test_serialised_messages_are_stored_as_they_come(tmp_path):
    bag, jpeg = BagWriter(tmp_path), to_jpeg(Frame(T, IMAGE))
    bag.write_raw(PULL, cdr.encode(PULL, PullReading(T, 3)), T)
    bag.write_raw(JPEG_FRAMES, cdr.encode(JPEG_FRAMES, jpeg), T + 1)
    bag.write_raw(JPEG_FRAMES, b"junk", T + 2)
    bag.close()
    assert [*read_signals(tmp_path)] == [(PULL, PullReading(T, 3), T), (JPEG_FRAMES, jpeg, T + 1)]


def test_a_long_run_is_split_and_a_resumed_one_is_added(tmp_path, monkeypatch):
    monkeypatch.setattr(writer, "MAX_FILE_SIZE", 1000)
    write_pulls(tmp_path, 120, start=100)
    write_pulls(tmp_path, 10)  # on a clock that started again
    assert len([*tmp_path.glob("*.mcap")]) > 10
    assert pulls(tmp_path) == [*range(100, 220), *range(10)]
    assert len(by_index(tmp_path)) == 130


@pytest.mark.parametrize("padding", [b"", bytes(4096)], ids=["cut", "zero-filled"])
def test_a_bag_cut_anywhere_reads_up_to_there_and_is_recovered(tmp_path, padding):
    write_pulls(tmp_path / "whole", 40)
    whole, counts = (tmp_path / "whole/bag_0.mcap").read_bytes(), []
    for size in range(1000, len(whole), 199):
        (cut := tmp_path / str(size)).mkdir()
        (cut / "bag_0.mcap").write_bytes(whole[:size] + padding)
        bag = Bag(cut)
        counts.append(count := len([*bag.signals({"/" + PULL: PULL})]))
        assert bag.damaged == [cut / "bag_0.mcap"]
        recover(cut)
        assert count - 6 <= len(by_index(cut)) <= count
        assert pulls(cut) == [*range(len(by_index(cut)))]
    assert counts == sorted(counts)
    assert counts[-1] == 40


def test_damage_anywhere_never_gives_a_wrong_message(tmp_path):
    write_pulls(tmp_path, 40)
    whole, rng = (file := tmp_path / "bag_0.mcap").read_bytes(), np.random.default_rng(0)
    for at in rng.integers(0, len(whole), 200):
        file.write_bytes(whole[:at] + bytes([whole[at] ^ 0xFF]) + whole[at + 1 :])
        try:
            read = pulls(file)
        except InputError:
            read = []
        assert read == [*range(len(read))]


def test_recovery_keeps_every_whole_message_and_the_files_header(tmp_path):
    bag = write_pulls(tmp_path / "live", 40, close=False)
    killed = shutil.copytree(tmp_path / "live", tmp_path / "killed")
    bag.close()
    recover(killed)
    assert repr(by_index(killed)) == repr(by_index(tmp_path / "live"))
    assert (killed / "metadata.yaml").read_text() == (tmp_path / "live/metadata.yaml").read_text()
    assert is_ours(killed / "bag_0.mcap")


def test_much_data_past_the_damage_is_left_alone(tmp_path, monkeypatch):
    monkeypatch.setattr(recovery, "MAX_TORN_BYTES", 500)
    write_pulls(tmp_path, 40)
    file = tmp_path / "bag_0.mcap"
    damaged = file.read_bytes()[:1500] + b"junk" * 1000
    file.write_bytes(damaged)
    recover(tmp_path)
    assert file.read_bytes() == damaged
    assert {each.name for each in tmp_path.iterdir()} == {"bag_0.mcap", "metadata.yaml"}


def test_a_recovery_that_runs_out_of_room_keeps_the_original(tmp_path):
    bag = write_pulls(tmp_path / "live", 40, close=False)
    killed = shutil.copytree(tmp_path / "live", tmp_path / "killed")
    bag.close()
    before = (killed / "bag_0.mcap").read_bytes()
    with file_size_limit(500), pytest.raises(OSError, match=os.strerror(errno.EFBIG)):
        recover(killed)
    assert {file.name: file.read_bytes() for file in killed.iterdir()} == {"bag_0.mcap": before}


def test_a_bag_in_use_is_not_recovered(tmp_path):
    bag = write_pulls(tmp_path, 10, close=False)
    before = (tmp_path / "bag_0.mcap").read_bytes()
    recover(tmp_path)
    assert (tmp_path / "bag_0.mcap").read_bytes() == before
    bag.close()


WRITE_FOREVER = """
import itertools, pathlib, sys
from weldcrawler.record.bag import BagWriter
from weldcrawler.core.signals import PullReading
bag = BagWriter(pathlib.Path(sys.argv[1]))
for n in itertools.count():
    bag.write("adhesion/pull", PullReading(n / 100, n), n / 100)
    print(n, flush=True)
"""


def test_a_killed_writer_loses_under_a_second_and_the_next_one_recovers_it(tmp_path):
    with subprocess.Popen([sys.executable, "-c", WRITE_FOREVER, tmp_path], stdout=-1) as child:
        child.stdout.read(2000)
        time.sleep(0.02)
        child.kill()
        last = int(child.stdout.read().split()[-1])
    kept = len(pulls(tmp_path))
    assert last - 100 < kept <= last + 2
    write_pulls(tmp_path, 5)
    assert last - 100 < len(by_index(tmp_path)) - 5 <= kept


def test_a_full_disk_raises_and_leaves_the_bag_readable(tmp_path):
    bag = write_pulls(tmp_path, 50, close=False)
    with file_size_limit(os.path.getsize(tmp_path / "bag_0.mcap") + 100):
        bag.write(PULL, PullReading(5, 50), 5)
        for _ in range(2):
            with pytest.raises(OSError, match=os.strerror(errno.EFBIG)):
                bag.flush()
        bag.close()
    assert pulls(tmp_path) == [*range(50)]
    recover(tmp_path)
    assert len(by_index(tmp_path)) == 50


def test_noise_at_30_hz_and_a_huge_map_stay_in_the_budget(tmp_path, monkeypatch):
    for name, share in (("MAX_RATE", 16), ("MAX_CREDIT", 64)):  # for frames a 16th of 640x480
        monkeypatch.setattr(budget, name, getattr(budget, name) / share)
    monkeypatch.setattr(writer, "SNAPSHOT_RATE", writer.SNAPSHOT_RATE / 16)
    bag, rng, seconds = BagWriter(tmp_path), np.random.default_rng(0), 30
    for n in range(30 * seconds):
        image = rng.integers(0, 255, (120, 160, 3), np.uint8)
        bag.write(JPEG_FRAMES, to_jpeg(Frame(n / 30, image)), n / 30)
        if n % 30 == 0:
            bag.write("map/seams", SeamMap(n / 30, "", [Weld(rng.random(999) + 0j)]), n / 30)
    bag.close()
    assert os.path.getsize(tmp_path / "bag_0.mcap") * 16 / seconds * 6000 < 5e9
    stamps = [jpeg.stamp for _, jpeg, _ in read_signals(tmp_path, [JPEG_FRAMES])]
    assert np.median(np.diff(stamps)) < 0.07
    assert [*read_signals(tmp_path, ["map/seams"])][-1][1].stamp == seconds - 1


def test_frames_that_fit_are_all_kept_untouched(tmp_path):
    bag, image = BagWriter(tmp_path), cv2.resize(IMAGE, (320, 240))
    frames = [to_jpeg(Frame(n / 32, image)) for n in range(300)]
    for jpeg in frames:
        bag.write(JPEG_FRAMES, jpeg, jpeg.stamp)
    bag.close()
    assert [jpeg for _, jpeg, _ in read_signals(tmp_path)] == frames


def test_a_newer_bag_is_refused_untouched(tmp_path, monkeypatch):
    monkeypatch.setattr(writer, "VERSION", writer.VERSION + 1)
    bag = write_pulls(tmp_path / "live", 10, close=False)
    shutil.copytree(tmp_path / "live", killed := tmp_path / "killed")
    bag.close()
    before = {file: file.read_bytes() for file in killed.iterdir()}
    for use in (Bag, BagWriter, recover):
        with pytest.raises(InputError, match="newer"):
            use(killed)
    assert {file: file.read_bytes() for file in killed.iterdir()} == before
