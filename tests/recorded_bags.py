"""Small bags of generated scenes. Run this file to record `bend/` again, after a change of
steering or of the seam model that was meant."""

import shutil
import tempfile
from contextlib import closing
from pathlib import Path

import yaml
from rosbags.rosbag2 import StoragePlugin, Writer

from weldcrawler.messages import cdr
from weldcrawler.messages.topics import TOPICS
from weldcrawler.mission.goal import Goal
from weldcrawler.record.bag import BagWriter, read_signals
from weldcrawler.settings.parameters import load_parameters
from weldcrawler.sim.loopback.engine import Loopback
from weldcrawler.sim.world import load_world

BEND = Path(__file__).parent / "replay" / "bend"
WORLD = """
wall: {shape: flat, width: 1.4, height: 1.4, thickness: 0.01}
surface: bare
seams: [{id: V1, points: [[0.7, 0.2], [0.7, 0.55], [0.74, 0.78]]}]
start: {u: 0.71, v: 0.35, heading_deg: 85}
"""


def record(folder, speed=0.0, meddle=lambda engine: None, action="follow_seam", **changes):
    """Follow the seam in the loopback engine. Gives the run folder, and the site's parameters."""
    (folder / "world.yaml").write_text(WORLD)
    world = load_world(folder / "world.yaml")
    site = world.safe_site_parameters()
    where = {"site": site, "record": {"folder": str(folder), "run": "run", "room": 0}}
    parameters = load_parameters(changes=where | changes)
    engine = Loopback(world, parameters, background=["recorder"])
    with closing(engine):
        while not engine.runner.progress.outcome:
            assert engine.now < 20
            engine.step()
            if round(engine.now, 3) == 0.6:
                engine.runner.call("arm", True, now=engine.now)
                assert engine.runner.start(action, Goal(speed), engine.now).success
            meddle(engine)
    return folder / "run", site


def edited(folder, edit):
    """A copy of the bend. `edit(topic, signal, now)` gives each signal to keep, or None."""
    writer = BagWriter(folder / "bag")
    shutil.copy(BEND / "parameters.yaml", folder)
    for topic, signal, now in read_signals(BEND):
        if kept := edit(topic, signal, now):
            writer.write(topic, kept, now)
    writer.close()
    return folder


def foreign(folder, signals, storage="SQLITE3"):
    """As another program would write (name, our topic of that type, signal, time)."""
    with Writer(folder, version=9, storage_plugin=StoragePlugin[storage]) as writer:
        links = {}
        for name, topic, signal, now in signals:
            if name not in links:
                kind = TOPICS[topic].message
                links[name] = writer.add_connection(name, kind, typestore=cdr.typestore())
            writer.write(links[name], round(now * 1e9), cdr.encode(topic, signal))
    return folder


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        run, site = record(Path(scratch))
        shutil.rmtree(BEND, ignore_errors=True)
        shutil.copytree(run / "bag", BEND / "bag")
        (BEND / "parameters.yaml").write_text(yaml.safe_dump({"site": site}))
