"""The surface model on the frames of a simulated run, against the defects planted in its world."""

from __future__ import annotations

import argparse
from collections import Counter
from itertools import compress
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from surveys import inside_outline
from weldcrawler.inspection.surface import SurfaceInspector
from weldcrawler.perception.camera_model import ideal_camera_info
from weldcrawler.perception.projection import WallProjector
from weldcrawler.record.bag import read_signals
from weldcrawler.settings.robot import load_robot
from weldcrawler.sim.defects import defect_patch
from weldcrawler.sim.run_folder import RunFolder
from weldcrawler.sim.truth import GroundTruth
from weldcrawler.sim.world import World

MATCH_DISTANCE = 0.01  # m from a defect to the middle of an indication of it
# The corners of the part of a frame that counts as in view, as shares of its size.
INNER_CORNERS = np.array([[0.05, 0.95], [0.95, 0.95], [0.95, 0.05], [0.05, 0.05]])


class DefectName(NamedTuple):
    """Names a planted defect in the output."""

    kind: str
    description: str


def planted_defects(world: World) -> dict[DefectName, complex]:
    """Returns the place of the middle of each planted defect."""
    planted = {}
    for seam in world.seams:
        for defect in seam.defects:
            patch = defect_patch(defect, seam)
            name = DefectName(defect.kind, f"{1000 * defect.size:g} mm on {seam.id}")
            planted[name] = complex(seam.grid(world.wall, patch.along, patch.across).mean())
    return planted


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path, help="a folder from `crawler sim`, with its bag")
    parser.add_argument("--model", type=Path)
    parser.add_argument("--precision", choices=("fp32", "int8"), default="int8")
    parser.add_argument("--every", type=int, default=10, help="of frames with no defect in view")
    args = parser.parse_args()
    cv2.setNumThreads(1)
    inspector = SurfaceInspector(args.model, 1, args.precision)
    robot = load_robot()
    run = RunFolder(args.run)
    wall = run.world.wall
    project = WallProjector(robot, wall.diameter or 0)
    truth = GroundTruth.from_rows(run.read_truth())
    planted = planted_defects(run.world)
    shown = Counter[DefectName]()
    hits = Counter[DefectName]()
    false_labels = Counter[str]()
    sound_frames = 0
    signals = read_signals(run.path / "bag", ["camera/image_raw/compressed"])
    for number, (_, jpeg, _) in enumerate(signals):
        pose = truth.pose_at(jpeg.stamp)
        image = inspector.decode(jpeg.data, "frame").pixels
        camera_info = ideal_camera_info(robot.camera, image.shape[1::-1])
        outline = project(INNER_CORNERS * camera_info.size, camera_info, pose)
        offsets = np.array(list(planted.values()), complex) - pose.place
        places = pose.place + wall.shortest_offset(offsets)
        in_view = list(compress(planted, inside_outline(outline, places)))
        if not in_view:
            if number % args.every:
                continue
            sound_frames += 1
        named = set()
        for indication in inspector(image).indications:
            if not indication.defect:
                continue
            (place,) = project(np.reshape(indication.box, (2, 2)).mean(0)[None], camera_info, pose)
            near = list(compress(planted, np.abs(places - place) < MATCH_DISTANCE))
            named |= {name for name in near if name.kind == indication.label}
            if not near and not in_view:
                false_labels[indication.label] += 1
        shown.update(in_view)
        hits.update(named.intersection(in_view))
    for name, count in shown.items():
        print(f"{tuple(name)}: named in {hits[name]} of the {count} frames that show it")
    rate = 100 * false_labels.total() / sound_frames
    labels = dict(false_labels)
    print(f"{rate:.1f} false indications per 100 of {sound_frames} sound frames {labels}")


if __name__ == "__main__":
    main()
