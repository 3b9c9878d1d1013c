"""Measures the thermal inspector on generated videos: its intervals' coverage, and its speed."""

from __future__ import annotations

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image

from weldcrawler.datasets.thermal import generated, welds
from weldcrawler.inspection.thermal import ThermalInspector
from weldcrawler.training.thermal import job, regressors

SETS = 20  # training sets
WELDS_PER_SET = 24  # in each of them
NEW_WELDS = 200  # welds on which each set's model is scored


def coverage(rng: np.random.Generator) -> None:
    """Prints how often the intervals of many small models hold the sizes of new welds."""
    videos = []
    listed = []
    for _ in range(SETS * WELDS_PER_SET + NEW_WELDS):
        made = generated.weld(rng, frames=140)  # the contours use only the start of the cooling
        videos.append(job.digest(made.frames, ["contours"]))
        listed.append((made.thickness, made.d_min, made.d_max))
    sizes = np.array(listed)
    new = np.concatenate([v.instances["contours"] for v in videos[-NEW_WELDS:]])
    rmse: dict[str, list[float]] = {"contours": [], "hot_area": [], "mean": []}
    covered = []
    alike = []
    for start in range(0, SETS * WELDS_PER_SET, WELDS_PER_SET):
        own = videos[start : start + WELDS_PER_SET]
        truth = sizes[start : start + WELDS_PER_SET]
        errors = {method: job.fold_errors(method, own, truth, 0)[0] for method in rmse}
        for method, each in errors.items():
            rmse[method].append(np.sqrt((each**2).mean(0)))
        model = regressors.ridge([video.instances["contours"] for video in own], truth)
        misses = np.abs(regressors.predict(model, new) - sizes[-NEW_WELDS:])
        covered.append((misses <= job.half_widths(errors["contours"])).mean(0))
        ranges = job.trait_ranges(own).items()
        alike += [
            all(low <= v.traits[n] <= high for n, (low, high) in ranges)
            for v in videos[-NEW_WELDS:]
        ]
    for method, values in rmse.items():
        print(f"{method}: RMS error in folds {np.mean(values, 0).round(3)} mm")
    print("90 % intervals cover", np.mean(covered, 0).round(3), "of new welds; one model's, from")
    print(np.min(covered, 0), "to", np.max(covered, 0), f"; {np.mean(alike):.1%} are judged")


def speed(rng: np.random.Generator) -> None:
    """Prints the time to inspect one video in each format, by each method."""
    with tempfile.TemporaryDirectory() as name:
        data = Path(name, "data")
        generated.write_example(data, 10)
        frames = generated.weld(rng).frames
        np.save(Path(name, "a.npy"), frames)
        first, *rest = map(Image.fromarray, frames)
        first.save(Path(name, "a.tif"), save_all=True, append_images=rest)
        folder = Path(name, "csv")
        folder.mkdir()
        for number, frame in enumerate(frames):
            np.savetxt(folder / f"{number}.csv", frame, "%.2f", ",")
        for method in ("contours", "paper"):
            model = job.train(welds.read_welds(data), Path(name, method), method, steps=2)["model"]
            inspector = ThermalInspector(Path(model))
            for video in ("a.npy", "a.tif", "csv"):
                start = time.perf_counter()
                estimated = inspector(Path(name, video)).details["d_min_mm"] is not None
                print(f"{method}, {video}: {time.perf_counter() - start:.3f} s; {estimated=}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=("coverage", "speed"))
    benchmark = coverage if parser.parse_args().what == "coverage" else speed
    benchmark(np.random.default_rng(7))


if __name__ == "__main__":
    main()
