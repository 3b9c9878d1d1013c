"""The commands, files and links that the manual shows."""

import re
import shlex
import shutil

import cv2
import numpy as np
import pytest
from pydicom import dataset, uid
from pypcd4 import PointCloud

from samples import depth_image, film
from walls import photo
from weldcrawler.cli import main, parse
from weldcrawler.core.resources import resource
from weldcrawler.datasets.depth.generated import Weld, clean_scan
from weldcrawler.record.store import RunRecord
from weldcrawler.settings.job import load_job

README = resource("README.md")
PAGES = [*sorted(README.parent.glob("*.md")), *sorted(resource("docs").glob("*.md"))]
LINK = re.compile(r"\]\(([\w./-]*)(?:#([\w-]+))?\)")  # a file, and a heading in it
LINES = [
    (page.name, line.removeprefix("./run "))
    for page in PAGES
    for block in re.findall(r"```sh\n(.*?)```", page.read_text(), re.S)
    for line in block.replace("\\\n", "").splitlines()
]
COMMANDS = [(page, line) for page, line in LINES if line.startswith("crawler ")]
# The others need hardware, ROS or a data set, or take minutes: tests of their own run their like.
OFFLINE = "track", "inspect", "import", "adhesion", "report", "review", "attach", "replay", "sign"
WORLD = """
wall: {shape: flat, width: 2, height: 2}
seams: [{points: [[1, 0.3], [1, 1.7]], defects: %s}]
start: {u: 1, v: 0.32, heading_deg: 90}
""" % [{"s": s, "kind": "porosity", "size": 0.005} for s in (0.3, 0.45, 0.6, 0.75, 0.9, 1.05)]


def words(line):
    return shlex.split(line, comments=True)[1:]


@pytest.mark.parametrize(("page", "line"), COMMANDS)
def test_a_commands_options_exist(page, line):
    assert parse(words(line)).command


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    """A folder with a file of each name that the manual uses."""
    folder = tmp_path_factory.mktemp("desk")
    rng = np.random.default_rng(0)
    (folder / "photos").mkdir()
    picture = photo()[0]
    cv2.imwrite(str(folder / "photos/1.jpg"), picture)
    video = cv2.VideoWriter(f"{folder}/clip.mp4", cv2.VideoWriter.fourcc(*"mp4v"), 5, (640, 480))
    video.write(picture)
    video.release()
    scan = clean_scan(Weld(), rng, spacing=0.4, length=30).points[:, [1, 2, 0]]
    PointCloud.from_xyz_points(scan).save(folder / "scan.pcd")
    depths = depth_image(Weld(), rng, (300, 500), 0.1)
    cv2.imwrite(str(folder / "map.png"), (depths * 100).astype(np.uint16))
    dicom = dataset.FileDataset("", {}, bytes(128), dataset.FileMetaDataset())
    dicom.file_meta.TransferSyntaxUID = uid.ImplicitVRLittleEndian
    dicom.set_pixel_data(film(), "MONOCHROME2", 8)
    dicom.save_as(folder / "film.dcm")
    shutil.copy(resource("models/seam.onnx"), folder / "new.onnx")
    shutil.copytree(resource("samples"), folder / "samples")
    for name in ("V1.mp4", "V2.mp4"):
        shutil.copy(folder / "clip.mp4", folder / name)
    (folder / "job.yaml").write_text("item: Tank 7")
    world = folder / "world.yaml"
    world.write_text(WORLD)
    for name in ("EARLIER_RUN", "RUN"):
        options = f"sim --engine loopback --inspect surface --world {world} --out {folder}/{name}"
        assert main(options.split()) == 0
    shutil.copytree(folder / "RUN", folder / "runs/first")
    return folder


@pytest.mark.system
@pytest.mark.unhurried
@pytest.mark.parametrize(
    ("page", "line"),
    [
        (page, line)
        for page, line in COMMANDS
        if words(line)[0] in OFFLINE and not re.search("--model runs/", line)  # which train makes
        if not re.fullmatch(r"crawler review \S+( +(--|#).*)?", line)  # which serves until stopped
    ],
)
def test_a_command_runs(page, line, desk, monkeypatch, capfd):
    monkeypatch.chdir(desk)
    if words(line)[0] == "sign":
        with RunRecord(desk / "RUN") as store:
            main(["review", "RUN", ",".join(str(each.id) for each in store.findings()), "confirm"])
    assert main(words(line)) == 0, capfd.readouterr()


def test_the_documented_job_loads(tmp_path):
    text = re.search(r"```yaml\n(.*?)```", resource("docs/survey.md").read_text(), re.S)[1]
    (tmp_path / "job.yaml").write_text(text)
    assert load_job(tmp_path / "job.yaml").edges()["u_max"] == 3.2


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_scripts_exist(page):
    text = page.read_text()
    for script in re.findall(r"\b(?:benchmarks|tools|tests)/[\w/]+\.py", text):
        assert resource(script).exists(), script
    for file, anchor in LINK.findall(text):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings], anchor


def test_every_page_and_picture_is_reached_from_the_readme():
    reached = {README.resolve()}
    unread = [README]
    while unread:
        page = unread.pop()
        linked = {(page.parent / file).resolve() for file, _ in LINK.findall(page.read_text())}
        unread += [file for file in linked - reached if file.suffix == ".md"]
        reached |= linked
    assert {file.resolve() for file in resource("docs").iterdir()} - reached == set()
