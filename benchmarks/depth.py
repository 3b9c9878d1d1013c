"""Measures the depth inspector's accuracy and speed on generated scans of unseen shapes."""

from __future__ import annotations

import argparse
import resource
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from samples import depth_image
from weldcrawler.datasets.depth.generated import UNSEEN, Weld, clean_scan, random_weld, surface
from weldcrawler.inspection.depth import DepthInspector
from weldcrawler.inspection.depth.joints import Joint
from weldcrawler.inspection.depth.scan import Scan
from weldcrawler.inspection.interface import Report

JOINTS = Joint.BUTT, Joint.BUTT, Joint.FILLET, Joint.LAP  # in turn
TOLERANCES = 0.5, 0.1, 0.1  # mm, of the width, height and undercut


class Limits(NamedTuple):
    """ISO 5817's limits on a butt weld in 10 mm plate, independent of the product's table."""

    height_per_width: float
    height: float
    undercut: float
    misalignment: float
    toe_angle: float


LEVELS = Limits(0.1, 5, 0.5, 1, 150), Limits(0.15, 7, 0.5, 1.5, 110), Limits(0.25, 10, 1, 2.5, 90)


def posed(weld: Weld, rng: Generator, noise: float = 0.05, spacing: float = 0.2) -> Scan:
    """A clean scan of the weld, turned and moved at random."""
    made = clean_scan(weld, rng, noise, spacing)
    turn = Rotation.random(random_state=rng)
    points = turn.apply(made.points) + rng.uniform(-500, 500, 3)
    return Scan(points, units="mm", outward=tuple(turn.apply(made.outward)))


def toe_angle(weld: Weld) -> float:
    """The true angle at the sharper toe, in degrees."""
    ends = np.outer([-1, 1], [weld.width / 2, weld.width / 2 - 1e-3]).ravel()
    points = surface(weld, ends, 0 * ends, np.random.default_rng(0))[0] @ (1, 0, 1j)
    flanks = np.angle([points[1] - points[0], (points[2] - points[3]).conj()])
    flanks[1] += weld.peaking
    return 180 - float(np.degrees(flanks.max()))


def out_of_limits(weld: Weld, level: int) -> bool:
    """Whether a butt weld in 10 mm plate fails level B, C or D, given as 0, 1 or 2."""
    limits = LEVELS[level]
    return (
        weld.height > min(1 + limits.height_per_width * weld.width, limits.height)
        or weld.undercut > limits.undercut
        or abs(weld.rise - weld.peaking * weld.run / 2) > limits.misalignment
        or toe_angle(weld) < limits.toe_angle
    )


def borderline(count: int, rng: Generator) -> Iterator[tuple[Weld, int]]:
    """Yields welds with one figure within a third of its limit, each with its level."""
    for number in range(count):
        level = number % len(LEVELS)
        limits = LEVELS[level]
        width = rng.uniform(10, 22)
        near = rng.uniform(0.67, 1.33)
        weld = Weld(Joint.BUTT, str(rng.choice(UNSEEN)), width, 0, rng.uniform(0.06, 0.1) * width)
        variants = (
            replace(weld, height=near * (1 + limits.height_per_width * width)),
            replace(weld, undercut=near * limits.undercut, undercut_width=rng.uniform(1, 3)),
            replace(weld, rise=near * limits.misalignment),
            weld,
        )
        yield variants[number % len(variants)], level


def accuracy(count: int, rng: Generator) -> None:
    """Prints the errors in width, height and undercut."""
    inspector = DepthInspector()
    errors = []
    missed = 0
    for number in range(count):
        weld = random_weld(rng, UNSEEN, JOINTS[number % 4])
        details = inspector(posed(weld, rng)).details
        if details["seam_type"] != weld.joint:
            missed += 1
            print(f"  {details['seam_type']}: {weld}")
        bead = details["bead"]
        if bead:
            true = weld.width, max(weld.height, 0), weld.undercut
            measured = bead["width_mm"], bead["height_mm"], bead["undercut_mm"]
            errors.append(np.abs(np.subtract(measured, true)))
            if (errors[-1] > TOLERANCES).any():
                print(f"  {np.subtract(measured, true).round(2)}: {weld}")
    within = (np.array(errors) <= TOLERANCES).all(1).sum()
    print(f"{within} of {count} within 0.5, 0.1 and 0.1 mm; {missed} of another joint or none")
    for name, errs in zip(("width", "height", "undercut"), np.transpose(errors), strict=True):
        print(f"{name}: median {np.median(errs):.3f}, worst {errs.max():.3f} mm")


