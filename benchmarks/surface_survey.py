"""The surface model on the frames of a simulated run, against the defects planted in its world."""

from __future__ import annotations

import argparse
from collections import Counter
from pathlib import Path

import cv2
import numpy as np

from weldcrawler.core.geometry import Pose
from weldcrawler.inspection.surface import SurfaceInspector
from weldcrawler.perception.camera_model import ideal_lens
from weldcrawler.perception.projection import WallProjector
from weldcrawler.record.bag import read_signals
from weldcrawler.settings.robot import load_robot
from weldcrawler.sim.flaws import flaw
from weldcrawler.sim.scenery import beside
from weldcrawler.sim.world import load_world

NEAR = 0.01  # m from a defect to the middle of an indication of it
INNER = np.array([[0.05, 0.05], [0.95, 0.05], [0.95, 0.95], [0.05, 0.95]])  # of the frame


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path, help="a folder from `crawler sim`, with its bag")
    parser.add_argument("--model", type=Path)
    parser.add_argument("--precision", choices=("fp32", "int8"), default="int8")
    parser.add_argument("--every", type=int, default=10, help="of frames with no defect in view")
    args = parser.parse_args()
    cv2.setNumThreads(1)
    inspector, robot = SurfaceInspector(args.model, 1, args.precision), load_robot()
    world = load_world(args.run / "world.yaml")
    wall, project = world.wall, WallProjector(robot, world.wall.diameter or 0)
    times, u, v, heading, _ = np.loadtxt(args.run / "truth.csv", delimiter=",", skiprows=1).T
    track = u, v, np.unwrap(np.radians(heading))
    planted = {}
    for seam in world.seams:
        for defect in seam.defects:
            along, across, _ = flaw(defect, seam)
            name = defect.kind, f"{1000 * defect.size:g} mm on {seam.id}"
            planted[name] = beside(wall, seam, along, across).mean()
    shown: Counter[tuple[str, str]] = Counter()
    hits, false = shown.copy(), Counter[str]()
    frames, signals = 0, read_signals(args.run / "bag", ["camera/image_raw/compressed"])
    for number, (_, jpeg, _) in enumerate(signals):
        x, y, turn = (np.interp(jpeg.stamp, times, values) for values in track)
        pose, image = Pose(complex(x, y), turn), inspector.decode(jpeg.data, "frame").pixels
        lens = ideal_lens(robot.camera, image.shape[1::-1])
        outline = project(INNER * lens.size, lens, pose)
        places = {name: pose.place + wall.nearest(at - pose.place) for name, at in planted.items()}
        sides = np.roll(outline, -1) - outline
        seen = [name for name, at in places.items() if (((at - outline) / sides).imag < 0).all()]
        if not seen and number % args.every:
            continue
        named, frames = set(), frames + (not seen)
        for found in (found for found in inspector(image).indications if found.defect):
            (place,) = project(np.reshape(found.box, (2, 2)).mean(0)[None], lens, pose)
            near = [name for name, at in places.items() if abs(at - place) < NEAR]
            named |= {name for name in near if name[0] == found.label}
            false.update([found.label] * (not near and not seen))
        shown.update(seen)
        hits.update(named.intersection(seen))
    for name, count in shown.items():
        print(f"{name}: named in {hits[name]} of the {count} frames that show it")
    rate = 100 * false.total() / frames
    print(f"{rate:.1f} false indications per 100 of {frames} sound frames {dict(false)}")


if __name__ == "__main__":
    main()
