"""Other recorders' bags: compressed, from ROS 1, in several files, and with parts lost."""

import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest
import yaml
import zstandard
from mcap.writer import Writer as McapWriter
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

from weldcrawler.core.errors import InputError
from weldcrawler.core.signals import Frame, PullReading
from weldcrawler.messages import cdr
from weldcrawler.record.bag import Bag, BagWriter, recover, writer

RAW, KIND = "camera/image_raw", "sensor_msgs/msg/Image"
COUNT = 12
IMAGES = np.random.default_rng(0).integers(0, 64, (COUNT, 120, 160, 3), np.uint8)
ROS1 = get_typestore(Stores.ROS1_NOETIC)


def stamp(number):
    return (100 + number) * 10**9


def ros1_message(number):
    time = ROS1.types["builtin_interfaces/msg/Time"](100 + number, 0)
    header = ROS1.types["std_msgs/msg/Header"](number, time, "camera")
    image = ROS1.types[KIND](header, 120, 160, "bgr8", 0, 480, IMAGES[number].ravel())
    return bytes(ROS1.serialize_ros1(image, KIND))


def write_ros1(folder, compression):
    folder.mkdir()
    bag = rosbag1.Writer(folder / "run_0.bag")
    bag.chunk_threshold = 150_000
    if compression != "NONE":
        bag.set_compression(bag.CompressionFormat[compression])
    with bag:
        link = bag.add_connection(f"/{RAW}", KIND, typestore=ROS1)
        for number in range(COUNT):
            bag.write(link, stamp(number), ros1_message(number))
    return folder


def write_ros2(folder, storage, mode="NONE"):
    bag = rosbag2.Writer(folder, version=9, storage_plugin=rosbag2.StoragePlugin[storage])
    if mode != "NONE":
        bag.set_compression(rosbag2.CompressionMode[mode], rosbag2.CompressionFormat.ZSTD)
    with bag:
        link = bag.add_connection(f"/{RAW}", KIND, typestore=cdr.typestore())
        for number, image in enumerate(IMAGES):
            bag.write(link, stamp(number), cdr.encode(RAW, Frame(100 + number, image)))
    return folder


FORMS = [
    *((storage, mode) for storage in ("SQLITE3", "MCAP") for mode in ("NONE", "FILE", "MESSAGE")),
    *(("ROS1", compression) for compression in ("NONE", "BZ2", "LZ4")),
]


@pytest.fixture(params=FORMS, ids="-".join)
def file(request, tmp_path):
    storage, mode = request.param
    folder = tmp_path / "run"
    write_ros1(folder, mode) if storage == "ROS1" else write_ros2(folder, storage, mode)
    return next(file for file in folder.iterdir() if file.suffix != ".yaml")


def read(path):
    """How many frames it holds, which must be the right ones; and what it has lost."""
    bag = Bag(path)
    frames = [frame for _, frame, _ in bag.signals({f"/{RAW}": RAW})]
    assert [frame.stamp for frame in frames] == [100 + n for n in range(len(frames))]
    assert all(map(np.array_equal, (frame.image for frame in frames[:-1]), IMAGES))
    return len(frames), bag.losses()


def test_each_form_gives_every_frame_and_is_left_as_it_was(file):
    before = {each: each.read_bytes() for each in file.parent.iterdir()}
    assert read(file.parent) == read(file) == (COUNT, [])
    assert {each: each.read_bytes() for each in file.parent.iterdir()} == before