def multi_pass(rng: Generator, joint: Joint) -> Weld:
    """A cap of two to five passes, each 6 to 12 mm wide, that overlap by 15 to 50 %."""
    count = int(rng.integers(2, 6 if joint == Joint.BUTT else 4))
    overlap = rng.uniform(0.15, 0.5)
    width = rng.uniform(6, 12) * (1 + (count - 1) * (1 - overlap))
    shape = str(rng.choice(["arc", "parabola", "sine", "flat top"]))
    weld = Weld(joint, shape, width, 0, rng.uniform(1, 3), passes=count, overlap=overlap)
    if joint == Joint.BUTT:
        return weld
    return replace(weld, run=width / 2**0.5, rise=width / 2**0.5, height=weld.height / 2)


def passes(count: int, rng: Generator) -> None:
    """Prints how many multi-pass caps are measured whole."""
    inspector = DepthInspector()
    right = 0
    for number in range(count):
        weld = multi_pass(rng, Joint.FILLET if number % 4 == 3 else Joint.BUTT)
        details = inspector(posed(weld, rng)).details
        bead = details["bead"] or dict.fromkeys(("width_mm", "height_mm", "length_mm"), 0)
        errors = bead["width_mm"] - weld.width, bead["height_mm"] - weld.height
        if (np.abs(errors) <= (0.5, 0.15)).all() and 40 < details["length_mm"] < 55:
            right += 1
        else:
            print(f"  {np.round(errors, 2)}, {details['length_mm']} mm long: {weld}")
    print(f"{right} of {count} within 0.5 and 0.15 mm, and measured for over 40 of their 50 mm")


def verdicts(count: int, rng: Generator) -> None:
    """Prints the verdicts on borderline welds, at three levels of noise."""
    inspectors = [DepthInspector(level=level, thickness=10) for level in "BCD"]
    for noise in (0.05, 0.3, 1.0):
        tally = Counter(
            (
                "out" if out_of_limits(weld, level) else "within",
                inspectors[level](posed(weld, rng, noise)).verdict,
            )
            for weld, level in borderline(count, rng)
        )
        print(f"noise {noise} mm:", dict(sorted(tally.items())))


def _best_time(job: Callable[[], object]) -> float:
    times = []
    for _ in range(3):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times)


def speed(count: int, rng: Generator) -> None:
    """Prints the time to inspect large depth images and clouds."""
    inspector = DepthInspector(units="mm")
    weld = Weld(undercut=0.3)
    with tempfile.TemporaryDirectory() as folder:
        for pixel in (0.05, 0.1, 0.5):
            file = f"{folder}/map.tif"
            cv2.imwrite(file, depth_image(weld, rng, (1300, 1280), pixel))

            def whole(file: str = file, pixel: float = pixel) -> Report:
                return inspector(replace(inspector.read(Path(file)), spacing=(pixel, pixel)))

            seconds = _best_time(whole)
            print(f"1280x1300 at {pixel} mm: {seconds:.2f} s", whole().details["bead"])
        print(f"peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000:.0f} MB")
        points = clean_scan(weld, rng, spacing=0.05, length=224).points.astype(np.float32)
        cloud = Path(folder, "cloud.npy")
        text = Path(folder, "cloud.xyz")
        np.save(cloud, points)
        np.savetxt(text, points, "%.3f")
        for path in (cloud, text):
            seconds = _best_time(partial(inspector, path))
            print(f"{len(points)} points as {path.suffix}: {seconds:.2f} s")


def folding(count: int, rng: Generator) -> None:
    """Prints how much faster the folded DGConv layer is than its literal form."""
    import torch

    from weldcrawler.training.depth.dgconv import DGConv

    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    points = torch.randn(1, 650, 640, 3).permute(0, 3, 1, 2)
    for outputs, stride in ((12, 2), (64, 2), (12, 1), (64, 1)):
        layer = DGConv(3, outputs, 11, stride)
        folded, literal = (_best_time(partial(f, points)) for f in (layer, layer.literal))
        print(
            f"{outputs} outputs, stride {stride}: {folded * 1000:.1f} ms, {literal / folded:.0f}x"
        )


def main() -> None:
    jobs = {job.__name__: job for job in (accuracy, passes, verdicts, speed, folding)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=jobs)
    parser.add_argument("--scans", type=int, default=120)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    cv2.setNumThreads(1)
    jobs[args.what](args.scans, np.random.default_rng(args.seed))


if __name__ == "__main__":
    main()
