"""Runs `crawler import`: from videos and photos to a run's record."""

from __future__ import annotations

import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from tqdm import tqdm

from weldcrawler.core.arrays import ImageBGR
from weldcrawler.core.errors import InputError
from weldcrawler.core.states import Outcome
from weldcrawler.findings.footage import ScaleBasis
from weldcrawler.findings.provenance import Source
from weldcrawler.footage.clips import Clip, clips_in, read_clip
from weldcrawler.footage.imported_run import ImportedRun, NewWeld
from weldcrawler.footage.recording import Recording
from weldcrawler.footage.strips import pieces_along
from weldcrawler.footage.weld_path import Scale, weld_paths
from weldcrawler.inspection.interface import Capture
from weldcrawler.inspection.surface import SurfaceInspector
from weldcrawler.perception.detector import Detection, SeamDetector
from weldcrawler.record.database import RECORD_FILE
from weldcrawler.record.recorder import RESERVE_GB
from weldcrawler.record.store import RunRecord
from weldcrawler.settings.job import Job, JobArea
from weldcrawler.settings.parameters import load_parameters

MAX_NAME_LENGTH = 150


def _open_run(out: Path, job: Job | None, names: Sequence[str], basis: ScaleBasis) -> ImportedRun:
    """A new run, or an imported one that is to gain welds of other names."""
    if not (out / RECORD_FILE).exists():
        if out.exists() and (not out.is_dir() or any(out.iterdir())):
            raise InputError(out, "it exists already; give a new or an empty folder")
        unplaced: dict[str, Any] = {"datum": None, "welds": [], "work_area": JobArea()}
        return ImportedRun(Job(**dict(job or Job()) | unplaced))
    with RunRecord(out) as store:
        if store.source() != Source.IMPORT:
            raise InputError(out, "it holds a run already; give a new or an empty folder")
        run = ImportedRun(store.job(), store.seam_map(), store.footage())
    if not names:
        raise InputError(out, "it holds a run already; to add a weld, name a new one with --weld")
    if job:
        raise InputError("--job", "change a run's job with `crawler report --job`")
    if any(bool(each.scale) != bool(basis) for each in run.footage):
        raise InputError(out, "either all of a run's clips have a scale, or none has")
    return run


def _weld_names(clips: list[Clip], given: Sequence[str], taken: list[str]) -> list[str]:
    if not given:
        return [f"W{n}" for n in range(1, len(clips) + 1)]
    if len(given) != len(clips):
        raise InputError("--weld", f"give one name for each clip, of which there are {len(clips)}")
    names = [name.strip() for name in given]
    for name in names:
        if not (0 < len(name) <= MAX_NAME_LENGTH and name.isprintable()):
            raise InputError("--weld", f"give 1 to {MAX_NAME_LENGTH} printable characters")
        if name in taken or names.count(name) > 1:
            raise InputError("--weld", f"the run has a weld {name!r} already")
    return names


def _find_bead(seams: SeamDetector, surface: SurfaceInspector, image: ImageBGR) -> Detection | None:
    """Both models must see a weld, since nothing else says that a stranger's footage shows one."""
    detection = seams(image)
    if detection.found and surface.boxes(Capture(image), 1).details["weld_found"] is not False:
        return detection
    return None


@contextmanager
def _removed_on_failure(out: Path) -> Iterator[None]:
    """Leaves no half of a new run, which would stand in the way of a second try."""
    is_new = not (out / RECORD_FILE).exists()
    try:
        yield
    except BaseException:
        if is_new:
            shutil.rmtree(out, ignore_errors=True)
        raise


def import_footage(
    sources: Sequence[Path],
    out: Path,
    scale: Scale,
    names: Sequence[str] = (),
    job: Job | None = None,
    model: Path | None = None,
) -> list[InputError]:
    """Records a weld for each clip in `out`. Returns the errors of files that were read in part.

    `model` is a surface model to use in place of the shipped one.
    """
    basis = ScaleBasis.of(*scale)
    clips = [clip for source in sources for clip in clips_in(source)]
    run = _open_run(out, job, names, basis)
    names = _weld_names(clips, names, run.names)
    changes = {"record.room": RESERVE_GB, "inspection.surface_model": str(model or "")}
    parameters = load_parameters(changes=changes)
    inspector = SurfaceInspector(model)
    find_bead = partial(_find_bead, SeamDetector(), inspector)
    known = len(run.footage)
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryFile(dir=out.parent) as spool_file:
        welds = []
        for clip, name in zip(clips, names, strict=True):
            read_clip(clip, spool_file)
            welds += run.add_clip(clip, weld_paths(clip, find_bead, scale), name, basis)
        errors = [error for clip in clips for error in clip.errors]
        if not any(clip.shots for clip in clips):
            raise errors[0]
        with _removed_on_failure(out):
            recording = Recording(out, parameters, inspector, run.job, run.seams)
            with RunRecord(out) as store:
                store.add_footage(run.footage[known:])
            _inspect(welds, recording)
            if errors:
                recording.close(Outcome.INTERRUPTED, "not all of the footage could be read")
            else:
                recording.close(Outcome.COMPLETED, "all of the footage was read")
    return errors


def _inspect(welds: list[NewWeld], recording: Recording) -> None:
    style = "{l_bar}{bar}| {remaining} left"
    with tqdm(
        desc="inspecting", total=len(welds), bar_format=style, leave=False, disable=None
    ) as bar:
        for done, (path, v) in enumerate(welds):
            start, end = path.extent
            for piece in pieces_along(path):
                recording.add(piece, v)
                bar.update(max(done + min((piece.end - start) / (end - start), 1) - bar.n, 0))