def test_each_form_is_known_to_be_cut_wherever_that_is(file):
    whole, counts = file.read_bytes(), []
    cuts = [whole[:size] for size in (0, 30, len(whole) // 2, len(whole) * 9 // 10, -5)]
    for content in (*cuts, cuts[2].ljust(len(whole), b"\0")):
        file.write_bytes(content)
        for path in (file, file.parent):
            try:
                count, losses = read(path)
            except InputError as error:
                count, losses = 0, [error.cause]
            assert "truncated" in losses[0]
            counts.append(count)
    assert max(counts) >= COUNT // 2 or file.name.startswith("run.mcap")  # which is one chunk


def test_replay_gives_the_same_for_a_compressed_bag_and_a_ros_1_bag(crawler, tmp_path):
    bags = (
        write_ros2(tmp_path / "plain", "SQLITE3"),
        write_ros2(tmp_path / "packed", "MCAP", "FILE"),
        write_ros1(tmp_path / "old", "LZ4") / "run_0.bag",
    )
    status, results, _ = crawler("replay", *bags)
    assert (status, [result["frames"] for result in results]) == (0, [COUNT] * 3)
    assert len({result["digest"] for result in results}) == 1
    (bags[0] / "metadata.yaml").unlink()
    status, (result,), said = crawler("replay", bags[0])
    assert (status, result["truncated"], result["frames"]) == (1, True, COUNT)
    assert "metadata.yaml is missing" in said


def test_ros_1_messages_in_an_mcap_file(tmp_path):
    with (file := tmp_path / "converted.mcap").open("wb") as stream:
        mcap = McapWriter(stream)
        mcap.start("ros1")
        schema = mcap.register_schema("sensor_msgs/Image", "ros1msg", b"")
        channel = mcap.register_channel(f"/{RAW}", "ros1", schema)
        mcap.add_message(channel, stamp(0), ros1_message(0), stamp(0))
        mcap.finish()
    assert read(file) == (1, [])
    assert Bag(file).named(RAW) == [f"/{RAW}"]


def test_a_zstd_file_with_no_end_mark_is_whole_if_its_content_is(tmp_path):
    plain = write_ros2(tmp_path / "run", "SQLITE3") / "run.db3"
    packer = zstandard.ZstdCompressor().compressobj()
    content = packer.compress(plain.read_bytes()) + packer.flush(zstandard.COMPRESSOBJ_FLUSH_BLOCK)
    plain.rename(packed := plain.with_suffix(".db3.zstd")).write_bytes(content)
    assert read(packed.parent) == (COUNT, [])


def test_a_sound_database_with_fewer_messages_than_were_recorded(tmp_path):
    folder = write_ros2(tmp_path / "run", "SQLITE3")
    with closing(sqlite3.connect(folder / "run.db3")) as database, database:
        database.execute("DELETE FROM messages WHERE id > 5")
    assert read(folder) == (5, ["it holds 5 of the 12 messages that metadata.yaml counts"])


def test_renamed_files_are_whole_and_cut_metadata_is_not(tmp_path):
    folder = write_ros2(tmp_path / "run", "MCAP")
    (folder / "run.mcap").rename(folder / "tank 4.mcap")
    assert read(folder / "metadata.yaml") == (COUNT, [])
    (folder / "metadata.yaml").write_bytes((folder / "metadata.yaml").read_bytes()[:60])
    assert "metadata.yaml is damaged" in read(folder)[1][0]


def test_a_gap_in_a_split_ros_1_bag(tmp_path):
    folder = write_ros1(tmp_path / "run", "NONE")
    shutil.copy(folder / "run_0.bag", folder / "run_2.bag")
    assert Bag(folder).losses() == ["its file number 1 is missing"]


def write_ours(folder):
    bag = BagWriter(folder)
    for number in range(60):
        bag.write("adhesion/pull", PullReading(number / 10, number), number / 10)
    return bag


def losses(folder):
    bag = Bag(folder)
    assert [*bag.signals({"/adhesion/pull": "adhesion/pull"})]
    return bag.losses()


@pytest.mark.parametrize("place", [0, 1, -1], ids=["first", "second", "last"])
def test_a_missing_file_is_named_even_after_a_report(tmp_path, monkeypatch, place):
    monkeypatch.setattr(writer, "MAX_FILE_SIZE", 1000)
    write_ours(tmp_path).close()
    assert losses(tmp_path) == []
    listed = yaml.safe_load((tmp_path / "metadata.yaml").read_text())
    name = listed["rosbag2_bagfile_information"]["relative_file_paths"][place]
    (tmp_path / name).unlink()
    recover(tmp_path)
    assert losses(tmp_path) == [f"{name} is missing"]


def test_a_bag_cut_by_a_power_failure_says_so_even_after_it_is_recovered(tmp_path):
    bag = write_ours(tmp_path / "live")
    bag.flush()
    cut = shutil.copytree(tmp_path / "live", tmp_path / "cut")
    bag.close()
    assert "bag_0.mcap is truncated" in losses(cut)[0]
    recover(cut)
    assert losses(cut) == ["bag_0.mcap is truncated or damaged"]
